"""Jagged tensors, against FBGEMM's own kernels. Where it has no gradient, the operand is detached."""

import importlib

import torch

from case import Size, case, f16, f32, i32

OFFSETS = torch.tensor([0, 3, 3, 8, 9])
DECREASING = torch.tensor([0, 5, 3, 8, 9])
TOO_FAR = torch.tensor([0, 3, 3, 8, 10])


def fbgemm():
    """Imported on first use, so that the other families run without it."""
    importlib.import_module("fbgemm_gpu")
    return torch.ops.fbgemm


@torch.library.custom_op("fb::pad_sequence_embeddings", mutates_args=())
def pad_sequence_embeddings(
    values: torch.Tensor, offsets: torch.Tensor, max_sequence_length: int
) -> torch.Tensor:
    if (offsets.diff() < 0).any() or offsets[-1] > len(values):
        raise RuntimeError("the offsets decrease, or run past the values")
    return fbgemm().jagged_2d_to_dense(values, offsets, max_sequence_length)


@pad_sequence_embeddings.register_fake
def padded_like(values, offsets, max_sequence_length):
    return values.new_empty(offsets.shape[0] - 1, max_sequence_length, values.shape[1])


def keep_for_gradient(ctx, inputs, output):
    ctx.total, ctx.offsets = len(inputs[0]), inputs[1]


def unpadded_gradient(ctx, gradient):
    return fbgemm().jagged_to_padded_dense_backward(gradient, [ctx.offsets], ctx.total), None, None


pad_sequence_embeddings.register_autograd(unpadded_gradient, setup_context=keep_for_gradient)


def conversions(values, offsets, outer):
    ops = fbgemm()
    nested = ops.jagged_to_padded_dense(values, [outer, offsets], [2, 4], 1.5)
    whole = torch.ops.aten._jagged_to_padded_dense_forward(values, [offsets], [6])
    return (
        nested,
        ops.dense_to_jagged(nested, [outer, offsets], values.shape[0]),
        ops.dense_to_jagged(ops.jagged_2d_to_dense(values, offsets, 4), [offsets]),
        ops.jagged_1d_to_dense(values[:, 1], offsets, 2, 0),
        ops.jagged_1d_to_dense(values[:, 0].long(), offsets, 4, -1),
        torch.ops.aten._padded_dense_to_jagged_forward(whole.detach(), [offsets]),
    )


def arithmetic(values, offsets, dense, matrices):
    ops = fbgemm()
    return (
        ops.jagged_dense_elementwise_add(values, [offsets], dense),
        ops.jagged_dense_elementwise_add_jagged_output(values, [offsets], dense),
        ops.jagged_dense_elementwise_mul(values, [offsets], dense),
        ops.jagged_softmax(values, offsets, 5),
        ops.jagged_dense_bmm(values, offsets, matrices, 4),
        ops.jagged_jagged_bmm(values, values + 1, offsets, 4),
    )


def lengths(counts, offsets, values):
    ops = fbgemm()
    sums = (
        ops.asynchronous_inclusive_cumsum,
        ops.asynchronous_exclusive_cumsum,
        ops.asynchronous_complete_cumsum,
    )
    ranges = ops.offsets_range(offsets[:-1], 9), ops.lengths_range(offsets.diff())
    return [cumsum(counts) for cumsum in sums], ranges, ops.segment_sum_csr(2, offsets, values.detach())


def long_segments(values, offsets):
    ops = fbgemm()
    return ops.offsets_range(offsets[:-1], values.shape[0]), ops.segment_sum_csr(1, offsets, values.detach())


def selections(values, offsets, order):
    ops = fbgemm()
    counts, features = offsets.diff(), torch.arange(9)
    return (
        ops.jagged_index_select(values, counts, order),
        ops.permute_1D_sparse_data(order, counts, features)[:2],
        ops.permute_2D_sparse_data(order % 2, counts.view(2, 2), features, values.sum(1).detach()),
        ops.permute_2D_sparse_data(
            order.new_tensor([2, 0, 3, 1]), counts.view(4, 1), features, values.sum(1)
        ),
    )


CASES = [
    case(
        "pad_sequence_embeddings",
        lambda v, o, like: pad_sequence_embeddings(v, o, like.shape[0]),
        f32(9, 3),
        OFFSETS,
        f32(Size(4, 2, 7)),
        refuse=[(f32(9, 3), DECREASING, f32(4)), (f32(9, 3), TOO_FAR, f32(4))],
    ),
    case("conversions", conversions, f16(9, 5), OFFSETS, torch.tensor([0, 1, 4])),
    case("arithmetic", arithmetic, f32(9, 5), OFFSETS.int(), f32(4, 3, 5), f32(4, 5, 2)),
    case("lengths", lengths, i32(2, 3, high=5), OFFSETS.int(), f32(18)),
    case(
        "long_segments",
        long_segments,
        f32(Size(150, 171)),
        torch.tensor([0, 0, 3, 19, 19, 36, 140, 149]).int(),
    ),
    case("selections", selections, f32(9, 2), OFFSETS, i32(6, high=4)),
]
