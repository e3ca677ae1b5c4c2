// What follows from the LU and Cholesky factorisations: solutions, inverses and determinants.
#include "ops/linalg/solvers.h"

#include <cmath>

#include "ops/linalg/linalg.h"
#include "ops/ops.h"
#include "ops/products/matmul.h"
#include "ops/sizes.h"

namespace taper {
namespace {

constexpr std::string_view kSingular = "the matrix is singular";

Value first_zero_pivot(Value packed) { return first_failure(leading_diagonal(packed) == 0); }

Value checked_if(bool check, Value x, Value info, std::string_view message) {
  return check ? checked(x, info == 0, message) : x;
}

void check_info(Value info, std::string_view name, bool /*is_matrix*/) {
  require(item(any(info, {})) == 0, "{} failed: the matrix is singular or not positive-definite", name);
}

Value aten_pivots(const LuFactors& lu) { return cast(lu.pivots + 1, DType::kInt32); }

Value own_pivots(Value packed, Value pivots) {
  if (pivots.dtype() != DType::kInt32) fail("the pivots must be int32, not {}", pivots.dtype());
  require_same_shape(leading_diagonal(packed).shape(), pivots.shape());
  return cast(pivots, DType::kInt64) - 1;
}

std::array<Value, 3> lu_factor_ex(Value a, bool pivot, bool check_errors) {
  const LuFactors lu = factor_lu(wide_matrices(a), pivot);
  const Value info = first_zero_pivot(lu.packed);
  return {checked_if(check_errors, cast(lu.packed, a.dtype()), info, kSingular), aten_pivots(lu), info};
}

// Despite its name, this ignores `check_errors` in PyTorch.
std::array<Value, 3> lu_with_info(Value a, bool pivot, bool /*check_errors*/) {
  return lu_factor_ex(a, pivot, false);
}

std::array<Value, 2> lu_factor(Value a, bool pivot) {
  const auto [packed, pivots, info] = lu_factor_ex(a, pivot, true);
  return {packed, pivots};
}

std::array<Value, 3> lu_unpack(Value packed, Value pivots, bool unpack_data, bool unpack_pivots) {
  require_rank(packed, 2, kMaxRank);
  const SymInt rows = packed.size(-2);
  const SymInt steps = min(rows, packed.size(-1));
  const Value nothing = full({0}, 0, packed.dtype());
  std::array results = {nothing, nothing, nothing};
  if (unpack_pivots) {
    const Value order = pivot_order(own_pivots(packed, pivots), rows);
    results[0] = cast(unsqueeze(order, -2) == unsqueeze(iota(rows), 1), packed.dtype());
  }
  if (unpack_data) {
    results[1] = unit_lower_factor(packed, steps);
    results[2] = upper_factor(packed, steps);
  }
  return results;
}

std::array<Value, 3> lu(Value a, bool pivot) {
  const auto [packed, pivots, info] = lu_factor_ex(a, pivot, false);
  return lu_unpack(packed, pivots, true, pivot);
}

// Solves a x = b, or without `left`, x a = b.
Value solve_on_side(const LuFactors& a, Value b, bool left, bool adjoint) {
  const Value wide = wide_matrices(b);
  return cast(left ? solve_lu(a, wide, adjoint) : transposed(solve_lu(a, transposed(wide), !adjoint)),
              b.dtype());
}

Value lu_solve(Value packed, Value pivots, Value b, bool left, bool adjoint) {
  require_same_dtype(packed, b);
  return solve_on_side({wide_squares(packed), own_pivots(packed, pivots)}, b, left, adjoint);
}

Value legacy_lu_solve(Value b, Value packed, Value pivots) {
  return lu_solve(packed, pivots, b, true, false);
}

// Whether PyTorch reads the right-hand side `b` as one vector for each matrix.
bool holds_vectors(Value matrices, Value b) {
  bool alike = b.rank() == matrices.rank() - 1;
  for (int64_t dim = 0; alike && dim < b.rank(); ++dim)
    alike = decided_true(b.size(dim) == matrices.size(dim));
  return alike || b.rank() == 1;
}

std::array<Value, 4> solve_with_factors(Value a, Value b, bool left, bool check_errors) {
  require_same_dtype(a, b);
  const LuFactors lu = factor_lu(wide_squares(a));
  const Value x = holds_vectors(a, b) ? drop_dim(solve_on_side(lu, unsqueeze(b, -1), left, false), -1)
                                      : solve_on_side(lu, b, left, false);
  const Value info = first_zero_pivot(lu.packed);
  return {checked_if(check_errors, x, info, kSingular), cast(lu.packed, a.dtype()), aten_pivots(lu), info};
}

std::array<Value, 2> solve_ex(Value a, Value b, bool left, bool check_errors) {
  const std::array results = solve_with_factors(a, b, left, check_errors);
  return {results[0], results[3]};
}

Value solve(Value a, Value b, bool left) { return solve_ex(a, b, left, true)[0]; }

Value solve_triangular(Value a, Value b, bool upper, bool left, bool unit) {
  require_same_dtype(a, b);
  if (!left) return transposed(solve_triangular(transposed(a), transposed(b), !upper, true, unit));
  return cast(solve_triangle(wide_squares(a), wide_matrices(b), upper, unit), b.dtype());
}

std::array<Value, 2> legacy_triangular_solve(Value b, Value a, bool upper, bool transpose_a, bool unit) {
  const Value x = solve_triangular(transpose_a ? transposed(a) : a, b, upper != transpose_a, true, unit);
  return {x, broadcast_to(a, matrices_shape(batch_shape(x), a.size(-2), a.size(-1)))};
}

Value tensor_inverse(Value a, int64_t split) {
  if (split <= 0 || split > a.rank()) fail("ind must lie between 1 and the rank of {}", a);
  Shape shape = a.shape().slice(split);
  const Value matrix = reshape(a, {product(a.shape().slice(0, split)), product(shape)});
  shape.append(a.shape().slice(0, split));
  return reshape(inverse(matrix), shape);
}

Value tensor_solve(Value a, Value b, const Maybe<Ints>& moved) {
  require_rank(b, 0, a.rank());
  if (moved) {
    Ints order = dims_outside(*moved, a.rank());
    order.append(*moved);
    a = permute(a, order);
  }
  const Shape shape = a.shape().slice(b.rank());
  return reshape(solve(reshape(a, {b.numel(), product(shape)}), flatten(b), true), shape);
}

Value permutation_sign(const LuFactors& lu) {
  return prod(cast(where(lu.pivots == iota(lu.pivots.size(-1)), 1, -1), DType::kFloat64), {-1});
}

std::array<Value, 3> det_with_factors(Value a) {
  const LuFactors lu = factor_lu(wide_squares(a));
  const Value det = permutation_sign(lu) * prod(main_diagonal(lu.packed), {-1});
  return {cast(det, a.dtype()), cast(lu.packed, a.dtype()), aten_pivots(lu)};
}

std::array<Value, 4> slogdet_with_factors(Value a) {
  const LuFactors lu = factor_lu(wide_squares(a));
  const Value diagonal = main_diagonal(lu.packed);
  const Value signs = cast(diagonal > 0, DType::kFloat64) - cast(diagonal < 0, DType::kFloat64);
  return {cast(permutation_sign(lu) * prod(signs, {-1}), a.dtype()),
          cast(sum(log(abs(diagonal)), {-1}), a.dtype()), cast(lu.packed, a.dtype()), aten_pivots(lu)};
}

Value det(Value a) { return det_with_factors(a)[0]; }

std::array<Value, 2> slogdet(Value a) {
  const std::array results = slogdet_with_factors(a);
  return {results[0], results[1]};
}

Value logdet(Value a) {
  const auto [sign, magnitude] = slogdet(a);
  return where(sign < 0, NAN, magnitude);
}

Value transposed_if(bool wanted, Value matrices) { return wanted ? transposed(matrices) : matrices; }

std::array<Value, 2> cholesky_ex(Value a, bool upper, bool check_errors) {
  const auto [lower, info] = factor_cholesky(transposed_if(upper, wide_squares(a)));
  const Value factor = cast(transposed_if(upper, lower), a.dtype());
  return {checked_if(check_errors, factor, info, "the matrix is not positive-definite"),
          cast(info, DType::kInt32)};
}

Value cholesky(Value a, bool upper) { return cholesky_ex(a, upper, true)[0]; }

Value cholesky_solve(Value b, Value factor, bool upper) {
  require_same_dtype(b, factor);
  const Value lower = transposed_if(upper, wide_squares(factor));
  return cast(solve_triangle(transposed(lower), solve_triangle(lower, wide_matrices(b), false), true),
              b.dtype());
}

Value cholesky_inverse(Value factor, bool upper) {
  const Value identity = identity_matrix(factor.size(-1), factor.size(-1), factor.dtype());
  const Value result = cholesky_solve(identity, factor, upper);
  return checked(result, main_diagonal(factor) != 0, kSingular);
}

Value matrix_power(Value a, int64_t n) {
  require_rank(a, 2, kMaxRank);
  require(a.size(-2) == a.size(-1), "{} must hold square matrices", a);
  if (n == 0) return broadcast_to(identity_matrix(a.size(-1), a.size(-1), a.dtype()), a.shape());
  Value result;
  for (Value square = n < 0 ? inverse(a) : a; n != 0; n /= 2, square = matmul(square, square)) {
    if (n % 2 != 0) result = result.defined() ? matmul(result, square) : square;
  }
  return result;
}

}  // namespace

Value first_failure(Value failed) {
  const Value passed = sum(cast(cumsum(cast(failed, DType::kInt64), -1) == 0, DType::kInt64), {-1});
  return cast(where(passed == failed.size(-1), 0, passed + 1), DType::kInt32);
}

std::array<Value, 2> inverse_with_info(Value a, bool check_errors) {
  return solve_ex(a, broadcast_to(identity_matrix(a.size(-2), a.size(-1), a.dtype()), a.shape()), true,
                  check_errors);
}

Value inverse(Value a) { return inverse_with_info(a, true)[0]; }

extern constexpr Operator kAtenLinalgCheckErrors =
    def<"aten::_linalg_check_errors(Tensor info, str api_name, *, bool is_matrix) -> ()", check_info>();
extern constexpr Operator kAtenLinalgLuFactorEx =
    def<"aten::linalg_lu_factor_ex(Tensor A, *, bool pivot=True, bool check_errors=False) -> (Tensor LU, "
        "Tensor pivots, Tensor info)",
        lu_factor_ex>();
extern constexpr Operator kAtenLuWithInfo =
    def<"aten::_lu_with_info(Tensor self, bool pivot=True, bool check_errors=True) -> (Tensor LU, Tensor "
        "pivots, Tensor info)",
        lu_with_info>();
extern constexpr Operator kAtenLinalgLuFactor =
    def<"aten::linalg_lu_factor(Tensor A, *, bool pivot=True) -> (Tensor LU, Tensor pivots)", lu_factor>();
extern constexpr Operator kAtenLuUnpack =
    def<"aten::lu_unpack(Tensor LU_data, Tensor LU_pivots, bool unpack_data=True, bool unpack_pivots=True) "
        "-> (Tensor P, Tensor L, Tensor U)",
        lu_unpack>();
extern constexpr Operator kAtenLinalgLu =
    def<"aten::linalg_lu(Tensor A, *, bool pivot=True) -> (Tensor P, Tensor L, Tensor U)", lu>();
extern constexpr Operator kAtenLinalgLuSolve =
    def<"aten::linalg_lu_solve(Tensor LU, Tensor pivots, Tensor B, *, bool left=True, bool adjoint=False) -> "
        "Tensor",
        lu_solve>();
extern constexpr Operator kAtenLuSolve =
    def<"aten::lu_solve(Tensor self, Tensor LU_data, Tensor LU_pivots) -> Tensor", legacy_lu_solve>();
extern constexpr Operator kAtenLinalgSolveExCore =
    def<"aten::_linalg_solve_ex(Tensor A, Tensor B, *, bool left=True, bool check_errors=False) -> (Tensor "
        "result, Tensor LU, Tensor pivots, Tensor info)",
        solve_with_factors>();
extern constexpr Operator kAtenLinalgSolveEx =
    def<"aten::linalg_solve_ex(Tensor A, Tensor B, *, bool left=True, bool check_errors=False) -> (Tensor "
        "result, Tensor info)",
        solve_ex>();
extern constexpr Operator kAtenLinalgSolve =
    def<"aten::linalg_solve(Tensor A, Tensor B, *, bool left=True) -> Tensor", solve>();
extern constexpr Operator kAtenLinalgSolveTriangular =
    def<"aten::linalg_solve_triangular(Tensor self, Tensor B, *, bool upper, bool left=True, bool "
        "unitriangular=False) -> Tensor",
        solve_triangular>();
extern constexpr Operator kAtenTriangularSolve =
    def<"aten::triangular_solve(Tensor self, Tensor A, bool upper=True, bool transpose=False, bool "
        "unitriangular=False) -> (Tensor solution, Tensor cloned_coefficient)",
        legacy_triangular_solve>();
extern constexpr Operator kAtenLinalgInvEx =
    def<"aten::linalg_inv_ex(Tensor A, *, bool check_errors=False) -> (Tensor inverse, Tensor info)",
        inverse_with_info>();
extern constexpr Operator kAtenLinalgInv = def<"aten::linalg_inv(Tensor A) -> Tensor", inverse>();
extern constexpr Operator kAtenInverse = def<"aten::inverse(Tensor self) -> Tensor", inverse>();
extern constexpr Operator kAtenLinalgTensorinv =
    def<"aten::linalg_tensorinv(Tensor self, int ind=2) -> Tensor", tensor_inverse>();
extern constexpr Operator kAtenLinalgTensorsolve =
    def<"aten::linalg_tensorsolve(Tensor self, Tensor other, int[]? dims=None) -> Tensor", tensor_solve>();
extern constexpr Operator kAtenLinalgDetCore =
    def<"aten::_linalg_det(Tensor A) -> (Tensor result, Tensor LU, Tensor pivots)", det_with_factors>();
extern constexpr Operator kAtenLinalgDet = def<"aten::linalg_det(Tensor A) -> Tensor", det>();
extern constexpr Operator kAtenDet = def<"aten::det(Tensor self) -> Tensor", det>();
extern constexpr Operator kAtenLinalgSlogdetCore =
    def<"aten::_linalg_slogdet(Tensor A) -> (Tensor sign, Tensor logabsdet, Tensor LU, Tensor pivots)",
        slogdet_with_factors>();
extern constexpr Operator kAtenLinalgSlogdet =
    def<"aten::linalg_slogdet(Tensor A) -> (Tensor sign, Tensor logabsdet)", slogdet>();
extern constexpr Operator kAtenSlogdet =
    def<"aten::slogdet(Tensor self) -> (Tensor sign, Tensor logabsdet)", slogdet>();
extern constexpr Operator kAtenLogdet = def<"aten::logdet(Tensor self) -> Tensor", logdet>();
extern constexpr Operator kAtenLinalgCholeskyEx =
    def<"aten::linalg_cholesky_ex(Tensor self, *, bool upper=False, bool check_errors=False) -> (Tensor L, "
        "Tensor info)",
        cholesky_ex>();
extern constexpr Operator kAtenLinalgCholesky =
    def<"aten::linalg_cholesky(Tensor self, *, bool upper=False) -> Tensor", cholesky>();
extern constexpr Operator kAtenCholesky =
    def<"aten::cholesky(Tensor self, bool upper=False) -> Tensor", cholesky>();
extern constexpr Operator kAtenCholeskySolve =
    def<"aten::cholesky_solve(Tensor self, Tensor input2, bool upper=False) -> Tensor", cholesky_solve>();
extern constexpr Operator kAtenCholeskyInverse =
    def<"aten::cholesky_inverse(Tensor self, bool upper=False) -> Tensor", cholesky_inverse>();
extern constexpr Operator kAtenLinalgMatrixPower =
    def<"aten::linalg_matrix_power(Tensor self, int n) -> Tensor", matrix_power>();
extern constexpr Operator kAtenMatrixPower =
    def<"aten::matrix_power(Tensor self, int n) -> Tensor", matrix_power>();

}  // namespace taper
