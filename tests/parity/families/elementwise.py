"""Arithmetic, activations, type promotion and the half types."""

import torch
import torch.nn.functional as F

from case import bf16, case, f16, f32, f64, i8, i16, i32, i64, mask, u8

EXTREMES = torch.tensor([float("nan"), float("inf"), -float("inf"), 0.0, -0.0, 1e-30, 88.0, -100.0, 1e30])

CASES = [
    case("add_broadcast", lambda x, y: torch.add(x, y, alpha=2), f32(3, 1, 37), f32(5, 1)),
    case("chain", lambda x, y: (x * y - 1.5) / (y.abs() + 1) + (2 - x), f32(7, 1031), f32(1031)),
    case("int_times_float", lambda x, y: (x * y, x * 2.5, x / 2), i64(4, 5), f32(5)),
    case("mixed_integers", lambda x, y, z: (x + y, y * z, x - z), u8(33), i8(33), i16(33)),
    case("zero_dim_yields", lambda x, y: x + y, f16(9), f64()),
    case("bool_arithmetic", lambda a, b: (a + b, a * b, a + 1, a ^ ~b), mask(19), mask(19)),
    case("uint8_wraps", lambda x: (x * 7 + 200) // 3, u8(65, high=256)),
    case(
        "uint8_wraps_negative_numbers",
        lambda x: (x.clamp(-1, 3), x.clamp_min(-2), x // -3, torch.div(x, -3, rounding_mode="trunc")),
        u8(65, high=256),
    ),
    case("floor_division", lambda x, y: (x // y, x % y, x.fmod(y), x % -y), i32(40), i32(40, low=1, high=5)),
    case("float16_steps", lambda x, y: (x + 2048) - 2048 + y, f16(70), f16(70)),
    case("bfloat16_steps", lambda x: (x + 256) - 256, bf16(70)),
    case("half_types_meet", lambda x, y: x * y, f16(6, 5), bf16(6, 5)),
    case("float64", lambda x: x.exp() + x.sin() * x.tanh() - x.erf(), f64(50)),
    case("roots_and_logs", lambda x: (x.sqrt(), x.rsqrt(), x.log(), x.log1p()), f32(50, low=0.01, high=90)),
    case("powers", lambda x, y: (x**2, x**-0.5, x**y, 2**y), f32(21, low=0.1, high=3), f32(21)),
    case("extremes", lambda x: (x.exp(), x.tanh(), x.sigmoid(), x.relu(), x.log()), EXTREMES),
    case("rounding", lambda x: ((x / 2).round(), (x / 4).floor(), (x / 4).ceil()), i32(40)),
    case("gelu", lambda x: (F.gelu(x), F.gelu(x, approximate="tanh")), f32(3, 45)),
    case("activations", lambda x: (F.silu(x), F.hardswish(x), F.leaky_relu(x), F.softplus(x)), f32(99)),
    case("compare", lambda x, y: (x < y, x >= 0, x == y, y != 2.5), i32(4, 9), i64(9)),
    case("where_clamp", lambda m, x: torch.where(m, x.clamp(-0.5, 0.5), 3), mask(4, 1), f32(4, 9)),
    case("casts", lambda x: (x.int(), x.bool(), x.half(), x.double()), f32(40, low=-50, high=50)),
    case(
        "half_by_single",
        lambda x, s: (x * s, x / s.reciprocal(), x // s),
        f16(9, high=0.1),
        f32(low=7e4, high=9e4),
    ),
    case("empty", lambda x, y: x * y + 1, f32(0, 3), f32(3)),
]
