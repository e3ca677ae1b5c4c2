#include "ops/linalg/linalg.h"

#include "graph/implement.h"
#include "graph/sharding.h"
#include "kernels/linalg/linalg.h"
#include "ops/ops.h"
#include "ops/products/matmul.h"

namespace taper {
namespace {

// One vector for each matrix, as long as its diagonal.
TensorType diagonals_type(Value a, DType dtype) {
  TensorType type{dtype, batch_shape(a)};
  type.shape.push_back(min(a.size(-2), a.size(-1)));
  return type;
}

std::array<TensorType, 2> lu_types(Value a, bool /*pivot*/) {
  return {a.type(), diagonals_type(a, DType::kInt64)};
}
std::array<TensorType, 2> cholesky_types(Value a) { return {a.type(), {DType::kInt64, batch_shape(a)}}; }
std::array<TensorType, 2> qr_types(Value a) { return {a.type(), diagonals_type(a, a.dtype())}; }
std::array<TensorType, 2> eigen_types(Value a) { return {diagonals_type(a, a.dtype()), a.type()}; }

std::array<TensorType, 2> general_eigen_types(Value a) {
  std::array types = eigen_types(a);
  for (TensorType& type : types) type.shape.push_back(2);
  return types;
}

std::array<TensorType, 3> svd_types(Value a) {
  return {TensorType{a.dtype(), a.shape().with(a.rank() - 1, a.size(-2))}, diagonals_type(a, a.dtype()),
          a.type()};
}

TensorType pivot_order_type(Value pivots, SymInt rows) {
  require(pivots.size(-1) <= rows, "{} holds too many pivots for {} rows", pivots, rows);
  return {DType::kInt64, pivots.shape().with(pivots.rank() - 1, rows)};
}

TensorType solution_type(Value a, Value b, bool /*upper*/, bool /*unit*/) {
  require(a.size(-1) == b.size(-2), "{} does not fit the right-hand side {}", a, b);
  return b.type();
}

void lu_kernel(Context& context, Dense a, bool pivot, Dense packed, Dense pivots) {
  kernels::factor_lu(context, a, pivot, packed, pivots);
}

Status pivot_order_kernel(Context& /*context*/, Dense pivots, int64_t /*rows*/, Dense order) {
  return kernels::apply_pivots(pivots, order);
}

void triangle_kernel(Context& context, Dense a, Dense b, bool upper, bool unit, Dense x) {
  kernels::solve_triangle(context, a, b, upper, unit, x);
}

template <auto kFunction, class... Results>
auto matrices_kernel(Context& context, Dense a, Results... results) {
  return kFunction(context, a, results...);
}

// Column less row.
Value diagonal_offsets(SymInt rows, SymInt columns) { return iota(columns) - unsqueeze(iota(rows), 1); }

}  // namespace

extern constexpr Operator kLu = def<"taper::lu(Tensor a, bool pivot) -> (Tensor, Tensor)", lu_types>();
extern constexpr Kernel kLuFloat64 = impl<kLu, lu_kernel>(DType::kFloat64);
extern constexpr ShardingRule kLuSharding = sharding(kLu, shard::by_batch<2>);

extern constexpr Operator kPivotOrder =
    def<"taper::pivot_order(Tensor pivots, SymInt rows) -> Tensor", pivot_order_type>();
extern constexpr Kernel kPivotOrderInt64 = impl<kPivotOrder, pivot_order_kernel>(DType::kInt64);
extern constexpr ShardingRule kPivotOrderSharding = sharding(kPivotOrder, shard::by_batch<1>);

extern constexpr Operator kCholesky = def<"taper::cholesky(Tensor a) -> (Tensor, Tensor)", cholesky_types>();
extern constexpr Kernel kCholeskyFloat64 =
    impl<kCholesky, matrices_kernel<kernels::factor_cholesky, Dense, Dense>>(DType::kFloat64);
extern constexpr ShardingRule kCholeskySharding = sharding(kCholesky, shard::by_batch<2>);

extern constexpr Operator kQr = def<"taper::qr(Tensor a) -> (Tensor, Tensor)", qr_types>();
extern constexpr Kernel kQrFloat64 =
    with_scratch(impl<kQr, matrices_kernel<kernels::factor_qr, Dense, Dense>>(DType::kFloat64));
extern constexpr ShardingRule kQrSharding = sharding(kQr, shard::by_batch<2>);

extern constexpr Operator kSolveTriangle =
    def<"taper::solve_triangle(Tensor a, Tensor b, bool upper, bool unit) -> Tensor", solution_type>();
extern constexpr Kernel kSolveTriangleFloat64 = impl<kSolveTriangle, triangle_kernel>(DType::kFloat64);
extern constexpr ShardingRule kSolveTriangleSharding = sharding(kSolveTriangle, shard::by_batch<2>);

// The vectors are rows.
extern constexpr Operator kSymmetricEigen =
    def<"taper::symmetric_eigen(Tensor a) -> (Tensor, Tensor)", eigen_types>();
extern constexpr Kernel kSymmetricEigenFloat64 = with_scratch(
    impl<kSymmetricEigen, matrices_kernel<kernels::symmetric_eigen, Dense, Dense>>(DType::kFloat64));
extern constexpr ShardingRule kSymmetricEigenSharding = sharding(kSymmetricEigen, shard::by_batch<2>);

// Likewise, and both results are complex numbers as pairs.
extern constexpr Operator kGeneralEigen =
    def<"taper::general_eigen(Tensor a) -> (Tensor, Tensor)", general_eigen_types>();
extern constexpr Kernel kGeneralEigenFloat64 =
    with_scratch(impl<kGeneralEigen, matrices_kernel<kernels::general_eigen, Dense, Dense>>(DType::kFloat64));
extern constexpr ShardingRule kGeneralEigenSharding = sharding(kGeneralEigen, shard::by_batch<2>);

// For no more rows than columns. The vectors of both sides are rows.
extern constexpr Operator kSvd = def<"taper::svd(Tensor a) -> (Tensor, Tensor, Tensor)", svd_types>();
extern constexpr Kernel kSvdFloat64 =
    impl<kSvd, matrices_kernel<kernels::singular_values, Dense, Dense, Dense>>(DType::kFloat64);
extern constexpr ShardingRule kSvdSharding = sharding(kSvd, shard::by_batch<2>);

extern constexpr Operator kMatrixExp = def<"taper::matrix_exp(Tensor a) -> Tensor", unary_type>();
extern constexpr Kernel kMatrixExpFloat64 =
    with_scratch(impl<kMatrixExp, matrices_kernel<kernels::matrix_exp, Dense>>(DType::kFloat64));
extern constexpr ShardingRule kMatrixExpSharding = sharding(kMatrixExp, shard::by_batch<2>);

Value wide_matrices(Value x) {
  require_float(x);
  if (is_complex(x.dtype())) fail("taper factorises only real matrices, not {}", x);
  require_rank(x, 2, kMaxRank);
  return cast(x, DType::kFloat64);
}

Value wide_squares(Value x) {
  const Value wide = wide_matrices(x);
  require(x.size(-2) == x.size(-1), "{} must hold square matrices", x);
  return wide;
}

Shape batch_shape(Value matrices) { return matrices.shape().slice(0, matrices.rank() - 2); }

Shape matrices_shape(const Shape& batch, SymInt rows, SymInt columns) {
  Shape shape = batch;
  shape.append(Shape{rows, columns});
  return shape;
}

Value in_batch(Value matrices, const Shape& batch) {
  return broadcast_to(matrices, matrices_shape(batch, matrices.size(-2), matrices.size(-1)));
}

Value transposed(Value matrices) { return transpose(matrices, -2, -1); }

Value identity_matrix(SymInt rows, SymInt columns, DType dtype) {
  return cast(diagonal_offsets(rows, columns) == 0, dtype);
}

Value leading_diagonal(Value matrices) {
  const SymInt length = min(matrices.size(-2), matrices.size(-1));
  return main_diagonal(slice(slice(matrices, -2, 0, length), -1, 0, length));
}

Value upper_factor(Value packed, SymInt count) {
  return where(diagonal_offsets(count, packed.size(-1)) >= 0, slice(packed, -2, 0, count), 0);
}

Value unit_lower_factor(Value packed, SymInt count) {
  const SymInt rows = packed.size(-2);
  return where(diagonal_offsets(rows, count) < 0, slice(packed, -1, 0, count),
               identity_matrix(rows, count, packed.dtype()));
}

LuFactors factor_lu(Value a, bool pivot) {
  const auto [packed, pivots] = results_of<2>(kLu, {a, pivot});
  return {packed, pivots};
}

Value pivot_order(Value pivots, SymInt rows) { return call(kPivotOrder, {pivots, rows}); }
std::array<Value, 2> factor_cholesky(Value a) { return results_of<2>(kCholesky, {a}); }
std::array<Value, 2> factor_qr(Value a) { return results_of<2>(kQr, {a}); }

Value solve_triangle(Value a, Value b, bool upper, bool unit) {
  const Shape batch = broadcast_shapes(batch_shape(a), batch_shape(b));
  return call(kSolveTriangle, {in_batch(a, batch), in_batch(b, batch), upper, unit});
}

Value solve_lu(const LuFactors& a, Value b, bool transpose_a) {
  require(a.packed.size(-1) == b.size(-2), "{} does not fit the right-hand side {}", a.packed, b);
  b = in_batch(b, broadcast_shapes(batch_shape(a.packed), batch_shape(b)));
  const Value order = broadcast_to(unsqueeze(pivot_order(a.pivots, b.size(-2)), -1), b.shape());
  if (!transpose_a)
    return solve_triangle(a.packed, solve_triangle(a.packed, gather(b, -2, order), false, true), true);
  const Value packed = transposed(a.packed);
  return scatter(full_like(b, 0), -2, order,
                 solve_triangle(packed, solve_triangle(packed, b, false), true, true));
}

std::array<Value, 2> symmetric_eigen(Value a) {
  const auto [values, vectors] = results_of<2>(kSymmetricEigen, {a});
  return {values, transposed(vectors)};
}

std::array<Value, 3> thin_svd(Value a) {
  const bool tall = static_cast<bool>(a.size(-2) > a.size(-1));
  const auto [narrow, values, wide] = results_of<3>(kSvd, {tall ? transposed(a) : a});
  return {transposed(tall ? wide : narrow), values, tall ? narrow : wide};
}

// Each reflection takes a multiple of its vector off what the earlier ones left: a triangular system.
Value reflect(Value reflections, Value scales, Value x, bool transpose_product) {
  const Value vectors = unit_lower_factor(reflections, scales.size(-1));
  const Value scaled = unsqueeze(scales, -1) * transposed(vectors);
  return x - matmul(vectors,
                    solve_triangle(matmul(scaled, vectors), matmul(scaled, x), !transpose_product, true));
}

}  // namespace taper
