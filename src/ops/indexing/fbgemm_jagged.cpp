// FBGEMM's operators on jagged values and their offsets.
#include "ops/indexing/embedding_bag.h"
#include "ops/indexing/jagged.h"
#include "ops/ops.h"
#include "ops/products/matmul.h"

namespace taper {
namespace {

Value matrix_to_dense(Value values, Value offsets, SymInt length) {
  return pad_segments(values, offsets, length, 0);
}

Value vector_to_dense(Value values, Value offsets, SymInt length, SymInt fill) {
  require_rank(values, 1, 1);
  return pad_segments(values, offsets, length, fill);
}

std::array<Arg, 2> dense_to_jagged(Value dense, Values offsets, Maybe<SymInt> total) {
  return {padded_to_jagged(dense, offsets, total), offsets};
}

Value add_as_dense(Value values, Values offsets, Value dense) {
  require_rank(dense, 3, kMaxRank);
  return jagged_to_padded(values, offsets, dense.shape().slice(1, dense.rank() - 1), 0) + dense;
}

// The elements of `dense` that go with those of `values`.
Value jagged_like(Value values, Values offsets, Value dense) {
  const Value rows = padded_to_jagged(dense, offsets, values.size(0));
  require_same_shape(values.shape(), rows.shape());
  return rows;
}

std::array<Arg, 2> add_as_jagged(Value values, Values offsets, Value dense) {
  return {values + jagged_like(values, offsets, dense), offsets};
}

Value sum_of_three(Value values, Values offsets, Value first, Value second) {
  return values + jagged_like(values, offsets, first) + jagged_like(values, offsets, second);
}

std::array<Arg, 2> add_two_as_jagged(Value values, Values offsets, Value first, Value second) {
  return {sum_of_three(values, offsets, first, second), offsets};
}

Value jagged_product(Value values, Values offsets, Value dense) {
  return values * jagged_like(values, offsets, dense);
}

std::array<Arg, 2> multiply_as_jagged(Value values, Values offsets, Value dense) {
  return {jagged_product(values, offsets, dense), offsets};
}

// Down each column of a segment's first `longest` rows. FBGEMM leaves the others unwritten; here they are
// zero.
Value softmax_in_segments(Value values, Value offsets, SymInt longest) {
  require_rank(values, 2, 2);
  const SymInt total = values.size(0);
  offsets = valid_offsets(offsets, total);
  const Value slots = segments_begun(offsets, total);
  const Value counted = unsqueeze(
      (slots > 0) & (slots < offsets.size(0)) & (positions_in_segments(offsets, total) < longest), 1);
  const auto pooled = [&](Value rows, bool maximum, Scalar outside) {
    return take(pad(pool_bags(rows, iota(total), offsets, maximum), 0, 1, 1, outside), 0, slots);
  };
  const Value scores = where(counted, values, -INFINITY);
  const Value powers = exp(where(counted, values - pooled(scores, true, 0), -INFINITY));
  return powers / where(counted, pooled(powers, false, 1), 1);
}

std::array<Value, 2> jagged_softmax(Value values, Value offsets, SymInt longest) {
  return {softmax_in_segments(values, offsets, longest), offsets};
}

// `longest` is only a bound, and may be far too high.
Value padded_matrices(Value values, Value offsets, SymInt longest) {
  require_rank(values, 2, 2);
  return pad_segments(values, offsets, symbolic_min(longest, values.size(0)), 0);
}

Value segments_times_matrices(Value values, Value offsets, Value matrices, SymInt longest) {
  require_rank(matrices, 3, 3);
  require(matrices.size(0) == offsets.size(0) - 1, "{} does not have one matrix for each segment", matrices);
  return unpad_segments(matmul(padded_matrices(values, offsets, longest), matrices), offsets, values.size(0));
}

std::array<Value, 2> jagged_dense_bmm(Value values, Value offsets, Value matrices, SymInt longest) {
  return {segments_times_matrices(values, offsets, matrices, longest), offsets};
}

Value jagged_jagged_bmm(Value left, Value right, Value offsets, SymInt longest) {
  return matmul(transpose(padded_matrices(left, offsets, longest), 1, 2),
                padded_matrices(right, offsets, longest));
}

}  // namespace

extern constexpr Operator kFbgemmJaggedToPaddedDense =
    def<"fbgemm::jagged_to_padded_dense(Tensor values, Tensor[] offsets, SymInt[] max_lengths, float "
        "padding_value=0.0) -> Tensor",
        jagged_to_padded>();
extern constexpr Operator kFbgemmJaggedToPaddedDenseForward =
    def<"fbgemm::jagged_to_padded_dense_forward(Tensor values, Tensor[] offsets, SymInt[] max_lengths, float "
        "padding_value=0.0) -> Tensor",
        jagged_to_padded>();
extern constexpr Operator kFbgemmJagged2dToDense =
    def<"fbgemm::jagged_2d_to_dense(Tensor values, Tensor offsets, SymInt max_sequence_length) -> Tensor",
        matrix_to_dense>();
extern constexpr Operator kFbgemmJagged1dToDense =
    def<"fbgemm::jagged_1d_to_dense(Tensor values, Tensor offsets, SymInt max_sequence_length, int "
        "padding_value) -> Tensor",
        vector_to_dense>();
extern constexpr Operator kFbgemmDenseToJagged = def<
    "fbgemm::dense_to_jagged(Tensor dense, Tensor[] x_offsets, SymInt? total_L=None) -> (Tensor, Tensor[])",
    dense_to_jagged>();
extern constexpr Operator kFbgemmDenseToJaggedForward =
    def<"fbgemm::dense_to_jagged_forward(Tensor dense, Tensor[] x_offsets, SymInt? total_L=None) -> Tensor",
        padded_to_jagged>();
extern constexpr Operator kFbgemmJaggedDenseElementwiseAdd =
    def<"fbgemm::jagged_dense_elementwise_add(Tensor x_values, Tensor[] x_offsets, Tensor y) -> Tensor",
        add_as_dense>();
extern constexpr Operator kFbgemmJaggedDenseElementwiseAddJaggedOutput =
    def<"fbgemm::jagged_dense_elementwise_add_jagged_output(Tensor x_values, Tensor[] x_offsets, Tensor y) "
        "-> (Tensor, Tensor[])",
        add_as_jagged>();
extern constexpr Operator kFbgemmJaggedDenseDenseElementwiseAddJaggedOutput =
    def<"fbgemm::jagged_dense_dense_elementwise_add_jagged_output(Tensor x_values, Tensor[] x_offsets, "
        "Tensor y_0, Tensor y_1) -> (Tensor, Tensor[])",
        add_two_as_jagged>();
extern constexpr Operator kFbgemmJaggedDenseDenseElementwiseAddJaggedOutputForward =
    def<"fbgemm::jagged_dense_dense_elementwise_add_jagged_output_forward(Tensor x_values, Tensor[] "
        "x_offsets, Tensor y_0, Tensor y_1) -> Tensor",
        sum_of_three>();
extern constexpr Operator kFbgemmJaggedDenseElementwiseMul =
    def<"fbgemm::jagged_dense_elementwise_mul(Tensor x_values, Tensor[] x_offsets, Tensor y) -> (Tensor, "
        "Tensor[])",
        multiply_as_jagged>();
extern constexpr Operator kFbgemmJaggedDenseElementwiseMulForward = def<
    "fbgemm::jagged_dense_elementwise_mul_forward(Tensor x_values, Tensor[] x_offsets, Tensor y) -> Tensor",
    jagged_product>();
extern constexpr Operator kFbgemmJaggedSoftmax =
    def<"fbgemm::jagged_softmax(Tensor values, Tensor x_offsets, int max_L) -> (Tensor, Tensor)",
        jagged_softmax>();
extern constexpr Operator kFbgemmJaggedSoftmaxForward =
    def<"fbgemm::jagged_softmax_forward(Tensor values, Tensor x_offsets, int max_L) -> Tensor",
        softmax_in_segments>();
extern constexpr Operator kFbgemmJaggedDenseBmm = def<
    "fbgemm::jagged_dense_bmm(Tensor x_values, Tensor x_offsets, Tensor y, int max_L) -> (Tensor, Tensor)",
    jagged_dense_bmm>();
extern constexpr Operator kFbgemmJaggedDenseBmmForward =
    def<"fbgemm::jagged_dense_bmm_forward(Tensor x_values, Tensor x_offsets, Tensor y, int max_L) -> Tensor",
        segments_times_matrices>();
extern constexpr Operator kFbgemmJaggedJaggedBmm =
    def<"fbgemm::jagged_jagged_bmm(Tensor x_values, Tensor y_values, Tensor x_offsets, int max_L) -> Tensor",
        jagged_jagged_bmm>();
extern constexpr Operator kFbgemmJaggedJaggedBmmForward =
    def<"fbgemm::jagged_jagged_bmm_forward(Tensor x_values, Tensor y_values, Tensor x_offsets, int max_L) -> "
        "Tensor",
        jagged_jagged_bmm>();

// The original's schema is not public, so this has the meaning of jagged_2d_to_dense.
extern constexpr Operator kFbPadSequenceEmbeddings =
    def<"fb::pad_sequence_embeddings(Tensor values, Tensor offsets, SymInt max_sequence_length) -> Tensor",
        matrix_to_dense>();

}  // namespace taper
