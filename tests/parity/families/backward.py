"""Core ATen's backward operators, which a program holds if it was traced through autograd."""

import torch

from case import Size, case, f32, f64, i64

aten = torch.ops.aten
ALL = [True] * 3


def convolutions(x, weight):
    def backward(x, weight, transposed, groups, stride, padding, dilation, extra, wanted=ALL):
        options = (stride, padding, dilation, transposed, extra, groups)
        y = aten.convolution(x, weight, None, *options)
        gradients = aten.convolution_backward(y.sin(), x, weight, [y.shape[1]], *options, wanted)
        return [gradient for gradient, keep in zip(gradients, wanted, strict=True) if keep]

    return (
        backward(x, weight, False, 2, [2, 3], [1, 0], [1, 2], [0, 0]),
        backward(x, weight, True, 2, [2, 1], [0, 1], [1, 2], [1, 0]),
        backward(x, weight, True, 2, [1, 1], [0, 1], [3, 2], [2, 1]),
        backward(x[:, :2, 0], weight[..., 0, :], False, 1, [2], [0], [1], [0], [True, False, False]),
        backward(x[:, None], weight[:, None], False, 1, [1, 2, 2], [1, 1, 1], [1, 1, 1], [0, 0, 0]),
    )


def norms(x, weight):
    y, *moments = aten.native_layer_norm(x, [6, 5], weight, weight, 1e-5)
    z, *grouped = aten.native_group_norm(x, weight[:, 0].clone(), None, 3, 6, 5, 2, 1e-5)
    return (
        aten.native_layer_norm_backward(y.sin(), x, [6, 5], *moments, weight, weight, ALL),
        aten.native_layer_norm_backward(y.sin(), x, [6, 5], *moments, None, None, [True, False, False])[0],
        aten.native_group_norm_backward(z.sin(), x, *grouped, weight[:, 0].clone(), 3, 6, 5, 2, ALL),
    )


def pools(x):
    settings = ([3, 2], [2, 1], [1, 0], True, False, None), ([2, 2], [], [1, 1], False, True, 3)
    return (
        [aten.avg_pool2d_backward(aten.avg_pool2d(x, *each).sin(), x, *each) for each in settings],
        aten._adaptive_avg_pool2d_backward(aten._adaptive_avg_pool2d(x, [3, 9]).sin(), x),
        aten._adaptive_avg_pool2d_backward(x[0, :, :4, :1], x[0]),
    )


def embeddings(gradient, ids):
    return [aten.embedding_dense_backward(gradient, ids, 7, *each) for each in ((-1, False), (2, True))]


CASES = [
    case("convolutions", convolutions, f32(Size(2, 3), 4, 8, 9), f32(4, 2, 3, 2)),
    case("norms", norms, f64(3, 6, 5), f64(6, 5)),
    case("pools", pools, f32(2, 3, 8, 7)),
    case("embeddings", embeddings, f32(4, 5, 3), i64(4, 5, high=7)),
]
