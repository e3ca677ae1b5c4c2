// FBGEMM's operators on the lengths of sparse features, and those that select whole segments.
#include "ops/indexing/jagged.h"
#include "ops/ops.h"

namespace taper {
namespace {

// These two run through all the elements, whatever the shape.
Value inclusive_cumsum(Value x) { return reshape(cumsum(flatten(x), 0), x.shape()); }
Value exclusive_cumsum(Value x) { return reshape(cumsum(pad(flatten(x), 0, 1, -1, 0), 0), x.shape()); }

Value complete_cumsum(Value x) {
  require_rank(x, 1, 2);
  return cumsum(pad(x, -1, 1, 0, 0), -1);
}

Value offsets_range(Value starts, SymInt total) {
  return cast(positions_in_segments(pad(cast(starts, DType::kInt64), 0, 0, 1, total), total), starts.dtype());
}

Value lengths_range(Value lengths, const Maybe<Shape>& shape) {
  const Segments segments = segments_of(lengths, shape ? Maybe<SymInt>(product(*shape)) : std::nullopt);
  return cast(positions_in_segments(segments.offsets, segments.total), lengths.dtype());
}

Value segment_sum_csr(SymInt batch, Value offsets, Value values) {
  return sum_segments(values, cast(offsets, DType::kInt64) * batch);
}

Value invert_permutation(Value order) {
  require_rank(order, 1, 1);
  return scatter(full_like(order, 0), 0, order, iota(order.size(0)));
}

Value pack_segments(Value values, Value lengths, SymInt longest) {
  return pad_segments(values, offsets_of(lengths), longest, 0);
}

// The `chosen` segments, one after another. Their lengths and their total are `into`'s.
Value chosen_segments(Value values, Value offsets, Value chosen, const Segments& into) {
  offsets = valid_offsets(offsets, values.size(0));
  return copy_runs(values, take(segment_starts(offsets), 0, chosen),
                   take(segment_lengths(offsets), 0, chosen), into);
}

std::vector<Value> jagged_index_select(Value values, Value lengths, Value chosen, Maybe<SymInt> total) {
  const Value chosen_lengths = take(lengths, 0, chosen);
  return {chosen_segments(values, offsets_of(lengths), chosen, segments_of(chosen_lengths, total)),
          chosen_lengths};
}

// Here the offsets lack their leading zero.
Value select_by_ends(Value values, Value chosen, Value ends, Value chosen_ends, Maybe<SymInt> total) {
  const Segments into = segments_of(segment_lengths(pad(chosen_ends, 0, 1, 0, 0)), total);
  return chosen_segments(values, pad(ends, 0, 1, 0, 0), chosen, into);
}

// With a matrix of lengths, each row's segments move together.
template <int kRank>
std::array<Value, 3> permute_sparse_data(Value order, Value lengths, Value values, Maybe<Value> weights,
                                         Maybe<SymInt> total) {
  require_rank(lengths, kRank, kRank);
  require_rank(values, 1, 1);
  if (weights) require_same_shape(weights->shape(), values.shape());
  const Value runs = kRank == 1 ? lengths : sum(cast(lengths, DType::kInt64), {1});
  const Value offsets = offsets_of(runs);
  const Segments into = segments_of(take(runs, 0, order), total);
  return {take(lengths, 0, order), chosen_segments(values, offsets, order, into),
          weights ? chosen_segments(*weights, offsets, order, into) : Value()};
}

}  // namespace

extern constexpr Operator kFbgemmAsynchronousInclusiveCumsum =
    def<"fbgemm::asynchronous_inclusive_cumsum(Tensor t_in) -> Tensor", inclusive_cumsum>();
extern constexpr Operator kFbgemmAsynchronousExclusiveCumsum =
    def<"fbgemm::asynchronous_exclusive_cumsum(Tensor t_in) -> Tensor", exclusive_cumsum>();
extern constexpr Operator kFbgemmAsynchronousCompleteCumsum =
    def<"fbgemm::asynchronous_complete_cumsum(Tensor t_in) -> Tensor", complete_cumsum>();
extern constexpr Operator kFbgemmOffsetsRange =
    def<"fbgemm::offsets_range(Tensor offsets, SymInt range_size) -> Tensor", offsets_range>();
extern constexpr Operator kFbgemmLengthsRange =
    def<"fbgemm::lengths_range(Tensor t_in, SymInt[]? shape=None) -> Tensor", lengths_range>();
extern constexpr Operator kFbgemmSegmentSumCsr =
    def<"fbgemm::segment_sum_csr(SymInt batch_size, Tensor csr_seg, Tensor values) -> Tensor",
        segment_sum_csr>();
extern constexpr Operator kFbgemmInvertPermute =
    def<"fbgemm::invert_permute(Tensor permute) -> Tensor", invert_permutation>();
extern constexpr Operator kFbgemmPackSegments =
    def<"fbgemm::pack_segments(Tensor t_in, Tensor lengths, SymInt max_length) -> Tensor", pack_segments>();
extern constexpr Operator kFbgemmJaggedIndexSelect =
    def<"fbgemm::jagged_index_select(Tensor values, Tensor lengths, Tensor indices, int? "
        "num_dense_output_rows=None) -> Tensor[]",
        jagged_index_select>();
extern constexpr Operator kFbgemmJaggedIndexSelect2dForwardV2 =
    def<"fbgemm::jagged_index_select_2d_forward_v2(Tensor values, Tensor indices, Tensor input_offsets, "
        "Tensor output_offsets, int? num_dense_output_rows=None) -> Tensor",
        select_by_ends>();
extern constexpr Operator kFbgemmPermute1DSparseData =
    def<"fbgemm::permute_1D_sparse_data(Tensor permute, Tensor lengths, Tensor values, Tensor? weights=None, "
        "SymInt? permuted_lengths_sum=None) -> (Tensor, Tensor, Tensor?)",
        permute_sparse_data<1>>();
extern constexpr Operator kFbgemmPermute2DSparseData =
    def<"fbgemm::permute_2D_sparse_data(Tensor permute, Tensor lengths, Tensor values, Tensor? weights=None, "
        "SymInt? permuted_lengths_sum=None) -> (Tensor, Tensor, Tensor?)",
        permute_sparse_data<2>>();

}  // namespace taper
