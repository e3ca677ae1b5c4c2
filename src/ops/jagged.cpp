#include "ops/jagged.h"

#include "ops/ops.h"
#include "ops/sizes.h"

namespace taper {
namespace {

// From the innermost level out: each level's padded segments are the next level's rows.
Value jagged_to_padded(Value values, Values offsets, std::span<const SymInt> lengths, Scalar fill) {
  if (offsets.size() != lengths.size()) fail("there must be one length for each level of offsets");
  for (size_t level = offsets.size(); level-- > 0;)
    values = pad_segments(values, offsets[level], lengths[level], fill);
  return values;
}

}  // namespace

Value valid_offsets(Value offsets, SymInt total) {
  require_rank(offsets, 1, 1);
  require(offsets.size(0) > 0, "there must be at least one offset");
  offsets = cast(offsets, DType::kInt64);
  const Value previous = pad(offsets, 0, 1, -1, 0);
  return checked(offsets, (previous <= offsets) & (offsets <= total),
                 "the offsets decrease, or run past the values");
}

Value segment_lengths(Value offsets) {
  const SymInt segments = offsets.size(0) - 1;
  return slice(offsets, 0, 1, segments) - slice(offsets, 0, 0, segments);
}

Value segments_begun(Value offsets, SymInt total) {
  const Value starts = scatter(full({total + 1}, 0, DType::kInt64), 0, offsets, 1, Combine::kSum);
  return slice(cumsum(starts, 0), 0, 0, total);
}

Value pad_segments(Value values, Value offsets, SymInt length, Scalar fill) {
  const SymInt total = values.size(0);
  offsets = valid_offsets(offsets, total);
  const Value rows = unsqueeze(slice(offsets, 0, 0, offsets.size(0) - 1), 1) + iota(length);
  const Value ends = unsqueeze(slice(offsets, 0, 1, offsets.size(0) - 1), 1);
  // Padding reads one extra row that holds the fill.
  return take(pad(values, 0, 0, 1, fill), 0, where(rows < ends, rows, total));
}

extern constexpr Operator kAtenJaggedToPaddedDense =
    def<"aten::_jagged_to_padded_dense_forward(Tensor values, Tensor[] offsets, SymInt[] max_lengths, float "
        "padding_value=0.0) -> Tensor",
        jagged_to_padded>();

}  // namespace taper
