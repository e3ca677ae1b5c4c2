// What follows from the orthogonal factorisations: QR, eigenvalues, singular values, ranks and
// pseudoinverses. As in PyTorch, the sign of an eigenvector or of a pair of singular vectors is arbitrary,
// and so is the order of an unsymmetric matrix's eigenvalues.
#include "ops/linalg/spectra.h"

#include <cfloat>

#include "ops/elementwise/complex.h"
#include "ops/linalg/linalg.h"
#include "ops/ops.h"
#include "ops/products/matmul.h"

namespace taper {

extern const Operator kCompletion, kPseudoinverse;

namespace {

// What stands in for a result that was not asked for.
Value omitted(Value like) { return full({0}, 0, like.dtype()); }

std::array<Value, 2> geqrf(Value a) {
  const auto [packed, scales] = factor_qr(wide_matrices(a));
  return {cast(packed, a.dtype()), cast(scales, a.dtype())};
}

Value reflect_checked(Value reflections, Value scales, Value x, bool transpose_product) {
  require_same_dtype(reflections, scales);
  const Value wide = wide_matrices(reflections);
  require_same_shape(batch_shape(wide), batch_shape(unsqueeze(scales, -1)));
  require(scales.size(-1) <= wide.size(-2), "{} holds too many scales for {}", scales, reflections);
  return cast(reflect(wide, cast(scales, DType::kFloat64), x, transpose_product), reflections.dtype());
}

Value householder_product(Value reflections, Value scales) {
  require(reflections.size(-2) >= reflections.size(-1), "{} has more columns than rows", reflections);
  return reflect_checked(reflections, scales, identity_matrix(reflections.size(-2), reflections.size(-1)),
                         false);
}

Value ormqr(Value reflections, Value scales, Value x, bool left, bool transpose_product) {
  require_same_dtype(reflections, x);
  if (left) return reflect_checked(reflections, scales, wide_matrices(x), transpose_product);
  return transposed(reflect_checked(reflections, scales, transposed(wide_matrices(x)), !transpose_product));
}

std::array<Value, 2> qr(Value a, std::string_view mode) {
  if (mode != "reduced" && mode != "complete" && mode != "r") fail("'{}' is not a mode of QR", mode);
  const auto [packed, scales] = factor_qr(wide_matrices(a));
  const SymInt inner = mode == "complete" ? a.size(-2) : scales.size(-1);
  const Value q = mode == "r" ? omitted(a) : reflect(packed, scales, identity_matrix(a.size(-2), inner));
  return {cast(q, a.dtype()), cast(upper_factor(packed, inner), a.dtype())};
}

std::array<Value, 2> legacy_qr(Value a, bool some) { return qr(a, some ? "reduced" : "complete"); }

std::array<Value, 2> eigh_optionally(Value a, std::string_view triangle, bool with_vectors) {
  const bool upper = triangle == "U" || triangle == "u";
  if (!upper && triangle != "L" && triangle != "l") fail("UPLO must be 'L' or 'U', not '{}'", triangle);
  const auto [values, vectors] = symmetric_eigen(upper ? transposed(wide_squares(a)) : wide_squares(a));
  return {cast(values, a.dtype()), with_vectors ? cast(vectors, a.dtype()) : omitted(a)};
}

std::array<Value, 2> eigh(Value a, std::string_view triangle) { return eigh_optionally(a, triangle, true); }
Value eigvalsh(Value a, std::string_view triangle) { return eigh(a, triangle)[0]; }

std::array<Value, 2> eig(Value a) {
  const auto [values, vectors] = results_of<2>(kGeneralEigen, {wide_squares(a)});
  return {call(kAsComplex, {cast(values, a.dtype())}),
          transposed(call(kAsComplex, {cast(vectors, a.dtype())}))};
}

Value eigvals(Value a) { return eig(a)[0]; }

// The columns that make orthonormal ones square.
Value completion(Value columns) {
  const SymInt rows = columns.size(-2);
  const auto [packed, scales] = factor_qr(columns);
  return reflect(packed, scales,
                 slice(identity_matrix(rows, rows), 1, columns.size(-1), rows - columns.size(-1)));
}

Value completed(Value columns) {
  return known(columns.size(-2) == columns.size(-1)) ? columns
                                                     : concat({columns, call(kCompletion, {columns})}, -1);
}

std::array<Value, 3> svd_optionally(Value a, bool square, bool with_vectors,
                                    Maybe<std::string_view> /*driver*/) {
  const auto [u, values, vh] = thin_svd(wide_matrices(a));
  if (!with_vectors) return {omitted(a), cast(values, a.dtype()), omitted(a)};
  return {cast(square ? completed(u) : u, a.dtype()), cast(values, a.dtype()),
          cast(square ? transposed(completed(transposed(vh))) : vh, a.dtype())};
}

std::array<Value, 3> svd(Value a, bool square, Maybe<std::string_view> driver) {
  return svd_optionally(a, square, true, driver);
}

Value svdvals(Value a, Maybe<std::string_view> /*driver*/) { return singular_values(a); }

std::array<Value, 3> legacy_svd(Value a, bool some, bool with_vectors) {
  const auto [u, values, vh] = svd_optionally(a, !some, with_vectors, {});
  const auto zeros = [&](SymInt size) {
    return full(matrices_shape(batch_shape(a), size, size), 0, a.dtype());
  };
  return {with_vectors ? u : zeros(a.size(-2)), values, with_vectors ? transposed(vh) : zeros(a.size(-1))};
}

// a = left diag(values) right, where only the values that are `significant` count towards the rank.
struct Spectrum {
  Value left;
  Value values;
  Value right;
  Value significant;
};

Spectrum spectrum_of(Value a, Maybe<Value> absolute, Maybe<Value> relative, bool symmetric) {
  Spectrum spectrum;
  if (symmetric) {
    const auto [values, vectors] = symmetric_eigen(wide_squares(a));
    spectrum = {vectors, values, transposed(vectors), {}};
  } else {
    const auto [u, values, vh] = thin_svd(wide_matrices(a));
    spectrum = {u, values, vh, {}};
  }
  const auto for_each_matrix = [](Value tolerance) {
    return unsqueeze(cast(tolerance, DType::kFloat64), -1);
  };
  const Value lowest = for_each_matrix(absolute.value_or(0));
  const Scalar noise =
      Scalar(max(a.size(-2), a.size(-1))) * (a.dtype() == DType::kFloat64 ? DBL_EPSILON : FLT_EPSILON);
  const Value fraction = relative ? for_each_matrix(*relative) : cast(lowest <= 0, DType::kFloat64) * noise;
  const Value sizes = abs(spectrum.values);
  spectrum.significant = sizes > maximum(lowest, fraction * greatest_magnitude(sizes, -1));
  return spectrum;
}

Value matrix_rank(Value a, Maybe<Value> absolute, Maybe<Value> relative, bool symmetric) {
  return sum(cast(spectrum_of(a, absolute, relative, symmetric).significant, DType::kInt64), {-1});
}

// `a` is there for the gradient.
Value pseudoinverse(Value /*a*/, Value left, Value inverses, Value right) {
  return matmul(transposed(right) * unsqueeze(inverses, -2), transposed(left));
}

Value pinv(Value a, Maybe<Value> absolute, Maybe<Value> relative, bool symmetric) {
  const auto [left, values, right, significant] = spectrum_of(a, absolute, relative, symmetric);
  const Value inverses = where(significant, 1 / where(significant, values, 1), 0);
  return cast(call(kPseudoinverse, {wide_matrices(a), left, inverses, right}), a.dtype());
}

Value rank_above(Value a, Value absolute, bool symmetric) { return matrix_rank(a, absolute, 0, symmetric); }
Value pinv_above(Value a, Value relative, bool symmetric) { return pinv(a, {}, relative, symmetric); }
Value pinverse(Value a, Value relative) { return pinv_above(a, relative, false); }

Value matrix_exp(Value a) { return cast(call(kMatrixExp, {wide_squares(a)}), a.dtype()); }

}  // namespace

Value singular_values(Value a) { return cast(thin_svd(wide_matrices(a))[1], a.dtype()); }

Value greatest_magnitude(Value x, int64_t dim) {
  return amax(known(x.size(dim) > 0) ? x : pad(x, dim, 0, 1, 0), {dim}, true);
}

extern constexpr Operator kCompletion = def<"taper::completion(Tensor columns) -> Tensor", completion>();
extern constexpr Operator kPseudoinverse =
    def<"taper::pseudoinverse(Tensor a, Tensor left, Tensor inverses, Tensor right) -> Tensor",
        pseudoinverse>();
extern constexpr Operator kAtenGeqrf = def<"aten::geqrf(Tensor self) -> (Tensor a, Tensor tau)", geqrf>();
extern constexpr Operator kAtenLinalgHouseholderProduct =
    def<"aten::linalg_householder_product(Tensor input, Tensor tau) -> Tensor", householder_product>();
extern constexpr Operator kAtenOrgqr =
    def<"aten::orgqr(Tensor self, Tensor input2) -> Tensor", householder_product>();
extern constexpr Operator kAtenOrmqr = def<
    "aten::ormqr(Tensor self, Tensor input2, Tensor input3, bool left=True, bool transpose=False) -> Tensor",
    ormqr>();
extern constexpr Operator kAtenLinalgQr =
    def<"aten::linalg_qr(Tensor A, str mode=\"reduced\") -> (Tensor Q, Tensor R)", qr>();
extern constexpr Operator kAtenQr =
    def<"aten::qr(Tensor self, bool some=True) -> (Tensor Q, Tensor R)", legacy_qr>();
extern constexpr Operator kAtenLinalgEig =
    def<"aten::linalg_eig(Tensor self) -> (Tensor eigenvalues, Tensor eigenvectors)", eig>();
extern constexpr Operator kAtenLinalgEigvals = def<"aten::linalg_eigvals(Tensor self) -> Tensor", eigvals>();
extern constexpr Operator kAtenLinalgEigvalsCore =
    def<"aten::_linalg_eigvals(Tensor self) -> Tensor", eigvals>();
extern constexpr Operator kAtenLinalgEighCore =
    def<"aten::_linalg_eigh(Tensor A, str UPLO=\"L\", bool compute_v=True) -> (Tensor eigenvalues, Tensor "
        "eigenvectors)",
        eigh_optionally>();
extern constexpr Operator kAtenLinalgEigh =
    def<"aten::linalg_eigh(Tensor self, str UPLO=\"L\") -> (Tensor eigenvalues, Tensor eigenvectors)",
        eigh>();
extern constexpr Operator kAtenLinalgEigvalsh =
    def<"aten::linalg_eigvalsh(Tensor self, str UPLO=\"L\") -> Tensor", eigvalsh>();
extern constexpr Operator kAtenLinalgSvdCore =
    def<"aten::_linalg_svd(Tensor A, bool full_matrices=False, bool compute_uv=True, *, str? driver=None) -> "
        "(Tensor U, Tensor S, Tensor Vh)",
        svd_optionally>();
extern constexpr Operator kAtenLinalgSvd =
    def<"aten::linalg_svd(Tensor A, bool full_matrices=True, *, str? driver=None) -> (Tensor U, Tensor S, "
        "Tensor Vh)",
        svd>();
extern constexpr Operator kAtenLinalgSvdvals =
    def<"aten::linalg_svdvals(Tensor A, *, str? driver=None) -> Tensor", svdvals>();
extern constexpr Operator kAtenSvd =
    def<"aten::svd(Tensor self, bool some=True, bool compute_uv=True) -> (Tensor U, Tensor S, Tensor V)",
        legacy_svd>();
extern constexpr Operator kAtenLinalgMatrixRankAtolRtolTensor =
    def<"aten::linalg_matrix_rank.atol_rtol_tensor(Tensor input, *, Tensor? atol=None, Tensor? rtol=None, "
        "bool hermitian=False) -> Tensor",
        matrix_rank>();
extern constexpr Operator kAtenLinalgMatrixRankAtolRtolFloat =
    def<"aten::linalg_matrix_rank.atol_rtol_float(Tensor self, *, float? atol=None, float? rtol=None, bool "
        "hermitian=False) -> Tensor",
        matrix_rank>();
extern constexpr Operator kAtenLinalgMatrixRankTolTensor =
    def<"aten::linalg_matrix_rank.tol_tensor(Tensor input, Tensor tol, bool hermitian=False) -> Tensor",
        rank_above>();
extern constexpr Operator kAtenLinalgMatrixRank =
    def<"aten::linalg_matrix_rank(Tensor self, float tol, bool hermitian=False) -> Tensor", rank_above>();
extern constexpr Operator kAtenLinalgPinvAtolRtolTensor =
    def<"aten::linalg_pinv.atol_rtol_tensor(Tensor self, *, Tensor? atol=None, Tensor? rtol=None, bool "
        "hermitian=False) -> Tensor",
        pinv>();
extern constexpr Operator kAtenLinalgPinvAtolRtolFloat =
    def<"aten::linalg_pinv.atol_rtol_float(Tensor self, *, float? atol=None, float? rtol=None, bool "
        "hermitian=False) -> Tensor",
        pinv>();
extern constexpr Operator kAtenLinalgPinvRcondTensor =
    def<"aten::linalg_pinv.rcond_tensor(Tensor self, Tensor rcond, bool hermitian=False) -> Tensor",
        pinv_above>();
extern constexpr Operator kAtenLinalgPinv =
    def<"aten::linalg_pinv(Tensor self, float rcond, bool hermitian=False) -> Tensor", pinv_above>();
extern constexpr Operator kAtenPinverse =
    def<"aten::pinverse(Tensor self, float rcond=1e-15) -> Tensor", pinverse>();
extern constexpr Operator kAtenLinalgMatrixExp =
    def<"aten::linalg_matrix_exp(Tensor self) -> Tensor", matrix_exp>();
extern constexpr Operator kAtenMatrixExp = def<"aten::matrix_exp(Tensor self) -> Tensor", matrix_exp>();

}  // namespace taper
