#include "ops/products/matmul.h"

#include "graph/implement.h"
#include "graph/rules.h"
#include "graph/sharding.h"
#include "kernels/products/gemm.h"
#include "kernels/products/wide_gemm.h"
#include "ops/elementwise/complex.h"
#include "ops/ops.h"

namespace taper {
namespace {

TensorType matmul_type(Value a, Value b) {
  require_same_dtype(a, b);
  require(a.size(-1) == b.size(-2), "{} and {} cannot be multiplied", a, b);
  require_same_shape(a.shape().slice(0, a.rank() - 2), b.shape().slice(0, b.rank() - 2));
  return {a.dtype(), a.shape().with(a.rank() - 1, b.size(-1))};
}

template <auto kProduct>
void matmul_kernel(Context& context, Strided a, Strided b, Dense out) {
  kProduct(context, a, b, out);
}

Value dense_parts(Value x, Value weight) { return call(kMatmul, {x, transpose(weight, 0, 1)}); }

Value matrix_product(Value a, Value b, int64_t rank) {
  require_rank(a, rank, rank);
  require_rank(b, rank, rank);
  return matmul(a, b);
}

Value mm(Value a, Value b) { return matrix_product(a, b, 2); }
Value bmm(Value a, Value b) { return matrix_product(a, b, 3); }

Value summed_bmm(Value a, Value b) { return sum(bmm(a, b), {0}); }

Value mv(Value matrix, Value vector) {
  require_rank(matrix, 2, 2);
  require_rank(vector, 1, 1);
  return matmul(matrix, vector);
}

Value dot(Value a, Value b) {
  require_rank(a, 1, 1);
  binary_type(a, b);
  return sum(a * b, {0});
}

Value vdot(Value a, Value b) { return dot(conjugate(a), b); }

Value outer(Value a, Value b) {
  require_rank(a, 1, 1);
  require_rank(b, 1, 1);
  return unsqueeze(a, 1) * b;
}

Value byte_dense_parts(Value x, Value weight) {
  return call(kMatmul, {cast(x, DType::kInt32), transpose(cast(weight, DType::kInt32), 0, 1)});
}

Value widening_mm(Value a, Value b) {
  const bool packs = (a.dtype() == DType::kInt8 || a.dtype() == DType::kUInt8) && b.dtype() == DType::kInt8 &&
                     a.rank() == 2 && b.rank() == 2 && b.numel().is_constant() && !b.numel().is(0);
  return packs ? call(kByteDense, {a, transpose(b, 0, 1)})
               : mm(cast(a, DType::kInt32), cast(b, DType::kInt32));
}

// With a beta of zero, a NaN in `base` is ignored.
template <auto kProduct>
Value add_product(Value base, Value a, Value b, Scalar beta, Scalar alpha) {
  const auto times = [](Value x, Scalar factor) { return factor.is(1) ? x : x * scalar(factor, x.dtype()); };
  const Value product = times(kProduct(a, b), alpha);
  return beta.is(0) ? product : product + broadcast_to(times(base, beta), product.shape());
}

shard::Split matmul_split(const shard::Cut& cut) {
  const int64_t rows = cut.ports[0].rank() - 2;
  const int64_t columns = rows + 1;
  if (cut.dim < rows) return shard::all_alike(cut);
  if (cut.dim == rows && cut.port != 1) return {cut.through(0, rows), {}, cut.through(2, rows)};
  if (cut.dim == columns && cut.port != 0) return {{}, cut.through(1, columns), cut.through(2, columns)};
  return {cut.through(0, columns), cut.through(1, rows), shard::Placement::partial()};
}

}  // namespace

SymInt matmul_flops(const Node& node) { return 2 * node.result().numel() * node.operand(0).size(-1); }

extern constexpr Operator kMatmul = def<"taper::matmul(Tensor a, Tensor b) -> Tensor", matmul_type>();
extern constexpr Kernel kMatmulFloat32 =
    with_scratch(impl<kMatmul, matmul_kernel<kernels::batched_gemm>>(DType::kFloat32));
extern constexpr Kernel kMatmulFloat64 =
    impl<kMatmul, matmul_kernel<kernels::wide_gemm<double>>>(DType::kFloat64);
extern constexpr Kernel kMatmulInt64 =
    impl<kMatmul, matmul_kernel<kernels::wide_gemm<int64_t>>>(DType::kInt64);
// Rotary embeddings multiply positions by frequencies so.
extern constexpr Rewrite kOuterProduct = rewrite(
    Entry::Kind::kSpecialPath, kMatmul,
    [](const Node& node) {
      return node.operand(0).size(-1).is(1) ? Arg(node.operand(0) * node.operand(1)) : Arg();
    },
    -1);
extern constexpr ShardingRule kMatmulSharding = sharding(kMatmul, matmul_split);
extern constexpr Cost kMatmulCost = cost(kMatmul, matmul_flops);

// A product whose second operand is worth packing.
extern constexpr Operator kDense = def<"taper::dense(Tensor x, Tensor weight) -> Tensor", dense_parts>();

// The same with bytes and int8 weights, and a result of int32.
extern constexpr Operator kByteDense =
    def<"taper::byte_dense(Tensor x, Tensor weight) -> Tensor", byte_dense_parts>();

Value matmul(Value a, Value b) {
  require_rank(a, 1, kMaxRank);
  require_rank(b, 1, kMaxRank);
  if (b.rank() == 1) return drop_dim(matmul(a, unsqueeze(b, 1)), -1);
  if (a.rank() == 1) return drop_dim(matmul(unsqueeze(a, 0), b), -2);
  if (b.rank() == 2 && b.numel().is_constant()) return linear(a, transpose(b, 0, 1), {});
  const Shape batch = broadcast_shapes(a.shape().slice(0, a.rank() - 2), b.shape().slice(0, b.rank() - 2));
  const auto batched = [&](Value x) {
    Shape shape = batch;
    shape.append(x.shape().slice(x.rank() - 2));
    return broadcast_to(x, shape);
  };
  return call(kMatmul, {batched(a), batched(b)});
}

Value linear(Value x, Value weight, Maybe<Value> bias) {
  require_rank(weight, 1, 2);
  Value y;
  if (weight.rank() == 2 && weight.numel().is_constant()) {
    require(x.size(-1) == weight.size(1), "{} does not fit a weight of {}", x, weight);
    y = call(kDense, {as_matrix(x), weight});
    y = reshape(y, x.shape().with(x.rank() - 1, weight.size(0)));
  } else {
    y = matmul(x, transpose(weight, 0, -1));
  }
  return bias ? y + broadcast_to(cast(*bias, y.dtype()), y.shape()) : y;
}

extern constexpr Operator kAtenMatmul = def<"aten::matmul(Tensor self, Tensor other) -> Tensor", matmul>();
extern constexpr Operator kAtenLinear =
    def<"aten::linear(Tensor input, Tensor weight, Tensor? bias=None) -> Tensor", linear>();
extern constexpr Operator kAtenMm = def<"aten::mm(Tensor self, Tensor mat2) -> Tensor", mm>();
extern constexpr Operator kAtenBmm = def<"aten::bmm(Tensor self, Tensor mat2) -> Tensor", bmm>();
extern constexpr Operator kAtenAddmm =
    def<"aten::addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
        add_product<mm>>();
extern constexpr Operator kAtenBaddbmm = def<
    "aten::baddbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
    add_product<bmm>>();
extern constexpr Operator kAtenAddbmm =
    def<"aten::addbmm(Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
        add_product<summed_bmm>>();
extern constexpr Operator kAtenAddmv =
    def<"aten::addmv(Tensor self, Tensor mat, Tensor vec, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
        add_product<mv>>();
extern constexpr Operator kAtenAddr =
    def<"aten::addr(Tensor self, Tensor vec1, Tensor vec2, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
        add_product<outer>>();
extern constexpr Operator kAtenMv = def<"aten::mv(Tensor self, Tensor vec) -> Tensor", mv>();
extern constexpr Operator kAtenDot = def<"aten::dot(Tensor self, Tensor tensor) -> Tensor", dot>();
extern constexpr Operator kAtenVdot = def<"aten::vdot(Tensor self, Tensor other) -> Tensor", vdot>();
extern constexpr Operator kAtenOuter = def<"aten::outer(Tensor self, Tensor vec2) -> Tensor", outer>();
extern constexpr Operator kAtenGer = def<"aten::ger(Tensor self, Tensor vec2) -> Tensor", outer>();
extern constexpr Operator kAtenIntMm =
    def<"aten::_int_mm(Tensor self, Tensor mat2) -> Tensor", widening_mm>();

}  // namespace taper
