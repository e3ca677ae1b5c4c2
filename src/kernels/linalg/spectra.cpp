// Eigenvalues, singular values and the exponential: the kernels whose number of steps depends on the data.
#include <cfloat>
#include <utility>

#include "kernels/linalg/linalg.h"
#include "kernels/linalg/matrices.h"

namespace taper::kernels {
namespace {

void rotate_rows(DenseMatrix m, int64_t p, int64_t q, double cosine, double sine) {
  double* const first = m[p];
  double* const second = m[q];
  for (int64_t j = 0; j < m.columns; ++j) {
    const double old = first[j];
    first[j] = cosine * old + sine * second[j];
    second[j] = cosine * second[j] - sine * old;
  }
}

// Reflects the symmetric m until basis m basis' is tridiagonal. `products` is scratch memory.
void tridiagonalize(DenseMatrix m, DenseMatrix basis, double* diagonal, double* beside, double* products) {
  const int64_t n = m.rows;
  set_identity(basis);
  for (int64_t k = 0; k + 1 < n; ++k) {
    const int64_t rest = n - k - 1;
    double* const v = m[k] + k + 1;
    const double scale = make_reflection(v, rest, 1);
    beside[k] = std::exchange(v[0], 1);
    for (int64_t i = 0; i < rest; ++i) products[i] = scale * row_dot(m[k + 1 + i] + k + 1, v, rest);
    add_multiple(products, -scale * row_dot(products, v, rest) / 2, v, rest);
    for (int64_t i = 0; i < rest; ++i) {
      add_multiple(m[k + 1 + i] + k + 1, -v[i], products, rest);
      add_multiple(m[k + 1 + i] + k + 1, -products[i], v, rest);
    }
    std::fill_n(products, n, 0);
    for (int64_t i = 0; i < rest; ++i) add_multiple(products, v[i], basis[k + 1 + i], n);
    for (int64_t i = 0; i < rest; ++i) add_multiple(basis[k + 1 + i], -scale * v[i], products, n);
  }
  for (int64_t k = 0; k < n; ++k) diagonal[k] = m[k][k];
}

// One implicit QR step with Wilkinson's shift, on rows `first` to `last` of a tridiagonal matrix.
void chase_bulge(double* diagonal, double* beside, int64_t first, int64_t last, DenseMatrix basis) {
  const double gap = (diagonal[last - 1] - diagonal[last]) / 2;
  const double corner = beside[last - 1];
  double kept = diagonal[first] - diagonal[last] +
                corner * corner / (gap + std::copysign(std::hypot(gap, corner), gap));
  double bulge = beside[first];
  for (int64_t k = first; k < last; ++k) {
    const double length = std::hypot(kept, bulge);
    const double cosine = length > 0 ? kept / length : 1;
    const double sine = length > 0 ? bulge / length : 0;
    if (k > first) beside[k - 1] = length;
    const double mixed = sine * (diagonal[k + 1] - diagonal[k]) + 2 * cosine * beside[k];
    diagonal[k] += sine * mixed;
    diagonal[k + 1] -= sine * mixed;
    kept = beside[k] = cosine * mixed - beside[k];
    if (k + 1 < last) {
      bulge = sine * beside[k + 1];
      beside[k + 1] *= cosine;
    }
    rotate_rows(basis, k, k + 1, cosine, sine);
  }
}

// Returns whether it converged.
bool diagonalize(double* diagonal, double* beside, DenseMatrix basis) {
  const auto coupled = [&](int64_t k) {
    return std::fabs(beside[k]) >
           DBL_EPSILON * (std::fabs(diagonal[k]) + std::fabs(diagonal[k + 1]) + DBL_EPSILON);
  };
  int64_t steps_left = 30 * basis.rows;
  for (int64_t last = basis.rows - 1; last > 0; --last) {
    while (coupled(last - 1)) {
      if (--steps_left < 0) return false;
      int64_t first = last - 1;
      while (first > 0 && coupled(first - 1)) --first;
      chase_bulge(diagonal, beside, first, last, basis);
    }
  }
  return true;
}

// In a normalised matrix, a row whose squares add up to less is rounding error with no direction.
constexpr double kNegligibleSquare = 1e-60;

// One sweep of Jacobi's one-sided method. Returns whether any two rows were not yet orthogonal.
bool orthogonalize_rows(DenseMatrix m, DenseMatrix basis, double* squares) {
  const double tolerance = DBL_EPSILON * 4 * std::sqrt(static_cast<double>(m.columns));
  bool rotated = false;
  for (int64_t p = 0; p < m.rows; ++p) squares[p] = row_dot(m[p], m[p], m.columns);
  for (int64_t p = 0; p < m.rows; ++p) {
    // Taking the longest row first saves sweeps, and sorts the values.
    const int64_t longest = std::max_element(squares + p, squares + m.rows) - squares;
    std::swap(squares[p], squares[longest]);
    swap_rows(m, p, longest);
    swap_rows(basis, p, longest);
    for (int64_t q = p + 1; q < m.rows; ++q) {
      if (squares[q] < kNegligibleSquare) continue;
      const double product = row_dot(m[p], m[q], m.columns);
      if (std::fabs(product) <= tolerance * std::sqrt(squares[p] * squares[q])) continue;
      const double gap = (squares[p] - squares[q]) / 2;
      const double tangent = product / (gap + std::copysign(std::hypot(gap, product), gap));
      const double cosine = 1 / std::sqrt(1 + tangent * tangent);
      rotate_rows(m, p, q, cosine, cosine * tangent);
      rotate_rows(basis, p, q, cosine, cosine * tangent);
      squares[p] += tangent * product;
      squares[q] -= tangent * product;
      rotated = true;
    }
  }
  return rotated;
}

// Makes a row orthogonal to the orthonormal ones above it, from the axis that they cover least.
void invent_row(DenseMatrix m, int64_t row) {
  double* const fresh = m[row];
  std::fill_n(fresh, m.columns, 0);
  for (int64_t i = 0; i < row; ++i) {
    for (int64_t j = 0; j < m.columns; ++j) fresh[j] += m[i][j] * m[i][j];
  }
  double* const axis = std::min_element(fresh, fresh + m.columns);
  std::fill_n(fresh, m.columns, 0);
  *axis = 1;
  for (int64_t i = 0; i < row; ++i) add_multiple(fresh, -row_dot(fresh, m[i], m.columns), m[i], m.columns);
}

// to = factor a b
void multiply_squares(DenseMatrix a, DenseMatrix b, double factor, DenseMatrix to) {
  std::ranges::fill(to, 0);
  for (int64_t i = 0; i < a.rows; ++i) {
    for (int64_t k = 0; k < a.rows; ++k) add_multiple(to[i], factor * a[i][k], b[k], a.rows);
  }
}

}  // namespace

Status symmetric_eigen(Context& context, const View& a, const View& values, const View& vectors) {
  const int64_t n = a.size(-1);
  return try_each_matrix(context, a, (n + 2) * n, [&](int64_t at, double* scratch) -> Status {
    const DenseMatrix given = matrix_at(a, at);
    const DenseMatrix m{scratch, n, n};
    for (int64_t i = 0; i < n; ++i) {
      for (int64_t j = 0; j <= i; ++j) m[i][j] = m[j][i] = given[i][j];
    }
    if (const Status status = check_finite(m); !status.ok()) return status;
    const int exponent = normalize_matrix(m);
    const DenseMatrix basis = matrix_at(vectors, at);
    double* const diagonal = values.as<double>() + at * n;
    tridiagonalize(m, basis, diagonal, m.end(), m.end() + n);
    if (!diagonalize(diagonal, m.end(), basis)) return "the eigenvalues do not converge";
    for (int64_t k = 0; k < n; ++k) {
      const int64_t least = std::min_element(diagonal + k, diagonal + n) - diagonal;
      std::swap(diagonal[k], diagonal[least]);
      swap_rows(basis, k, least);
      diagonal[k] = std::ldexp(diagonal[k], exponent);
    }
    return {};
  });
}

Status singular_values(Context& context, const View& a, const View& left, const View& values,
                       const View& right) {
  return try_each_matrix(context, a, 0, [&](int64_t at, double* /*scratch*/) -> Status {
    const DenseMatrix m = copied_matrix(a, right, at);
    const DenseMatrix basis = matrix_at(left, at);
    double* const squares = values.as<double>() + at * m.rows;
    if (const Status status = check_finite(m); !status.ok()) return status;
    const int exponent = normalize_matrix(m);
    set_identity(basis);
    for (int sweeps = 0; orthogonalize_rows(m, basis, squares); ++sweeps) {
      if (sweeps == 100) return "the singular values do not converge";
    }
    for (int64_t k = 0; k < m.rows; ++k) {
      if (squares[k] < kNegligibleSquare) invent_row(m, k);
      const double length = std::sqrt(row_dot(m[k], m[k], m.columns));
      for (int64_t j = 0; j < m.columns; ++j) m[k][j] /= length;
      squares[k] = std::ldexp(std::sqrt(squares[k]), exponent);
    }
    return {};
  });
}

// Taylor's series of a matrix scaled down to a norm of 1/2, squared back up.
void matrix_exp(Context& context, const View& a, const View& result) {
  const int64_t n = a.size(-1);
  for_each_matrix(context, a, n * n, [&](int64_t at, double* scratch) {
    const DenseMatrix m = matrix_at(a, at);
    double norm = 0;
    for (const double x : m) norm = std::hypot(norm, x);
    DenseMatrix sum = matrix_at(result, at);
    if (!std::isfinite(norm)) {
      std::ranges::fill(sum, n == 1 ? std::exp(m[0][0]) : NAN);
      return;
    }
    const int squarings = norm > 0.5 ? std::ilogb(norm) + 2 : 0;
    DenseMatrix next{scratch, n, n};
    if (squarings % 2 != 0) std::swap(sum, next);  // so that the last product lands in the result
    set_identity(sum);
    for (int degree = 14; degree > 0; --degree) {
      multiply_squares(m, sum, std::ldexp(1.0 / degree, -squarings), next);
      std::swap(sum, next);
      for (int64_t i = 0; i < n; ++i) sum[i][i] += 1;
    }
    for (int round = 0; round < squarings; ++round) {
      multiply_squares(sum, sum, 1, next);
      std::swap(sum, next);
    }
  });
}

}  // namespace taper::kernels
