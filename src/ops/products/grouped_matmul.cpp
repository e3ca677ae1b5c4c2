// A matrix for each group of rows, as a mixture of experts multiplies them.
#include "ops/indexing/jagged.h"
#include "ops/ops.h"
#include "ops/products/matmul.h"

namespace taper {
namespace {

// Any group may have all the rows.
Value padded_groups(Value rows, Value offsets) { return pad_segments(rows, offsets, rows.size(0), 0); }

Value grouped_dense_parts(Value rows, Value weights, Value offsets) {
  return unpad_segments(matmul(padded_groups(rows, offsets), transpose(weights, 1, 2)), offsets,
                        rows.size(0));
}

}  // namespace

// `weights` is [groups, columns, depth], and the offsets start at zero. Rows after the last group give zeros.
extern constexpr Operator kGroupedDense =
    def<"taper::grouped_dense(Tensor rows, Tensor weights, Tensor offsets) -> Tensor", grouped_dense_parts>();

namespace {

Value offsets_from_ends(Value ends, SymInt total) {
  require_rank(ends, 1, 1);
  return valid_offsets(pad(ends, 0, 1, 0, 0), total);
}

Value rows_times_matrices(Value rows, Value matrices, Value ends) {
  require_rank(rows, 2, 2);
  require_rank(matrices, 3, 3);
  require(ends.numel() == matrices.size(0), "{} does not have one matrix for each group", matrices);
  return call(kGroupedDense, {rows, transpose(matrices, 1, 2), offsets_from_ends(ends, rows.size(0))});
}

// The groups run along the rows of a matrix `a`, the columns of a matrix `b`, or what two matrices share.
Value grouped_mm(Value a, Value b, Maybe<Value> ends, Maybe<Value> bias, Maybe<DType> dtype) {
  require_rank(a, 2, 3);
  require_rank(b, 2, 3);
  if (bias || dtype.value_or(a.dtype()) != a.dtype()) fail("as in PyTorch, there is no bias or other dtype");
  if (ends.has_value() != (a.rank() == 2 || b.rank() == 2)) fail("offsets go with a two-dimensional operand");
  if (!ends) return matmul(a, b);
  if (b.rank() == 3) return rows_times_matrices(a, b, *ends);
  if (a.rank() == 3)
    return transpose(rows_times_matrices(transpose(b, 0, 1), transpose(a, 1, 2), *ends), 0, 1);
  const Value offsets = offsets_from_ends(*ends, b.size(0));
  return matmul(transpose(padded_groups(transpose(a, 0, 1), offsets), 1, 2), padded_groups(b, offsets));
}

}  // namespace

extern constexpr Operator kAtenGroupedMm =
    def<"aten::_grouped_mm(Tensor self, Tensor mat2, Tensor? offs=None, Tensor? bias=None, ScalarType? "
        "out_dtype=None) -> Tensor",
        grouped_mm>();
// What the mixtures of experts in transformers export to, unless they are in bfloat16.
extern constexpr Operator kTransformersGroupedMmFallback =
    def<"transformers::grouped_mm_fallback(Tensor input, Tensor weight, Tensor offs) -> Tensor",
        rows_times_matrices>();

}  // namespace taper
