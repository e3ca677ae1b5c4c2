#include "ops/indexing/jagged.h"

#include "graph/implement.h"
#include "kernels/indexing/runs.h"
#include "kernels/indexing/segments.h"
#include "ops/ops.h"
#include "ops/sizes.h"

namespace taper {
namespace {

Value as_offsets(Value offsets) {
  require_rank(offsets, 1, 1);
  require(offsets.size(0) > 0, "there must be at least one offset");
  if (!is_integer(offsets.dtype())) fail("the offsets {} must be integers", offsets);
  return cast(offsets, DType::kInt64);
}

Value segments_begun_parts(Value offsets, SymInt total) {
  const Value zeros = full({total + 1}, 0, DType::kInt64);
  return slice(cumsum(scatter(zeros, 0, valid_offsets(offsets, total), 1, Combine::kSum), 0), 0, 0, total);
}

Value positions_parts(Value offsets, SymInt total) {
  return iota(total) - take(pad(offsets, 0, 1, 0, 0), 0, segments_begun(offsets, total));
}

template <auto kLabel>
Status label_rows_kernel(Context& /*context*/, Dense offsets, int64_t /*total*/, Dense out) {
  return kLabel(offsets, out);
}

Value sum_segments_parts(Value values, Value offsets) {
  return combine_segments(values, offsets, Combine::kSum, 0);
}

Status sum_segments_kernel(Context& context, Dense values, Dense offsets, Dense out) {
  return kernels::sum_segments(context, values, offsets, out);
}

Value copy_runs_parts(Value rows, Value starts, Value lengths, Value offsets, Value fill, SymInt total) {
  require_rank(starts, 1, 1);
  require_same_shape(starts.shape(), lengths.shape());
  require_same_shape({starts.size(0) + 1}, offsets.shape());
  offsets = valid_offsets(offsets, total);
  const auto for_each_row = [&](Value vector) {
    return take(pad(vector, 0, 1, 1, 0), 0, segments_begun(offsets, total));
  };
  const Value at = positions_in_segments(offsets, total);
  // Padding reads one extra row that holds the fill.
  const Value sources = where(at < for_each_row(lengths), for_each_row(starts) + at + 1, 0);
  return take(concat({broadcast_to(fill, rows.shape().with(0, 1)), rows}, 0), 0, sources);
}

Status copy_runs_kernel(Context& context, Dense rows, Dense starts, Dense lengths, Dense offsets, Dense fill,
                        int64_t /*total*/, Dense out) {
  return kernels::copy_runs(context, rows, starts, lengths, offsets, fill, out);
}

// Unlike FBGEMM, ATen refuses segments that the padded tensor is too short for.
Value whole_padded_to_jagged(Value padded, Values offsets, Maybe<SymInt> total) {
  if (offsets.size() != 1) fail("there must be one level of offsets");
  return checked(padded_to_jagged(padded, offsets, total), segment_lengths(offsets[0]) <= padded.size(1),
                 "a segment is longer than the padded tensor");
}

}  // namespace

extern constexpr Operator kCopyRuns =
    def<"taper::copy_runs(Tensor rows, Tensor starts, Tensor lengths, Tensor offsets, Tensor fill, SymInt "
        "total) -> Tensor",
        copy_runs_parts>();
extern constexpr Kernel kCopyRunsKernel = impl<kCopyRuns, copy_runs_kernel>();

extern constexpr Operator kSegmentsBegun =
    def<"taper::segments_begun(Tensor offsets, SymInt total) -> Tensor", segments_begun_parts>();
extern constexpr Kernel kSegmentsBegunInt64 =
    impl<kSegmentsBegun, label_rows_kernel<kernels::segments_begun>>(DType::kInt64);

extern constexpr Operator kPositionsInSegments =
    def<"taper::positions_in_segments(Tensor offsets, SymInt total) -> Tensor", positions_parts>();
extern constexpr Kernel kPositionsInSegmentsInt64 =
    impl<kPositionsInSegments, label_rows_kernel<kernels::positions_in_segments>>(DType::kInt64);

extern constexpr Operator kSumSegments =
    def<"taper::sum_segments(Tensor values, Tensor offsets) -> Tensor", sum_segments_parts>();
extern constexpr Kernel kSumSegmentsFloat32 = impl<kSumSegments, sum_segments_kernel>(DType::kFloat32);

Value valid_offsets(Value offsets, SymInt total) {
  offsets = as_offsets(offsets);
  const Value previous = pad(offsets, 0, 1, -1, 0);
  return checked(offsets, (previous <= offsets) & (offsets <= total),
                 "the offsets decrease, or run past the values");
}

Value segment_starts(Value offsets) { return slice(offsets, 0, 0, offsets.size(0) - 1); }
Value segment_lengths(Value offsets) {
  return slice(offsets, 0, 1, offsets.size(0) - 1) - segment_starts(offsets);
}

Value offsets_of(Value lengths) {
  require_rank(lengths, 1, 1);
  if (!is_integer(lengths.dtype())) fail("the lengths {} must be integers", lengths);
  const Value offsets = cumsum(pad(cast(lengths, DType::kInt64), 0, 1, 0, 0), 0);
  return checked(offsets, lengths >= 0, "a length or a count is negative");
}

Segments segments_of(Value lengths, Maybe<SymInt> total) {
  const Value offsets = offsets_of(lengths);
  const Value last = select(offsets, 0, -1);
  if (!total) return {offsets, data_dependent_size(last, INT64_MAX)};
  return {checked(offsets, last == *total, "the lengths do not add up to the size given for the result"),
          *total};
}

Value segments_begun(Value offsets, SymInt total) {
  return call(kSegmentsBegun, {as_offsets(offsets), total});
}

Value positions_in_segments(Value offsets, SymInt total) {
  return call(kPositionsInSegments, {as_offsets(offsets), total});
}

Value sum_segments(Value values, Value offsets) {
  require_rank(values, 1, 1);
  return call(kSumSegments, {values, as_offsets(offsets)});
}

// Rows outside every segment go to a spare slot at either end.
Value combine_segments(Value rows, Value offsets, Combine combine, Scalar identity) {
  const SymInt segments = offsets.size(0) - 1;
  const Value slots = along(segments_begun(offsets, rows.size(0)), 0, rows.rank());
  const Value start = full(rows.shape().with(0, segments + 2), identity, rows.dtype());
  return slice(scatter(start, 0, slots, rows, combine), 0, 1, segments);
}

Value copy_runs(Value rows, Value starts, Value lengths, const Segments& into, Scalar fill) {
  require_rank(rows, 1, kMaxRank);
  return call(kCopyRuns, {rows, cast(starts, DType::kInt64), cast(lengths, DType::kInt64),
                          cast(into.offsets, DType::kInt64), scalar(fill, rows.dtype()), into.total});
}

Value pad_segments(Value values, Value offsets, SymInt length, Scalar fill) {
  offsets = valid_offsets(offsets, values.size(0));
  const SymInt segments = offsets.size(0) - 1;
  const Segments slots{iota(segments + 1) * length, segments * length};
  return unflatten(copy_runs(values, segment_starts(offsets), segment_lengths(offsets), slots, fill), 0,
                   {segments, length});
}

Value unpad_segments(Value padded, Value offsets, SymInt total) {
  const SymInt segments = padded.size(0);
  const SymInt length = padded.size(1);
  return copy_runs(flatten(padded, 0, 1), iota(segments) * length, full({segments}, length, DType::kInt64),
                   {offsets, total});
}

// From the innermost level out: each level's padded segments are the next level's rows.
Value jagged_to_padded(Value values, Values offsets, std::span<const SymInt> lengths, Scalar fill) {
  if (offsets.size() != lengths.size()) fail("there must be one length for each level of offsets");
  for (size_t level = offsets.size(); level-- > 0;)
    values = pad_segments(values, offsets[level], lengths[level], fill);
  return values;
}

Value padded_to_jagged(Value padded, Values offsets, Maybe<SymInt> total) {
  if (offsets.empty()) fail("there must be at least one level of offsets");
  if (!total) total = data_dependent_size(select(valid_offsets(offsets.back(), INT64_MAX), 0, -1), INT64_MAX);
  for (size_t level = 0; level < offsets.size(); ++level) {
    const SymInt rows = level + 1 < offsets.size() ? offsets[level + 1].size(0) - 1 : *total;
    padded = unpad_segments(padded, offsets[level], rows);
  }
  return padded;
}

extern constexpr Operator kAtenJaggedToPaddedDenseForward =
    def<"aten::_jagged_to_padded_dense_forward(Tensor values, Tensor[] offsets, SymInt[] max_lengths, float "
        "padding_value=0.0) -> Tensor",
        jagged_to_padded>();
extern constexpr Operator kAtenPaddedDenseToJaggedForward = def<
    "aten::_padded_dense_to_jagged_forward(Tensor dense, Tensor[] offsets, SymInt? total_L=None) -> Tensor",
    whole_padded_to_jagged>();

}  // namespace taper
