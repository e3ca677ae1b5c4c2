"""The operators that PT2E quantisation leaves in a graph."""

import torch
import torch.ao.quantization.fx._decomposed

from case import case, f32, i64

ops = torch.ops.quantized_decomposed
INT8 = (-128, 127, torch.int8)
UINT8 = (0, 255, torch.uint8)


def per_tensor(x):
    fixed = ops.quantize_per_tensor(x, 0.013, 3, *INT8)
    chosen = ops.choose_qparams.tensor(x, 0, 255, 1e-6, torch.uint8)
    dynamic = ops.quantize_per_tensor.tensor(x, *chosen, *UINT8)
    restored = (
        ops.dequantize_per_tensor(fixed, 0.013, 3, *INT8),
        ops.dequantize_per_tensor.tensor(dynamic, *chosen, *UINT8),
    )
    return fixed, dynamic, restored, ops.choose_qparams_symmetric.tensor(x, -128, 127, 1e-6, torch.int8)


def per_part(x, scales, zeros):
    channels = ops.quantize_per_channel(x, scales[:, 0], zeros[:, 0], 0, *INT8)
    groups = ops.quantize_per_channel_group(x, scales, zeros, *INT8, 8)
    chosen = ops.choose_qparams_per_token_asymmetric(x, torch.int8)
    tokens = ops.quantize_per_token(x, *chosen, *INT8)
    return (
        ops.dequantize_per_channel(channels, scales[:, 0], zeros[:, 0], 0, *INT8),
        ops.dequantize_per_channel_group(groups, scales, None, *INT8, 8, torch.float32),
        ops.dequantize_per_token(tokens, *chosen, *INT8, torch.float32),
    )


CASES = [
    case("per_tensor", per_tensor, f32(7, 33)),
    case("per_part", per_part, f32(6, 16), f32(6, 2, low=0.01, high=0.05), i64(6, 2)),
]
