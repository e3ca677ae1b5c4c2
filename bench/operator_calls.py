"""A call at a realistic size for each ATen operator, with its arguments filled in by their names."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

Arguments = dict[str, object]


@dataclass(frozen=True)
class Data:
    """Random numbers of the row's dtype. A weight is part of the model, and the others are its inputs."""

    shape: tuple[int, ...]
    is_weight: bool = False


@dataclass(frozen=True)
class Given:
    """An input whose values matter. If they are floats, they take the row's dtype."""

    make: Callable[[], Tensor]


def data(*shape: int) -> Data:
    return Data(shape)


def weight(*shape: int) -> Data:
    return Data(shape, is_weight=True)


def below(high: int, *shape: int, dtype: torch.dtype = torch.int64) -> Given:
    return Given(lambda: torch.randint(high, shape, dtype=dtype))


def between(low: float, high: float, *shape: int) -> Given:
    return Given(lambda: torch.empty(shape).uniform_(low, high))


def shuffled(*shape: int) -> Given:
    return Given(lambda: torch.rand(shape).argsort())


def rising(*shape: int) -> Given:
    return Given(lambda: torch.randn(shape).sort().values * 40 + 50)


def definite() -> Tensor:
    root = torch.randn(SIDE, SIDE) / SIDE**0.5
    return root @ root.T + torch.eye(SIDE)


def peaks(rank: int) -> Given:
    pool = getattr(torch.nn.functional, f"max_pool{rank}d")
    return Given(lambda: pool(torch.randn(IMAGES[rank].shape), 2, return_indices=True)[1])


def halved(rank: int) -> Data:
    shape = IMAGES[rank].shape
    return data(*shape[:2], *(size // 2 for size in shape[2:]))


def warp(rank: int) -> Given:
    theta = torch.eye(rank, rank + 1).expand(2, -1, -1) * 0.95 + 0.05
    return Given(lambda: torch.nn.functional.affine_grid(theta, list(IMAGES[rank].shape), False))


SHAPE, WIDTH, MILLION = (2, 24, 40, 520), 520, 1_000_000
SIDE = 256  # of a matrix that is factored, which takes cubic time
X, MATRIX, VECTOR, ROW, ONE = data(*SHAPE), data(1000, 1000), data(MILLION), data(1000), data()
MASK, UNIT = below(2, *SHAPE, dtype=torch.bool), between(0.05, 0.95, *SHAPE)
IMAGES = {1: data(2, 32, 16000), 2: data(2, 32, 120, 128), 3: data(2, 32, 16, 30, 32)}
CHANNELS, VARIANCE = weight(32), between(0.5, 2, 32)
COMPLEX = Given(lambda: torch.randn(SHAPE, dtype=torch.complex64))
SQUARE, DEFINITE, STACK = data(SIDE, SIDE), Given(definite), data(64, 128, 128)
PIVOTS = Given(lambda: torch.arange(1, SIDE + 1, dtype=torch.int32))
TABLE, PICKS, HEADS = data(16000, 64), below(16000, 16000), data(2, 8, 1024, 64)
SWITCH, ZERO = Given(lambda: torch.ones(1, dtype=torch.int64)), below(1, 1, dtype=torch.int32)

# For the arguments that have no default.
USUAL: Arguments = {
    **dict.fromkeys(["self", "input", "other", "exponent", "end", "tensor1", "tensor2", "src", "target"], X),
    **dict.fromkeys(["x", "y", "v", "real", "imag", "abs", "angle", "mean", "output", "grad_output"], X),
    **dict.fromkeys(["values", "source", "noise", "elements", "weight", "primal"], X),
    **dict.fromkeys(["x1", "x2", "input1", "input2", "anchor", "positive", "negative"], MATRIX),
    **dict.fromkeys(["dim", "dims", "dimension", "axis1", "dim1", "destination", "ignore_index"], -1),
    **dict.fromkeys(["axis0", "dim0", "decimals", "reduction", "spacing", "normalization", "low"], 1),
    **dict.fromkeys(["chunks", "num_chunks", "sections", "groups", "kernel_size", "ord", "p", "n"], 2),
    **dict.fromkeys(["upscale_factor", "downscale_factor", "pad", "shifts", "from"], 2),
    **dict.fromkeys(["high", "to", "k", "element", "test_element", "fill", "fill_value", "value"], 9),
    **dict.fromkeys(["min", "max", "threshold", "maxnorm", "scale", "momentum", "alpha", "beta"], 0.5),
    **dict.fromkeys(["eps", "tol", "rcond"], 1e-5),
    **dict.fromkeys(["stable", "train", "forward", "onesided", "periodic", "log_input"], True),
    **dict.fromkeys(["align_corners", "half_to_float", "keepdim", "training", "cudnn_enabled"], False),
    **dict.fromkeys(["upper", "full", "ceil_mode", "transposed", "benchmark", "deterministic"], False),
    **dict.fromkeys(["allow_tf32", "scale_grad_by_freq", "sparse", "include_last_offset"], False),
    **dict.fromkeys(["generator", "scale_factors", "per_sample_weights", "divisor_override"], None),
    **dict.fromkeys(["mask", "condition"], MASK),
    **dict.fromkeys(["row", "col", "m"], 1000),
    "tensors": [data(*SHAPE[:3], 260)] * 2,
    "size": SHAPE,
    "window_length": MILLION,
    "rounding_mode": "floor",
    "dtype": torch.float32,
    "device": "cpu",
    "std": UNIT,
    "output_mask": [True] * 3,
}

LAPACK_LIKE = (
    r"_?linalg_(det|eig|slogdet|svd|inv|lu|qr|solve|ldl|cholesky|cond|matrix_(exp|rank|power)|pinv|tensor|house)"
    r"|lu_|_lu_|cholesky|det$|geqrf|inverse|logdet|matrix_(exp|power)|nuclear|pinverse|qr|slogdet|svd"
    r"|triangular_solve|or[gm]qr"
)

# These touch no elements, or give ones that are not defined. Sparse results cannot leave a model.
NOT_TIMED = (
    r"_assert|_print|sym_|result_type|can_cast|promote_types|_local_scalar|item$|_linalg_check|scalar_tensor"
    r"|(new_)?empty|_(make|unpack)_dual|_?sparse_coo|_?to_sparse"
    r"|combinations|narrow.Tensor|random.from|unique_dim_consecutive"  # PyTorch cannot export these calls
)

# PyTorch leaves the others open, or gives them other sizes than it exports.
FIRST_RESULT_ONLY = r"_?embedding_bag|kthvalue"

# Names and forms. PyTorch misreads these layouts, cannot export them, or counts in bfloat16. taper refuses
# these integers.
LEFT_OUT = (
    r"(_weight_norm_interface|native_(channel_shuffle|\w+_backward)) .*(transposed|channels-last)"
    r"|_grouped_mm float32|_?hist.* bfloat16|(affine_grid|avg_pool2d_backward|rnn_).* u?int"
)


def spatial(rank: int) -> list[tuple[str, Arguments]]:
    images, window, shape = IMAGES[rank], (3,) * rank, IMAGES[rank].shape
    return [
        (rf".*{rank}d", {"self": images, "input": images, "kernel_size": [3] * rank, "padding": [1] * rank}),
        (rf"(avg|max)_pool{rank}d", {"stride": [2] * rank}),
        (rf".*pad{rank}d", {"padding": [2] * 2 * rank}),
        (rf"_?adaptive.*{rank}d", {"output_size": [7] * rank}),
        (rf"_?upsample.*{rank}d", {"output_size": [size * 3 // 2 for size in shape[2:]]}),
        (rf"conv.*{rank}d", {"weight": weight(32, 32, *window), "bias": CHANNELS}),
        (rf"conv{rank}d.padding", {"padding": "same"}),
        (rf"conv_transpose{rank}d", {"input": halved(rank), "stride": [2] * rank}),
        (rf"fractional_max_pool{rank}d", {"output_size": list(halved(rank).shape[2:])}),
        (rf"fractional_max_pool{rank}d", {"random_samples": between(0, 0.9, 2, 32, rank)}),
        (rf"grid_sampler_{rank}d", {"grid": warp(rank)}),
        (rf"max_unpool{rank}d", {"self": halved(rank), "output_size": shape[2:]}),
        (rf".*pool{rank}d.*backward", {"grad_output": halved(rank), "kernel_size": [2] * rank}),
        (rf".*(unpool{rank}d|pool{rank}d.*backward)", {"indices": peaks(rank), "stride": [2] * rank}),
        (rf".*(unpool{rank}d|pool{rank}d.*backward)", {"padding": [0] * rank, "dilation": [1] * rank}),
    ]


def recurrent(name: str, gates: int) -> list[tuple[str, Arguments]]:
    matrix, bias, state = weight(gates * 256, 256), weight(gates * 256), data(1, 16, 256)
    return [
        (name, {"input": data(256, 16, 256), "params": [matrix, matrix, bias, bias]}),
        (name, {"hx": [state] * 2 if name == "lstm" else state, "has_biases": True, "num_layers": 1}),
        (name, {"dropout": 0.0, "train": False, "bidirectional": False, "batch_first": False}),
        (f"{name}.*cell", {"input": data(2000, 256), "w_ih": matrix, "w_hh": matrix}),
        (f"{name}.*cell", {"hx": [data(2000, 256)] * 2 if name == "lstm" else data(2000, 256)}),
    ]


WINDOW: Arguments = {"kernel_size": [3, 3], "stride": [1, 1], "padding": [1, 1], "dilation": [1, 1]}

# Each pattern is matched at the start of a name, and later ones win. An argument that it lacks is ignored.
RULES: list[tuple[str, Arguments]] = [
    *spatial(1),
    *spatial(2),
    *spatial(3),
    *recurrent("lstm", 4),
    *recurrent("gru", 3),
    *recurrent("rnn", 1),
    # Elements
    (r"(clamp|clip)$", {"min": 1, "max": 50}),
    (r"(clamp.*|clip)\.Tensor", {"min": X, "max": UNIT}),
    (r"__.shift|bitwise_.*_shift|ldexp", {"other": below(4, *SHAPE, dtype=torch.uint8)}),
    (r"special.*polynomial", {"n": below(9, *SHAPE)}),
    (r"(masked_fill|fill|index_fill)\.", {"value": ONE}),
    (r"_?prelu", {"weight": weight(24, 1, 1)}),
    (r"prelu", {"weight": weight(24)}),
    (r"isin", {"test_elements": below(100, 20), "elements": below(100, *SHAPE)}),
    (r"isin.Scalar", {"test_elements": X}),
    (r"_?conj|imag|view_as_real|_fft_c2|fft_(i?fft|hfft|irfft)[2n]?$", {"self": COMPLEX}),
    (r"view_as_complex", {"self": data(MILLION // 2, 2)}),
    (r"view.dtype", {"dtype": torch.int8}),
    (r".*dropout|bernoulli.p|geometric", {"p": 0.3}),
    (r"bernoulli|_sample_dirichlet|_standard_gamma|poisson$|multinomial", {"self": UNIT}),
    (r"bernoulli.Tensor", {"p": UNIT}),
    (r"binomial", {"count": Given(lambda: torch.full(SHAPE, 20.0)), "prob": UNIT}),
    (r"multinomial", {"self": between(0, 1, 32, 32000), "num_samples": 1}),
    (r"normal.float", {"mean": 0.0}),
    (r"normal.float_float", {"std": 1.0}),
    (r"randint_like.Tensor", {"high": Given(lambda: torch.tensor(9))}),
    (r".*fake_quant|_?fused_moving", {"quant_min": -128, "quant_max": 127, "zero_point": 0, "axis": 1}),
    (r"(_fake|.*qparams|_?fused)", {"scale": between(0.1, 0.2, 1), "zero_point": ZERO, "ch_axis": 0}),
    (r"_fake_quantize_learnable", {"zero_point": between(0, 1, 1)}),
    (r".*per_channel", {"scale": between(0.1, 0.2, 24), "zero_point": below(1, 24, dtype=torch.int32)}),
    (r".*learnable_per_channel", {"zero_point": between(0, 1, 24)}),
    (r"_fake|_?fused", dict.fromkeys(["observer_on", "fake_quant_on", "fake_quant_enabled"], SWITCH)),
    (r"_?fused", {"running_min": between(-3, -2, 1), "running_max": between(2, 3, 1)}),
    (r"_?fused", {"averaging_const": 0.01}),
    # Layout
    (r"(arange|range)", {"start": 0, "end": MILLION}),
    (r"(lin|log)space", {"start": between(0, 1), "end": between(1, 2), "steps": MILLION}),
    (r"randperm|fft_r?fftfreq", {"n": MILLION}),
    (r"eye", {"n": 1000}),
    (r"(t|diag|trace|matrix_H|numpy_T|fill_diagonal_|histogramdd|_histogramdd.*)$", {"self": MATRIX}),
    (r"diag_embed|diagflat|combinations", {"self": ROW}),
    (r"(linalg_)?vander", {"x": between(0.95, 1, 1000)}),
    (r"linalg_diagonal", {"A": MATRIX}),
    (r"cartesian_prod|meshgrid", {"tensors": [ROW] * 2, "indexing": "ij"}),
    (r"block_diag", {"tensors": [data(500, 500)] * 2}),
    (r"pad_sequence", {"sequences": [data(length, 256) for length in range(100, 400, 20)]}),
    (r"permute", {"dims": [0, 3, 1, 2]}),
    (r"move(axis|dim)", {"source": 1}),
    (r"tile|repeat$", {"self": data(2, 24, 40, 130), "dims": [2, 2], "repeats": [1, 1, 2, 2]}),
    (r"repeat_interleave", {"repeats": below(3, WIDTH), "dim": -1}),
    (r"repeat_interleave.self_int", {"repeats": 2}),
    (r"repeat_interleave.Tensor", {"repeats": below(3, MILLION)}),
    (r"reshape$|view$|_unsafe_view|resize_", {"shape": [48, 20800], "size": [48, 20800]}),
    (r"broadcast_to|expand", {"self": data(2, 24, 1, WIDTH)}),
    (r"sum_to_size", {"size": [24, 1, 1]}),
    (r"unflatten", {"sizes": [8, 65]}),
    (r"unfold", {"size": 8, "step": 4}),
    (r"narrow|slice\.", {"dim": -1, "start": 10, "length": 500}),
    (r"narrow.Tensor", {"start": Given(lambda: torch.tensor(10))}),
    (r"select", {"dim": 0, "index": 1, "src": data(*SHAPE[1:])}),
    (r"diagonal_scatter", {"self": MATRIX, "src": ROW}),
    (r"as_strided", {"size": [900, 1000], "stride": [1, 900], "src": data(900, 1000)}),
    (r".*split", {"dim": -1, "split_size": 130, "split_sizes": [120, 400], "indices": [1, 9]}),
    (r"split.sizes", {"split_size": [120, 400]}),
    (r".*chunk", {"dim": 1}),
    (r"tensor_split.tensor", {"tensor_indices_or_sections": Given(lambda: torch.tensor([1, 9]))}),
    (r"_pad_circular|constant_pad_nd|pad$", {"pad": [2, 2, 2, 2]}),
    (r"im2col|col2im", {"self": data(2, 32, 40, 48), "output_size": [40, 48], **WINDOW}),
    (r"col2im", {"self": data(2, 288, 1920)}),
    # Indexing
    (r"gather|scatter|take_along", {"dim": -1, "index": shuffled(*SHAPE), "indices": shuffled(*SHAPE)}),
    (r"scatter\.", {"reduce": "add"}),
    (r"scatter_reduce|index_reduce", {"reduce": "amax"}),
    (r".*index", {"self": TABLE, "dim": 0, "index": PICKS, "indices": [PICKS]}),
    (r".*index", {"source": TABLE, "values": TABLE, "mask": below(2, 16000, 1, dtype=torch.bool)}),
    (r"index_copy", {"index": shuffled(16000)}),
    (r"_?(unsafe_)?index_put", {"indices": [shuffled(16000)]}),
    (r"take$|put", {"self": VECTOR, "index": shuffled(MILLION), "source": VECTOR}),
    (r"_?embedding", {"weight": TABLE, "indices": PICKS, "self": TABLE, "grad_output": TABLE, "mode": 0}),
    (r"_?embedding", {"offsets": Given(lambda: torch.arange(0, 16000, 16)), "padding_idx": -1}),
    (r"embedding_", {"num_weights": 16000, "max_norm": 1.0, "norm_type": 2.0}),
    (r"one_hot", {"self": below(1000, 1000), "num_classes": 1000}),
    (r"nonzero|argwhere|count_nonzero", {"self": Given(lambda: torch.randn(SHAPE).relu() * 50)}),
    (r"nonzero_static", {"size": 500_000}),
    (r"_?unique", {"self": Given(lambda: torch.randint(200, SHAPE).float())}),
    (r"unique_dim", {"self": Given(lambda: torch.randint(2, (50000, 20)).float()), "dim": 0}),
    (r"bincount", {"self": below(1000, MILLION)}),
    (r"bucketize", {"boundaries": rising(256)}),
    (r"searchsorted", {"sorted_sequence": rising(*SHAPE)}),
    (r"histogram.bins_tensor", {"bins": rising(64)}),
    (r"_?histogramdd", {"self": data(MILLION // 2, 2), "bins": [16, 16]}),
    (r"histogramdd.int", {"bins": 16}),
    (r"_?histogramdd.*[tT]ensor", {"bins": [rising(16)] * 2}),
    (r".*quantile", {"q": between(0.1, 0.9, 3), "dim": -1}),
    (r".*quantile.scalar", {"q": 0.3}),
    (r"segment_reduce", {"data": TABLE, "reduce": "sum", "lengths": Given(lambda: torch.full([1000], 16))}),
    (r".*jagged", {"offsets": [Given(lambda: torch.arange(0, 16001, 16))], "max_lengths": [20]}),
    (r".*jagged", {"values": TABLE, "dense": data(1000, 20, 64)}),
    # Reductions and losses
    (r"amax|amin|argm|(all|any).dims|.*\.correction|linalg_vector_norm|nanmean|nansum", {"dim": -1}),
    (r"(linalg_)?cross$", {"self": data(MILLION // 3, 3), "other": data(MILLION // 3, 3)}),
    (r"linalg_(matrix_)?norm", {"ord": 1, "self": MATRIX}),
    (r"linalg_.*norm.*str", {"ord": "fro"}),
    (r"gradient.tensorarray", {"spacing": [rising(WIDTH)], "dim": -1}),
    (r"gradient.scalarrayint", {"dim": -1}),
    (r".*trap.*\.x", {"x": rising(WIDTH)}),
    (r"_.*softmax_backward", {"input_dtype": torch.float32}),
    (r".*(layer|rms)_norm", {"normalized_shape": [WIDTH], "weight": weight(WIDTH), "bias": weight(WIDTH)}),
    (r".*layer_norm_backward", {"grad_out": X, "mean": data(2, 24, 40, 1), "rstd": data(2, 24, 40, 1)}),
    (r".*(batch|group|instance)_norm", {"input": IMAGES[2], "weight": CHANNELS, "bias": CHANNELS}),
    (r".*batch_norm", {"running_mean": CHANNELS, "running_var": VARIANCE}),
    (r".*no_stats", {"training": True}),
    (r"instance_norm", {"running_mean": None, "running_var": None, "use_input_stats": True}),
    (r".*group_norm", {"num_groups": 8, "group": 8, "N": 2, "C": 32, "HxW": 120 * 128}),
    (r".*group_norm_backward", {"grad_out": IMAGES[2], "mean": data(2, 8), "rstd": data(2, 8)}),
    (r"_weight_norm", {"v": MATRIX, "g": data(1000, 1)}),
    (r"binary_cross|kl_div|poisson_nll", {"target": UNIT}),
    (r"binary_cross_entropy$", {"self": UNIT}),
    (r"cross_entropy|nll_loss|multi_margin", {"self": MATRIX, "target": below(1000, 1000), "weight": None}),
    (r"nll_loss2d", {"self": IMAGES[2], "target": below(32, 2, 120, 128)}),
    (r"multilabel", {"self": data(10000, 100), "target": Given(lambda: torch.randint(-1, 9, (10000, 100)))}),
    (r"cosine_embedding", {"target": Given(lambda: torch.randint(2, [1000]) * 2.0 - 1)}),
    (r"margin_ranking", {"target": MATRIX}),
    (r".*[cn_]dist", {"x1": data(1000, 64), "x2": data(1000, 64), "compute_mode": None}),
    (r"pairwise", {"x1": MATRIX, "x2": MATRIX}),
    (r"_?pdist", {"self": data(1000, 64)}),
    # Products
    (r"addmm|mm|.*matmul|inner|tensordot", dict.fromkeys(["self", "other", "mat1", "mat2"], MATRIX)),
    (r"tensordot", {"dims_self": [1], "dims_other": [0]}),
    (r"chain_matmul|linalg_multi_dot", {"matrices": [MATRIX] * 3, "tensors": [MATRIX] * 3}),
    (r".*bmm", dict.fromkeys(["self", "mat2", "batch1", "batch2"], STACK)),
    (r"addbmm", {"self": data(128, 128)}),
    (r"einsum", {"equation": "bij,bkj->bik", "tensors": [STACK] * 2}),
    (r"_grouped_mm", {"self": STACK, "mat2": STACK}),
    (r"v?dot", {"self": VECTOR, "tensor": VECTOR, "other": VECTOR}),
    (r"mv|addr", {"self": MATRIX, "vec": ROW, "vec1": ROW, "vec2": ROW}),
    (r"addmv|ger$|outer", {"self": ROW, "mat": MATRIX, "vec": ROW, "vec2": ROW}),
    (r"kron", {"self": data(32, 32), "other": data(32, 32)}),
    (r"linear", {"input": MATRIX, "weight": weight(1000, 1000), "bias": weight(1000)}),
    (r"bilinear", {"input1": data(1000, 64), "input2": data(1000, 64), "weight": weight(64, 64, 64)}),
    (r"_trilinear", {"i1": data(1000, 64), "i2": weight(64, 64, 64), "i3": data(1000, 64)}),
    (r"_trilinear", {"expand1": [1, 3], "expand2": [0], "expand3": [1, 2], "sumdim": [2, 3]}),
    (r"_int_mm", dict.fromkeys(["self", "mat2"], below(100, 1000, 1000, dtype=torch.int8))),
    (r"_weight_int", {"self": data(64, 1024), "mat2": below(100, 1024, 1024, dtype=torch.int8)}),
    (r"_weight_int", {"scales": weight(1024), "qGroupSize": 32, "qScaleAndZeros": weight(32, 1024, 2)}),
    (r"_weight_int4", {"mat2": below(256, 1024, 512, dtype=torch.uint8)}),
    (r"_convert_weight", {"self": below(16, 1024, 1024, dtype=torch.int32), "innerKTiles": 2}),
    (r"scaled_dot", {"query": HEADS, "key": HEADS, "value": HEADS}),
    # Images and signals
    (r"_?convolution", {"input": IMAGES[2], "grad_output": IMAGES[2], "weight": weight(32, 32, 3, 3)}),
    (r"_?convolution", {"bias": CHANNELS, "bias_sizes": [32], "output_padding": 0, "groups": 1, **WINDOW}),
    (r"conv_tbc", {"self": data(16000, 2, 32), "weight": weight(3, 32, 32), "bias": CHANNELS}),
    (r"grid_sampler$", {"input": IMAGES[2], "grid": warp(2)}),
    (r"grid_sampler", {"interpolation_mode": 0, "padding_mode": 0}),
    (r"affine_grid", {"theta": data(2, 2, 3), "size": [2, 3, 500, 500]}),
    (r"avg_pool2d_backward", {"count_include_pad": True}),
    (r"_adaptive_avg_pool2d_backward", {"grad_output": data(2, 32, 7, 7)}),
    (r"_fft", {"dim": 3, "last_dim_size": 2 * WIDTH - 2}),
    (r"stft", {"self": data(1, 480000), "n_fft": 400, "hop_length": 160, "return_complex": True}),
    (r"i?stft", {"window": Given(lambda: torch.hann_window(400)), "n_fft": 400, "hop_length": 160}),
    (r"istft", {"self": Given(lambda: torch.randn(1, 201, 3000, dtype=torch.complex64))}),
    (LAPACK_LIKE, dict.fromkeys(["self", "A", "input", "LU", "LD", "LU_data", "input2"], DEFINITE)),
    (LAPACK_LIKE, {"B": SQUARE, "input3": SQUARE, "other": data(SIDE), "tau": between(0, 0.01, SIDE)}),
    (LAPACK_LIKE, {"pivots": PIVOTS, "LU_pivots": PIVOTS}),
    (r"or[gm]qr", {"input2": between(0, 0.01, SIDE)}),
    (r"nuclear_norm", {"dim": [0, 1]}),
    (r"linalg_tensorinv", {"ind": 1}),
    (r"linalg_cond.p_str", {"p": "fro"}),
    (r"linalg_.*(tol|rcond)_tensor", {"tol": between(0, 1e-5), "rcond": between(0, 1e-5)}),
]

FRAME, CAUSAL = data(1, 3, 720, 1280), Given(lambda: torch.ones(1024, 1024, dtype=torch.bool).tril())
WINDOWS, SOUND = data(64, 6, 49, 32), data(2500, 400)

# Other uses of an operator, which take other paths.
VARIANTS: dict[str, Arguments] = {
    "_upsample_bilinear2d_aa frame": {"self": FRAME, "output_size": [256, 455]},
    "_upsample_bicubic2d_aa frame": {"self": FRAME, "output_size": [224, 224]},
    "upsample_bilinear2d frame": {"self": FRAME, "output_size": [256, 455]},
    "upsample_nearest2d frame": {"self": FRAME, "output_size": [256, 455]},
    "upsample_bilinear2d 16 times": {"self": data(1, 21, 14, 14), "output_size": [224, 224]},
    "conv2d dilated": {"dilation": [6, 6], "padding": [6, 6]},
    "conv2d depthwise": {"weight": weight(32, 1, 5, 5), "groups": 32},
    "conv2d in groups": {"weight": weight(32, 4, 3, 3), "groups": 8},
    "conv2d by an input": {"weight": data(32, 32, 3, 3)},
    "conv1d dilated": {"weight": weight(32, 32, 7), "dilation": [9]},
    "conv3d depthwise": {"weight": weight(32, 1, 3, 3, 3), "groups": 32},
    "conv3d strided": {"stride": [2, 2, 2]},
    "conv_transpose1d by 8": {"input": data(2, 32, 2000), "weight": weight(32, 32, 16), "stride": [8]},
    "conv_transpose2d.input by 2": {"weight": weight(32, 32, 2, 2), "padding": [0, 0]},
    "grid_sampler_2d bicubic": {"interpolation_mode": 2, "padding_mode": 2},
    "grid_sampler_2d nearest": {"interpolation_mode": 1, "padding_mode": 1},
    "grid_sampler_2d frame": {"input": data(2, 3, 120, 128)},
    "fft_rfft 400": {"self": SOUND},
    "fft_rfft 1024": {"self": data(1000, 1024)},
    "fft_rfft prime": {"self": data(1000, 1009)},
    "fft_rfft long": {"self": VECTOR},
    "sort long": {"self": VECTOR},
    "topk long": {"self": data(8, 125000), "k": 100},
    "cumsum long": {"self": VECTOR},
    "cumsum down": {"dim": 1},
    "softmax.int down": {"dim": 1},
    "argmax down": {"dim": 1},
    "sum.dim_IntList down": {"dim": [0, 2, 3]},
    "index_select columns": {"self": MATRIX, "dim": 1, "index": below(1000, 1000)},
    "index_add columns": {"self": MATRIX, "dim": 1, "index": below(1000, 1000), "source": MATRIX},
    "index.Tensor points": {"self": MATRIX, "indices": [below(1000, MILLION)] * 2},
    "index_put accumulating": {"indices": [PICKS], "accumulate": True},
    "scaled_dot_product_attention causal": {"is_causal": True},
    "scaled_dot_product_attention masked": {"attn_mask": CAUSAL},
    "scaled_dot_product_attention with a bias": {"attn_mask": data(1, 8, 1024, 1024)},
    "scaled_dot_product_attention in windows": {
        **dict.fromkeys(["query", "key", "value"], WINDOWS),
        "attn_mask": data(1, 6, 49, 49),
    },
}


def overload_named(name: str) -> torch._ops.OpOverload:
    base, _, overload = name.split()[0].partition(".")
    return getattr(getattr(torch.ops.aten, base), overload or "default")


def arguments_of(name: str) -> Arguments:
    """`name` is an overload's, without its namespace, or a key of VARIANTS."""
    chosen: Arguments = {}
    for pattern, arguments in RULES:
        chosen |= arguments if re.match(pattern, name.split()[0]) else {}
    chosen |= VARIANTS.get(name, {})
    filled = {}
    for argument in overload_named(name)._schema.arguments:
        if argument.name in chosen or not argument.has_default_value():
            value = (USUAL | chosen)[argument.name]
            is_list = "List[" in str(argument.type) and isinstance(value, int)
            filled[argument.name] = [value] if is_list else value
    return filled
