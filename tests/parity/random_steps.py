"""The lines that random programs are made of.

In a template, {a}, {b} and {c} are tensors, and Writer.fill() explains the other fields. A template that
PyTorch refuses for its operands is drawn again.
"""


def lines(text):
    return [line.strip() for line in text.replace(" ; ", "\n").strip().splitlines()]


# IEEE arithmetic gives these one right answer.
EXACT = lines("""
    {a} + {b} ; {a} - {b} ; {a} * {b} ; {a} / {b} ; {a} + {k} ; {k} - {a} ; {a} * {k} ; {a} / {k}
    {a} * {k} + {k} ; -{a} ; {a}.abs() ; {a}.relu() ; {a}.sign() ; {a}.floor() ; {a}.ceil() ; {a}.round()
    {a}.trunc() ; {a}.frac() ; {a}.square() ; {a}.clamp({k}, {k}) ; {a}.clamp(min={k}) ; {a}.clamp(max={b})
    torch.maximum({a}, {b}) ; torch.minimum({a}, {b}) ; torch.fmax({a}, {b}) ; F.hardtanh({a}) ; F.relu6({a})
    {a} > {b} ; {a} <= {k} ; {a} == {b} ; {a} != {k} ; {a}.isnan() ; {a}.isfinite() ; {a}.logical_not()
    {a} & {b} ; {a} | {b} ; {a} ^ {b} ; ~{a} ; {a} << 2 ; {a} >> 1 ; {a}.logical_and({b}) ; {a} // {m}
    {a} % {m} ; {a}.fmod({m}) ; torch.div({a}, {m}, rounding_mode="trunc") ; torch.where({a} > 0, {a}, {b})
    torch.where({a} < {b}, {k}, {c}) ; {a}.masked_fill({b} > 0, {k}) ; {a}.nan_to_num() ; {a}.copysign({b})
    F.threshold({a}, 0.5, {k}) ; {a}.type_as({b}) ; {a}.to({float}) ; {a}.to({float}) ; {a}.bool()
    {a}.nan_to_num().clamp(0, 100).to({integer}) ; {a} * {size} ; {a} + {size} ; {a} / ({size} + 0.5)
    {a} + torch.arange({a}.shape[-1]) ; torch.full_like({a}, {k}) ; {a}.new_zeros({a}.shape)
    {a} * torch.tensor({k}) ; {a} / torch.tensor({k})
""")

VIEWS = lines("""
    {a}.transpose({d}, {d}) ; {a}.movedim({d}, {d}) ; {a}.unsqueeze({d}) ; {a}.squeeze() ; {a}.squeeze({d})
    {a}.flatten() ; {a}.flatten({d}) ; {a}.reshape(-1) ; {a}.view(-1) ; {a}.reshape({a}.shape[::-1])
    {a}.unflatten({d}, (2, -1)) ; {a}.contiguous() ; {a}.detach() ; {a}.select({d}, {i}) ; {a}.ravel()
    {a}[{slice}] ; {a}[..., {slice}] ; {a}[:, {slice}] ; {a}[{i}] ; {a}.narrow({d}, {i}, 1)
    {a}.expand(2, *{a}.shape) ; {a}.expand_as({b}) ; {a}.unfold({d}, 2, {n}) ; {a}.diagonal({i})
    {a}.chunk(2, {d})[{i}] ; {a}.split(2, {d})[{i}] ; {a}.unbind({d})[{i}] ; {a}.mT ; {a}[None]
    torch.einsum("...ij->...ji", {a}) ; torch.einsum("ii->i", {a}) ; torch.broadcast_tensors({a}, {b})[0]
""")

MOVES = lines("""
    {a}.clone() ; {a}.flip({d}) ; {a}.roll({i}, {d}) ; {a}.tril({i}) ; {a}.triu({i})
    {a}.repeat_interleave(2, {d}) ; torch.cat([{a}, {b}], {d}) ; torch.stack([{a}, {b}], {d}) ; {a}.tile(2)
    F.pad({a}, ({i}, {n}), value={k}) ; F.pad({a}, (1, 1), "reflect") ; {a}.index_select({d}, {index})
    {a}[{index}] ; {a}[..., {index}] ; {a}[{a} > 0] ; {a}.nonzero()
    {a}.gather({d}, torch.zeros_like({a}, dtype=torch.long)) ; {a}.index_fill({d}, {index}, {k})
    {a}.sort(dim={d}, stable=True)[0] ; {a}.argsort(dim={d}, stable=True) ; {a}.amax({d})
    {a}.amin({d}, True) ; {a}.max({d})[0] ; {a}.argmax({d}) ; {a}.min() ; {a}.any({d}) ; {a}.all()
    {a}.cummax({d})[0] ; {a}.diff(dim={d}) ; F.max_pool1d({a}, 2) ; F.max_pool2d({a}, 2, 1, 1)
    F.interpolate({a}, scale_factor=2.0)
""")

WRITES = lines("""
    {a}.add_({b}) ; {a}.mul_({b}) ; {a}.sub_({k}) ; {a}.mul_({k}) ; {a}.div_({m}) ; {a}.neg_() ; {a}.relu_()
    {a}.zero_() ; {a}.fill_({k}) ; {a}.copy_({b}.type_as({a})) ; {a}.clamp_(-1, 1)
    {a}.masked_fill_({b} > 0, {k}) ; {a}[{slice}] = {k} ; {a}[..., {i}] = {k} ; {a}[{i}] += 1
    {a}[..., {slice}] *= 2 ; {a}[{index}] = {k} ; {a}[{a} < 0] = {k} ; {a}[{i}] = {a}[{i}] * 2
    {a}.index_fill_({d}, {index}, {k}) ; {a}.mT[{i}].add_(1)
""")

# These may round in another way than PyTorch's.
ROUNDED = lines("""
    {a}.exp() ; {a}.sin() ; {a}.cos() ; {a}.tanh() ; {a}.sigmoid() ; {a}.erf() ; {a}.expm1() ; {a}.atan()
    {a}.abs().log() ; {a}.abs().log1p() ; {a}.abs().sqrt() ; {a}.rsqrt() ; {a}.reciprocal() ; {a} ** {n}
    {k} / {a} ; {a}.abs() ** {b} ; F.gelu({a}) ; F.silu({a}) ; F.softplus({a}) ; F.elu({a})
    F.leaky_relu({a}, 0.1) ; F.hardswish({a}) ; F.hardsigmoid({a}) ; F.logsigmoid({a}) ; F.mish({a})
    torch.atan2({a}, {b}) ; torch.add({a}, {b}, alpha={m}) ; {a}.addcmul({b}, {c}) ; {a}.lerp({b}, 0.25)
    torch.hypot({a}, {b}) ; {a}.sum({d}) ; {a}.sum() ; {a}.mean({d}, True) ; {a}.mean() ; {a}.prod({d})
    {a}.cumsum({d}) ; {a}.var({d}) ; {a}.std({d}, correction=0) ; {a}.norm(dim={d}) ; {a}.logsumexp({d})
    {a}.softmax({d}) ; {a}.log_softmax({d}) ; F.normalize({a}, dim={d}) ; F.layer_norm({a}, {a}.shape[-1:])
    F.rms_norm({a}, {a}.shape[-1:]) ; F.batch_norm({a}, None, None, training=True) ; {a} @ {b} ; {a} @ {b}.mT
    {a} @ {matrix} ; F.linear({a}, {matrix}, {vector}) ; torch.outer({a}, {b})
    F.linear({a}, {matrix}) * {vector} ; torch.einsum("...i,...i->...", {a}, {b})
    F.conv1d({a}, {filters}[..., 0], padding=1) ; F.conv2d({a}, {filters}, padding=1) ; F.avg_pool1d({a}, 2)
    F.adaptive_avg_pool2d({a}, {n}) ; F.scaled_dot_product_attention({a}, {b}, {b}) ; F.mse_loss({a}, {b})
    {a}.index_add(0, torch.zeros({a}.shape[0], dtype=torch.long), {a})
""")

SIZES = lines("""
    {a}.shape[0] ; {a}.numel() ; (-{a}.shape[0] & 7) ; ({a}.shape[0] | 4) ; ((3 - {a}.shape[0]) // 2)
    ((1 - {a}.shape[0]) % 3) ; ({a}.shape[0] << 1) ; (-{a}.shape[0] >> 1) ; ({a}.shape[0] * 2**62 % 13)
""")

# With how often each kind is drawn.
KINDS = [(EXACT, 30), (VIEWS, 24), (MOVES, 12), (WRITES, 14), (ROUNDED, 20)]
