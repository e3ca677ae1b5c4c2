"""The overloads that no other family's models reach, each called by its own name."""

import math
import operator

import torch
import torch.ao.quantization.fx._decomposed
from torch.utils import _pytree as pytree

from case import Random, Size, c64, case, f32, f64, i8, i64, mask
from families.jagged import OFFSETS, fbgemm
from families.random import N, follows, is_normal, is_uniform


def find(name):
    space, _, rest = name.rpartition("::")
    base, _, overload = rest.partition(".")
    packet = getattr(fbgemm() if space == "fbgemm" else getattr(torch.ops, space or "aten"), base)
    return getattr(packet, overload or "default")


def calls(names, *args, then=lambda result: result, **kwargs):
    """A case for each name. `then` reduces a result to the part that PyTorch defines."""
    leaves, spec = pytree.tree_flatten((args, kwargs))
    places = [at for at, leaf in enumerate(leaves) if isinstance(leaf, Random | torch.Tensor)]

    def call(name, *tensors):
        given = dict(zip(places, tensors, strict=False))
        filled = pytree.tree_unflatten([given.get(at, leaf) for at, leaf in enumerate(leaves)], spec)
        return then(find(name)(*filled[0], **filled[1]))

    def one(name):
        inputs = [leaves[at] for at in places] or [f32(1)]
        return case(name, lambda *tensors: call(name, *tensors), *inputs, core=False)

    return [one(name) for name in names.split()]


def item(at):
    return operator.itemgetter(at)


X, ROW, UNIT = f32(4, 6), f32(6), f32(4, 6, low=0.05, high=0.95)
CUBE, INTEGERS, SHIFTS = f32(4, 4, 6), i64(4, 6), i64(4, 6, high=9)
SIGNALS, IMAGES, VOLUMES = f32(2, 4, 9), f32(2, 4, 6, 7), f32(2, 4, 5, 6, 7)
SQUARE = torch.tensor([[4.0, 1, 0.5], [1, 3, -1], [0.5, -1, 5]], dtype=torch.float64)
RIGHT = f64(3, 2)
CHANNELS, SPREAD = f32(4), f32(4, low=0.5, high=2)
PICKS, BAGS = torch.tensor([3, 0, 2]), torch.tensor([0, 1])
COLUMNS = torch.tensor([[0, 2], [5, 1], [3, 4], [1, 0]])
EDGES = torch.tensor([-5.0, -0.5, 0.25, 5])
ODD = torch.tensor([math.inf, -math.inf, math.nan, 0, 1])

ELEMENTWISE = [
    *calls(
        """absolute acos arcsin arcsinh arctan arctanh cos deg2rad rad2deg expm1 fix trunc negative positive
        reciprocal sgn square special_digamma special_erf special_erfc special_erfinv special_exp2
        special_expit special_expm1 special_gammaln special_i0 special_log1p special_logit
        special_modified_bessel_i0 special_modified_bessel_i1 special_modified_bessel_k1 special_psi
        special_round special_sinc special_scaled_modified_bessel_k0 resolve_neg ones_like _to_copy""",
        UNIT,
    ),
    *calls("arccosh", f32(9, low=1, high=9)),
    *calls("isinf isneginf isposinf logical_not", ODD),
    *calls("log_sigmoid_forward", X, then=item(0)),
    *calls("conj conj_physical _conj_physical adjoint matrix_H", c64(3, 4), then=lambda z: z * 1),
    *calls(
        """arctan2 divide.Tensor true_divide.Tensor float_power.Tensor_Tensor fmin logaddexp2 max.other
        min.other clamp_max.Tensor clamp_min.Tensor clip.Tensor rsub.Tensor special_gammainc
        special_gammaincc special_xlog1py special_xlogy dist linalg_vecdot""",
        UNIT,
        UNIT,
    ),
    *calls(
        """__or__.Tensor bitwise_and.Tensor bitwise_or.Tensor bitwise_xor.Tensor ge.Tensor
        greater_equal.Tensor less.Tensor less_equal.Tensor not_equal.Tensor logical_and logical_or
        logical_xor heaviside""",
        INTEGERS,
        INTEGERS,
    ),
    *calls("bitwise_left_shift.Tensor bitwise_right_shift.Tensor", INTEGERS, SHIFTS),
    *calls("special_zeta", f32(9, low=1.5, high=4), f32(9, low=0.5, high=4)),
    *calls("special_polygamma", 2, UNIT),
    *calls("mvlgamma special_multigammaln", f32(9, low=2, high=5), 3),
    *calls("clamp_max full_like", X, 0.25),
    *calls("_prelu_kernel", X, ROW),
    *calls("masked_fill.Tensor", X, mask(4, 6), f32()),
    *calls("where.self", mask(4, 1), X, ROW),
    *calls("type_as to.other", X, f64(1)),
    *calls("to.dtype_layout", X, dtype=torch.float64),
    *calls("native_dropout_backward", X, mask(4, 6), 2.0),
    *calls("rrelu_with_noise", X, X),
    *calls("rrelu_with_noise_functional", X, X, then=item(0)),
    *calls("isin.Scalar_Tensor", 3, INTEGERS),
    *calls("isin.Tensor_Scalar", INTEGERS, 3),
]


def zeroed(x):
    return x.zero_()


LAYOUT = [
    *calls("atleast_1d atleast_2d diagflat fliplr flipud lift_fresh linalg_diagonal fft_ifftshift", X),
    *calls("atleast_1d.Sequence atleast_2d.Sequence atleast_3d.Sequence meshgrid", [ROW, f32()]),
    *calls("concat concatenate row_stack", [X, X]),
    *calls("_chunk_cat", [X, f32(3, 2)], 0, 2),
    *calls("_unsafe_view", X, [2, 12]),
    *calls("broadcast_to", X, [2, 4, 6]),
    *calls("reshape_as view_as", X, f32(8, 3)),
    *calls(
        "dsplit.int vsplit.int split.Tensor unsafe_chunk unsafe_split.Tensor native_channel_shuffle", CUBE, 2
    ),
    *calls("dsplit.array hsplit.array vsplit.array split.sizes unsafe_split_with_sizes", CUBE, [1, 3]),
    case("tensor_split", lambda x: x.tensor_split(torch.tensor([1, 3])), X, core=False),
    *calls("moveaxis.int movedim.int swapdims", CUBE, 0, 2),
    *calls("moveaxis.intlist", CUBE, [0, 1], [2, 0]),
    *calls("squeeze.dims", f32(1, 3, 1), [0, 2]),
    *calls("narrow", X, 1, 2, 3),
    *calls("select_scatter", X, ROW, 0, 2),
    *calls("slice_scatter", X, f32(4, 2), 1, 1, 5, 2),
    *calls("constant_pad_nd _pad_circular reflection_pad1d replication_pad1d", SIGNALS, [2, 1]),
    *calls("reflection_pad2d replication_pad2d", IMAGES, [2, 1, 0, 3]),
    *calls("reflection_pad3d replication_pad3d", VOLUMES, [2, 1, 0, 3, 1, 1]),
    *calls("vander", ROW),
    *calls("arange.start range", 2, 9),
    *calls("range.step", 2, 9, 3),
    *calls("scalar_tensor prims::scalar_tensor", 2.5, dtype=torch.float64, device="cpu"),
    *calls("linspace.Tensor_Tensor logspace.Tensor_Tensor", f32(), f32(), 5),
    case("narrow_from_tensor", lambda x: x.narrow(1, torch.tensor(2), 3), X, core=False),
    *calls("empty.memory_format", [2, 3], then=zeroed),
    *calls("empty_permuted", [2, 3], [1, 0], then=zeroed),
    *calls("empty_strided", [2, 3], [1, 2], then=zeroed),
    *calls("empty_like", X, then=zeroed),
    *calls("new_empty_strided", X, [2, 3], [1, 2], then=zeroed),
    *calls("new_full", X, [2, 3], 1.5),
    *calls("fft_rfftfreq", 9, 0.5),
    *calls("hamming_window.periodic_alpha kaiser_window.beta", 9, True, 0.6),
    *calls("hamming_window.periodic_alpha_beta", 9, False, 0.6, 0.4),
]

INDEXING = [
    *calls("argwhere nonzero_numpy count_nonzero _unique", SHIFTS),
    *calls("argsort msort nanmedian prod", X),
    *calls("argsort.stable", INTEGERS, stable=True),
    *calls("masked_select", X, mask(4, 6)),
    *calls("repeat_interleave.Tensor", PICKS),
    *calls("_unsafe_index.Tensor", X, [PICKS]),
    *calls("_index_put_impl _unsafe_index_put", X, [PICKS], ROW),
    *calls("_unsafe_masked_index", X, mask(3, 6), [PICKS], 0.5),
    *calls("_unsafe_masked_index_put_accumulate", X, mask(3, 6), [PICKS], f32(3, 6)),
    *calls("index_fill.int_Tensor", X, 0, PICKS, f32()),
    *calls("scatter.src", X, 1, COLUMNS, X),
    *calls("scatter.reduce", X, 1, COLUMNS, X, reduce="add"),
    *calls("scatter.value_reduce", X, 1, COLUMNS, 2.0, reduce="multiply"),
    *calls("embedding_bag _embedding_bag _embedding_bag_forward_only", X, PICKS, BAGS, then=item(0)),
    *calls("histogram.bins_tensor", X, EDGES),
    *calls("histogramdd _histogramdd_bin_edges _histogramdd_from_bin_cts", f32(30, 2), [3, 4]),
    *calls("histogramdd.int_bins", f32(30, 2), 3),
    *calls("histogramdd.TensorList_bins _histogramdd_from_bin_tensors", f32(30, 2), [EDGES, EDGES.clone()]),
]

STATISTICS = (IMAGES, CHANNELS, CHANNELS, CHANNELS, SPREAD)
CLASSES = i64(4, high=6)
PIXEL_CLASSES = i64(2, 6, 7, high=4)

REDUCTIONS = [
    *calls(
        """std var std_mean var_mean std_mean.correction var_mean.correction norm.Scalar norm_except_dim
        linalg_norm nuclear_norm trapezoid.dx trapz.dx _pdist_forward""",
        X,
    ),
    *calls("std.dim var_mean.dim special_logsumexp frobenius_norm.dim count_nonzero.dim_IntList", X, [1]),
    *calls("all.dims any.dims", mask(2, 3, 2), [0, 2]),
    *calls("norm.ScalarOpt_dim", X, 3, [1]),
    *calls("norm.ScalarOpt_dim_dtype", X, 3, [1], True, dtype=torch.float64),
    *calls("norm.ScalarOpt_dtype", X, 3, dtype=torch.float64),
    *calls("linalg_norm.ord_str", X, "fro"),
    *calls("nuclear_norm.dim", CUBE, [0, 2]),
    *calls("quantile.scalar", X, 0.3, 1),
    *calls("nanquantile", X, torch.tensor([0.3, 0.8]), 1),
    *calls("_logcumsumexp _safe_softmax special_softmax special_log_softmax", X, 1),
    *calls("_softmax _log_softmax", X, 1, False),
    *calls("_softmax_backward_data _log_softmax_backward_data", X, UNIT, 1, torch.float32),
    *calls("cumulative_trapezoid.x trapz.x _euclidean_dist", X, X),
    *calls("_cdist_forward", X, X, 3.0, None),
    *calls("gradient.array", X, dim=[1]),
    *calls("gradient.scalararray", X, spacing=0.5, dim=[1]),
    *calls("gradient.scalarrayarray", X, spacing=[0.5], dim=[1]),
    *calls("gradient.scalarrayint", X, spacing=[0.5, 2.0]),
    *calls("gradient.tensorarrayint", X, spacing=[EDGES], dim=0),
    *calls("_weight_norm_interface", X, f32(4, 1)),
    *calls(
        """_batch_norm_no_update _native_batch_norm_legit_no_training _batch_norm_with_update
        _batch_norm_with_update_functional""",
        *STATISTICS,
        0.1,
        1e-5,
        then=item(0),
    ),
    *calls(
        "native_batch_norm _native_batch_norm_legit _native_batch_norm_legit_functional",
        *STATISTICS,
        True,
        0.1,
        1e-5,
    ),
    *calls("_native_batch_norm_legit.no_stats", IMAGES, CHANNELS, CHANNELS, True, 0.1, 1e-5),
    *calls("nll_loss nll_loss_forward", X, CLASSES, None, 1, -100),
    *calls("nll_loss2d nll_loss2d_forward", IMAGES, PIXEL_CLASSES, None, 1, -100),
    *calls("multilabel_margin_loss_forward", f32(2, 3), torch.tensor([[2, -1, 0], [0, 1, -1]]), 1),
]

POOLED, PLACES = torch.nn.functional.max_pool2d(
    torch.arange(32.0).sin().view(1, 2, 4, 4), 2, return_indices=True
)
DEEP_PLACES = torch.tensor([1, 6]).view(1, 2, 1, 1, 1)

WINDOWS = [
    *calls(
        "adaptive_avg_pool1d adaptive_max_pool1d avg_pool1d max_pool1d max_pool1d_with_indices", SIGNALS, [4]
    ),
    *calls(
        "_adaptive_avg_pool3d adaptive_avg_pool3d adaptive_max_pool3d avg_pool3d max_pool3d_with_indices",
        VOLUMES,
        [2, 3, 2],
    ),
    *calls("fractional_max_pool3d", VOLUMES, [2, 2, 2], [3, 3, 4], f32(2, 4, 3, low=0, high=1)),
    *calls(
        "max_pool2d_with_indices_backward",
        POOLED,
        f32(1, 2, 4, 4),
        [2, 2],
        [2, 2],
        [0, 0],
        [1, 1],
        False,
        PLACES,
    ),
    *calls(
        "max_pool3d_with_indices_backward",
        *(f32(1, 2, 1, 1, 1), f32(1, 2, 2, 2, 2), [2] * 3, [2] * 3, [0] * 3, [1] * 3, False, DEEP_PLACES),
    ),
    *calls("max_unpool3d", f32(1, 2, 1, 1, 1), DEEP_PLACES, [2] * 3, [2] * 3, [0] * 3),
    *calls("upsample_nearest1d _upsample_nearest_exact1d", SIGNALS, [13]),
    *calls("upsample_nearest1d.vec _upsample_nearest_exact1d.vec", SIGNALS, [13], None),
    *calls("upsample_linear1d", SIGNALS, [13], False),
    *calls("upsample_nearest2d _upsample_nearest_exact2d", IMAGES, [11, 5]),
    *calls(
        """upsample_bicubic2d upsample_bilinear2d _upsample_bicubic2d_aa _upsample_bilinear2d_aa
        _upsample_lanczos2d_aa""",
        IMAGES,
        [11, 5],
        False,
    ),
    *calls("upsample_nearest3d _upsample_nearest_exact3d", VOLUMES, [7, 11, 5]),
    *calls("upsample_nearest3d.vec _upsample_nearest_exact3d.vec", VOLUMES, [7, 11, 5], None),
    *calls("upsample_trilinear3d", VOLUMES, [7, 11, 5], True),
    *calls("grid_sampler_2d", IMAGES, f32(2, 3, 3, 2), 0, 0, False),
    *calls("grid_sampler_3d", VOLUMES, f32(2, 3, 3, 2, 3), 0, 1, True),
    *calls("conv1d.padding", SIGNALS, f32(3, 4, 3), None, [1], "same"),
    *calls("conv3d.padding", VOLUMES, f32(3, 4, 3, 1, 3), None, [1], "same"),
    *calls("conv_tbc", f32(9, 2, 4), f32(3, 4, 6), ROW, 1),
    *calls(
        "_convolution", IMAGES, f32(3, 4, 3, 3), None, [1, 1], [1, 0], [1, 1], False, [0, 0], 1, *[False] * 4
    ),
    *calls("fft_fft2 fft_fftn fft_ifftn fft_rfft2 fft_ihfft2 fft_ihfftn", X, then=lambda z: z * 1),
    *calls("fft_hfft2 fft_irfftn", c64(4, 6)),
    *calls("_fft_c2c", c64(4, 6), [1], 1, True),
    *calls("_fft_r2c", X, [1], 0, True),
    *calls("_fft_c2r", c64(4, 4), [1], 2, 6),
    *calls("stft.center", f32(40), 8, 4, window=f32(8), return_complex=True),
]

LU, PIVOTS = torch.linalg.lu_factor(SQUARE.flip(0))
REFLECTORS, SCALES = torch.geqrf(SQUARE)


def magnitudes(result):
    return pytree.tree_map(torch.abs, result)


ALGEBRA = [
    *calls("mm linalg_matmul", X, f32(6, 3)),
    *calls("_int_mm", i8(5, 8), i8(8, 3)),
    *calls("ger vdot", ROW, ROW),
    *calls("linalg_cross", f32(4, 3), f32(4, 3)),
    *calls("baddbmm", f32(4, 1, 2), CUBE, f32(4, 6, 2), beta=0.5, alpha=2),
    *calls("chain_matmul", [X, f32(6, 3), f32(3, 2)]),
    *calls("_trilinear", f32(2, 3), f32(4, 3, 5), f32(2, 5), [1, 3], [0], [1, 2], [2, 3]),
    *calls(
        """cholesky det logdet slogdet inverse pinverse geqrf qr matrix_exp linalg_eigvalsh linalg_svdvals
        linalg_ldl_factor_ex linalg_lu_factor_ex _lu_with_info linalg_matrix_rank.atol_rtol_float
        linalg_pinv.atol_rtol_float""",
        SQUARE,
    ),
    *calls("_linalg_det _linalg_slogdet _linalg_eigh", SQUARE, then=item(0)),
    *calls("svd", SQUARE, then=magnitudes),
    *calls("_linalg_svd", SQUARE, then=magnitudes),
    *calls("linalg_eigvals _linalg_eigvals", SQUARE, then=lambda values: values.real.sort()[0]),
    *calls("linalg_matrix_rank linalg_pinv", SQUARE, 0.5),
    *calls("linalg_matrix_rank.tol_tensor linalg_pinv.rcond_tensor", SQUARE, SQUARE[0, 2].clone()),
    *calls("matrix_power", SQUARE, -2),
    *calls("linalg_tensorinv", SQUARE, 1),
    *calls("linalg_tensorsolve", SQUARE, f64(3)),
    *calls("linalg_solve_ex _linalg_solve_ex", SQUARE, RIGHT, then=item(0)),
    *calls("triangular_solve", RIGHT, SQUARE),
    *calls("lu_solve", RIGHT, LU, PIVOTS),
    *calls("lu_unpack", LU, PIVOTS),
    *calls("orgqr linalg_householder_product", REFLECTORS, SCALES),
    *calls("ormqr", REFLECTORS, SCALES, RIGHT),
]


def uniform(sample):
    return is_uniform(sample, 0, 1)


def normal(sample):
    return is_normal(sample, 0, 1)


def below_four(sample):
    return follows(sample, [-1, 0, 3], [0.0, 0.25, 1.0])


RANDOM = [
    *calls("rand.generator", [N], generator=None, then=uniform),
    *calls("rand_like.generator", f32(N), generator=None, then=uniform),
    *calls("randn.generator", [N], generator=None, then=normal),
    *calls("randn_like.generator normal_functional", f32(N), generator=None, then=normal),
    *calls("randint.generator", 4, [N], generator=None, then=below_four),
    *calls("randint.low_generator", 0, 4, [N], generator=None, then=below_four),
    *calls("randint_like", f32(N), 4, then=below_four),
    case(
        "randint_like.Tensor",
        lambda x: below_four(torch.randint_like(x, torch.tensor(4))),
        f32(N),
        core=False,
    ),
    *calls("random", i8(N), then=lambda sample: follows(sample, [-1, 31, 127], [0.0, 0.25, 1.0])),
    *calls("bernoulli.p", f32(N), 0.75, then=below_four),
    *calls("randperm.generator", 50, generator=None, then=lambda order: order.sort()[0]),
]

VALUES, PADDED = f32(9, 3), f32(4, 5, 3)
LIMITS = (torch.tensor(0.02, dtype=torch.float64), torch.tensor(3), torch.tensor(-128), torch.tensor(127))

LIBRARIES = [
    *calls("fbgemm::invert_permute", torch.tensor([2, 0, 3, 1], dtype=torch.int32)),
    *calls("fbgemm::pack_segments", VALUES, OFFSETS.diff(), 5),
    *calls("fbgemm::dense_to_jagged_forward", PADDED, [OFFSETS], 9),
    *calls("fbgemm::jagged_to_padded_dense_forward", VALUES, [OFFSETS], [4], 0.5),
    *calls("fbgemm::jagged_dense_bmm_forward", VALUES, OFFSETS, f32(4, 3, 2), 5),
    *calls("fbgemm::jagged_jagged_bmm_forward", VALUES, VALUES, OFFSETS, 5),
    *calls("fbgemm::jagged_softmax_forward", VALUES, OFFSETS, 5),
    *calls("fbgemm::jagged_dense_elementwise_mul_forward", VALUES, [OFFSETS], PADDED),
    *calls(
        """fbgemm::jagged_dense_dense_elementwise_add_jagged_output
        fbgemm::jagged_dense_dense_elementwise_add_jagged_output_forward""",
        *(VALUES, [OFFSETS], PADDED, PADDED),
    ),
    *calls(
        "fbgemm::jagged_index_select_2d_forward_v2",
        VALUES,
        torch.tensor([2, 0]),
        OFFSETS[1:].clone(),
        torch.tensor([5, 8]),
        8,
    ),
    *calls("quantized_decomposed::_choose_qparams_per_token_asymmetric_impl", X, torch.int8),
    *calls(
        "quantized_decomposed::choose_qparams_per_token", X, torch.int8, then=lambda both: both[0].float()
    ),
    *calls("quantized_decomposed::convert_element_type.no_fuse", X, torch.float16),
    *calls(
        "quantized_decomposed::fake_quant_per_channel", X, f32(4, low=0.01, high=0.05), i64(4), 0, -128, 127
    ),
    *calls("quantized_decomposed::quantize_per_tensor.tensor2", X, *LIMITS, torch.int8),
    *calls("quantized_decomposed::dequantize_per_tensor.tensor2", i8(9), *LIMITS, torch.int8),
]


CPU = torch.device("cpu")
PRIMS = [
    *calls("prims::clone prims::view_of", X),
    *calls("prims::broadcast_in_dim", X, [4, 3, 6], [0, 2]),
    *calls("prims::convert_element_type", X, torch.float16),
    *calls("prims::copy_strided", X, [1, 4]),
    *calls("prims::device_put", X, CPU),
    *calls("prims::div", X, UNIT),
    *calls("prims::iota", 5, start=3, step=-2, dtype=torch.int32, device=CPU, requires_grad=False),
    *calls("prims::sum", CUBE, [0, 2]),
]


def on_sizes(x):
    a, b = x.shape
    functions = (operator.floordiv, operator.mod, operator.truediv, torch.sym_max, torch.sym_min)
    bits = (a & b, a | b, a << 2, a >> 1, a**2, -a, +a)
    whole = (math.trunc(a / b), torch.sym_int(a / b))
    tests = (x * torch.sym_not(a < b), x * (a != b), torch.sym_float(a), torch._sym_sqrt(a))
    return [function(a, b) for function in functions], bits, whole, tests


def assertions(x, count):
    aten = torch.ops.aten
    aten._assert_async(count > 0)
    aten._assert_async.msg(count < 9, "too many")
    aten._linalg_check_errors((count * 0).int(), "solve", is_matrix=True)
    length = aten._local_scalar_dense(count)
    aten.sym_constrain_range(length, min=1, max=6)
    aten.sym_constrain_range_for_size(length, min=0, max=6)
    return x.new_ones(length)


def layout_numbers(x):
    y = x[1:, 1:]
    return torch.ops.aten.sym_numel(y), torch.ops.aten.sym_storage_offset(y), torch.ops.aten.sym_stride(y, 0)


def width_as_stride(program):
    """Tracing turns a stride into the sizes that it is made of, where it can."""
    (node,) = program.graph.find_nodes(op="call_function", target=torch.ops.aten.sym_size.int)
    node.target, node.args = torch.ops.aten.sym_stride.int, (node.args[0], 0)


NUMBERS = [
    case("stride", lambda x: x * x.stride(0), f32(4, Size(5, 9)), edit=width_as_stride, core=False),
    case("on_sizes", on_sizes, f32(Size(7, 12, 3), Size(5, 9, 11)), core=False),
    case("assertions", assertions, X, torch.tensor(3), refuse=[(X, torch.tensor(0))], core=False),
    case("layout_numbers", layout_numbers, f32(Size(7, 12), Size(5, 9)), core=False),
]

CASES = [
    *ELEMENTWISE,
    *LAYOUT,
    *INDEXING,
    *REDUCTIONS,
    *WINDOWS,
    *ALGEBRA,
    *RANDOM,
    *LIBRARIES,
    *PRIMS,
    *NUMBERS,
]
