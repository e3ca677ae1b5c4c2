"""Whole models as torchao and PyTorch quantise them, and the operators that those flows use."""

import logging

import torch
from torch import nn
from torch.ao import quantization as eager

from case import Size, bf16, case, f16, f32, f64, i8, i32, i64, module, prepared

logging.getLogger("torchao").setLevel(logging.ERROR)

from torchao import quantization as ao  # noqa: E402
from torchao.quantization.pt2e import observer, quantize_pt2e, quantizer  # noqa: E402
from torchao.utils import unwrap_tensor_subclass  # noqa: E402

aten, torchao = torch.ops.aten, torch.ops.torchao
BATCH = Size(3, 2, 9)


def affine(mapping, block, dtype, low=None, high=None, **options):
    def forward(x):
        sizes = [size or whole for size, whole in zip(block, x.shape, strict=True)]
        scale, zero = torchao.choose_qparams_affine(x, mapping, sizes, dtype, low, high, **options)
        codes = torchao.quantize_affine(x, sizes, scale, zero, dtype, low, high)
        return (
            scale,
            zero,
            codes,
            torchao.dequantize_affine(codes, sizes, scale, zero, dtype, low, high, x.dtype),
        )

    return forward


def float8(x):
    scale = torchao.choose_scale_float8(x, [2, 8])
    codes = torchao.quantize_affine_float8_non_decomposed(x, scale)
    return codes.float(), torchao.dequantize_affine_float8_non_decomposed(codes, scale)


def quantized(config, unwrap=False, dtype=torch.float32, kind=nn.Linear):
    def prepare(model):
        model = model.to(dtype)
        ao.quantize_(model, config, lambda layer, _: isinstance(layer, kind))
        return unwrap_tensor_subclass(model) if unwrap else model

    return prepare


def mlp():
    return nn.Sequential(nn.Linear(64, 96), nn.ReLU(), nn.Linear(96, 24))


CONFIGS = {
    "int8_weights": ao.Int8WeightOnlyConfig(),
    "int8_dynamic": ao.Int8DynamicActivationInt8WeightConfig(),
    "int4_groups": ao.IntxWeightOnlyConfig(torch.int4, ao.PerGroup(32)),
    "int3_asymmetric": ao.IntxWeightOnlyConfig(torch.int3, ao.PerGroup(16), ao.MappingType.ASYMMETRIC),
    "8da4w": ao.Int8DynamicActivationIntxWeightConfig(torch.int4, ao.PerGroup(32)),
    "float8_weights": ao.Float8WeightOnlyConfig(),
}


class Scaled(torch.Tensor):
    """A wrapper of a user's own, which may hold another."""

    def __new__(cls, inner, factor):
        return torch.Tensor._make_wrapper_subclass(cls, inner.shape, dtype=inner.dtype)

    def __init__(self, inner, factor):
        self.held, self.factor = inner, factor

    def __tensor_flatten__(self):
        return ["held", "factor"], None

    @staticmethod
    def __tensor_unflatten__(parts, *_):
        return Scaled(parts["held"], parts["factor"])

    @classmethod
    def __torch_dispatch__(cls, function, types, args, kwargs=None):
        return Scaled(function(args[0].held, *args[1:], **(kwargs or {})), args[0].factor.clone())


def with_nested_wrapper(model):
    model.register_buffer("table", Scaled(Scaled(torch.randn(4, 5), torch.rand(5)), torch.rand(4, 1)))
    return model


def read_nested_wrapper(self, x):
    self.calls.add_(1)
    return self.layer(x + self.table.held.held * self.table.held.factor * self.table.factor) * self.calls


class ConvQuantizer(quantizer.Quantizer):
    def annotate(self, model):
        spec = quantizer.QuantizationSpec
        images = spec(torch.uint8, observer.MinMaxObserver, 0, 255, torch.per_tensor_affine)
        filters = spec(
            torch.int8, observer.PerChannelMinMaxObserver, -127, 127, torch.per_channel_symmetric, 0
        )
        for node in model.graph.find_nodes(op="call_function", target=aten.conv2d.default):
            specs = {node.args[0]: images, node.args[1]: filters}
            node.meta["quantization_annotation"] = quantizer.QuantizationAnnotation(specs, _annotated=True)
        return model

    def validate(self, model):
        pass


def conv_net():
    return nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(8, 4, 3))


def by_pt2e(model):
    images = torch.randn(2, 3, 10, 10)
    observed = quantize_pt2e.prepare_pt2e(torch.export.export(model, (images,)).module(), ConvQuantizer())
    observed(images)
    converted = quantize_pt2e.convert_pt2e(observed)
    return module(lambda self, x: self.net(x), net=converted)


def trained_for_int8(observing):
    def prepare(model):
        model.qconfig = eager.get_default_qat_qconfig("x86")
        model = eager.prepare_qat(model.train())
        model(torch.randn(2, 3, 10, 10))
        return model.eval().apply(eager.enable_observer if observing else eager.disable_observer)

    return prepare


def with_special_values(x):
    return torch.cat([x, x.new_tensor([[torch.nan, 0.25, -0.25, 0.75, 6e4, -torch.inf]])])


def fake_quantized(x, scales, zeros):
    x = with_special_values(x)
    one = scales[:1], zeros[:1]
    return (
        torch.fake_quantize_per_tensor_affine(x, 0.5, 3, 0, 15),
        torch.fake_quantize_per_tensor_affine(x, 0.001, -7, -2000, 1000),
        torch.fake_quantize_per_tensor_affine(x, *one, -128, 127),
        torch.fake_quantize_per_channel_affine(x, scales, zeros, 1, -10, 10),
        torch.fake_quantize_per_channel_affine(x, scales, zeros * 0.7, 1, -10, 10),
        aten.fake_quantize_per_tensor_affine_cachemask(x, 0.1, 0, -8, 7),
        aten.fake_quantize_per_channel_affine_cachemask(x, scales, zeros, 1, -10, 10),
        aten._fake_quantize_per_tensor_affine_cachemask_tensor_qparams(
            x, *one, torch.ones(1, dtype=torch.int64), -10, 10
        ),
        aten._fake_quantize_per_tensor_affine_cachemask_tensor_qparams(
            x, *one, torch.zeros(1, dtype=torch.int64), -10, 10
        ),
    )


def with_fixed_grid(dtype):
    def forward(self, x):
        return fake_quantized(x, self.scales, self.zeros)

    zeros = torch.tensor([-3, 0, 2, 9, -10, 5], dtype=torch.int32)
    return module(forward, scales=torch.linspace(0.05, 0.3, 6), zeros=zeros), dtype(5, 6)


def learned(x, scales, zeros):
    return (
        torch._fake_quantize_learnable_per_tensor_affine(x, scales[:1], zeros[:1], -8, 7, 0.5),
        torch._fake_quantize_learnable_per_tensor_affine(x, scales[1:2], -zeros[1:2], -8, 7),
        torch._fake_quantize_learnable_per_channel_affine(x, scales, zeros - 2, 1, -8, 7, 0.25),
    )


def observed(function, channels, symmetric=False, flags=(1, 1), start=1.0):
    def forward(self, x):
        state = self.least, self.most, self.scale, self.zero
        options = 0.1, -128, 127, 0 if channels > 1 else -1, channels > 1, symmetric
        results = [function(y, self.flags[:1], self.flags[1:], *state, *options) for y in (x, x.abs() * 3)]
        return results, [part.clone() for part in state]

    ends = torch.full((channels,), start)
    zero = torch.zeros(channels, dtype=torch.int32)
    return module(
        forward, flags=torch.tensor(flags), least=-ends, most=ends, scale=torch.ones(channels), zero=zero
    )


def int4_product(x, codes, grids):
    packed = aten._convert_weight_to_int4pack_for_cpu(codes, 1)
    return packed, aten._weight_int4pack_mm_for_cpu(x, packed, 32, grids)


FUSED = aten.fused_moving_avg_obs_fake_quant
CASES = [
    case("asymmetric", affine("ASYMMETRIC", (1, 0), torch.int8), f32(BATCH, 24)),
    case(
        "asymmetric_bfloat16", affine("ASYMMETRIC", (1, 8), torch.uint8, 0, 15, keepdim=True), bf16(BATCH, 24)
    ),
    case(
        "asymmetric_wide",
        affine("ASYMMETRIC", (0, 0), torch.int16, scale_dtype=torch.float32),
        f32(BATCH, 24),
    ),
    case("symmetric", affine("SYMMETRIC", (2, 1, 4), torch.int8, -8, 7, keepdim=True), f32(6, BATCH, 8)),
    case(
        "symmetric_half",
        affine("SYMMETRIC", (1, 0), torch.uint8, eps=1e-3, zero_point_dtype=torch.uint8),
        f16(5, 24),
    ),
    case("unclipped", affine("SYMMETRIC_NO_CLIPPING_ERR", (0, 1), torch.int8, -127, 127), f32(BATCH, 24)),
    case("float8", float8, f32(4, 16), core=False),
    *(
        case(name + form, prepared(mlp(), quantized(config, unwrap)), f32(BATCH, 64))
        for name, config in CONFIGS.items()
        for form, unwrap in (("", False), ("_unwrapped", True))
    ),
    case(
        "8da4w_bfloat16",
        prepared(nn.Sequential(nn.Linear(64, 32)), quantized(CONFIGS["8da4w"], dtype=torch.bfloat16)),
        bf16(BATCH, 64),
    ),
    case(
        "int4_table",
        prepared(nn.Sequential(nn.Embedding(20, 64)), quantized(CONFIGS["int4_groups"], kind=nn.Embedding)),
        i64(BATCH, 5, high=20),
    ),
    case(
        "nested_wrapper",
        prepared(
            module(read_nested_wrapper, layer=nn.Linear(5, 3), calls=torch.ones(())), with_nested_wrapper
        ),
        f32(4, 5),
        core=False,
    ),
    case("pt2e", prepared(conv_net(), by_pt2e), f32(2, 3, 10, 10)),
    case("qat_frozen", prepared(conv_net(), trained_for_int8(False)), f32(BATCH, 3, 10, 10)),
    case("qat_observing", prepared(conv_net(), trained_for_int8(True)), f32(2, 3, 10, 10)),
    case("fake", *with_fixed_grid(f32)),
    case("fake_half", *with_fixed_grid(f16)),
    case("fake_double", *with_fixed_grid(f64)),
    case("fake_learned", learned, f32(9, 4), f32(4, low=0.05, high=0.2), f32(4, low=1, high=4)),
    case("fake_observer", observed(FUSED, 1, start=-torch.inf), f32(BATCH, 4, 5)),
    case("fake_observer_by_channel", observed(FUSED, 4, symmetric=True), f32(4, BATCH, 5)),
    case("fake_observer_of_little", observed(FUSED, 4, start=-torch.inf), f32(4, 3, low=-1e-4, high=3e-4)),
    case("fake_observer_only", observed(aten._fused_moving_avg_obs_fq_helper, 1, flags=(1, 0)), f32(3, 4)),
    case("fake_observer_functional", observed(aten._fused_moving_avg_obs_fq_helper_functional, 1), f32(3, 4)),
    case(
        "int8_product",
        lambda x, w, s: aten._weight_int8pack_mm(x, w, s),
        f32(BATCH, 48),
        i8(10, 48, low=-128, high=128),
        f32(10),
    ),
    case(
        "int8_product_bfloat16",
        lambda x, w, s: aten._weight_int8pack_mm(x, w, s),
        bf16(3, 48),
        i8(8, 48),
        bf16(8),
    ),
    *(
        case(f"int4_product_{rows}", int4_product, real(BATCH, 64), i32(rows, 64, high=16), real(2, rows, 2))
        for rows, real in ((16, f32), (64, bf16), (176, f32))
    ),
]
