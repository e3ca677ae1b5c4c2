// The eigenvalues and eigenvectors of any real matrix, through its real Schur form.
#include <array>
#include <cfloat>
#include <complex>
#include <utility>

#include "kernels/linalg/linalg.h"
#include "kernels/linalg/matrices.h"

namespace taper::kernels {
namespace {

using ComplexDouble = std::complex<double>;

// Scales rows against columns by powers of two until each pair is alike in size. That keeps the eigenvalues,
// and spares those of a badly scaled matrix the rounding errors of its large elements.
void balance(DenseMatrix m, double* scales) {
  std::fill_n(scales, m.rows, 1);
  for (int rounds_left = 100, changes = 1; changes > 0 && rounds_left > 0; --rounds_left) {
    changes = 0;
    for (int64_t k = 0; k < m.rows; ++k) {
      double row = 0;
      double column = 0;
      for (int64_t j = 0; j < m.rows; ++j) {
        row += std::fabs(m[k][j]);
        column += std::fabs(m[j][k]);
      }
      if (row == 0 || column == 0) continue;
      const double factor = std::ldexp(1, (std::ilogb(row) - std::ilogb(column)) / 2);
      if (factor == 1) continue;
      for (int64_t j = 0; j < m.rows; ++j) {
        m[k][j] /= factor;
        m[j][k] *= factor;
      }
      scales[k] *= factor;
      ++changes;
    }
  }
}

// The matrix is transpose(basis) form basis throughout.
class SchurForm {
 public:
  // `scratch` holds two rows.
  SchurForm(DenseMatrix form, DenseMatrix basis, double* scratch)
      : form_(form), basis_(basis), vector_(scratch), products_(scratch + form.rows) {
    set_identity(basis);
    for (int64_t k = 1; k + 1 < form.rows; ++k) clear_below(k, form.rows - k);
    int64_t steps_left = 30 * (form.rows + 10);
    for (int64_t last = form.rows - 1; last > 0;) {
      const int64_t first = block_start(last);
      if (first == last - 1) split_if_real(first);
      if (first >= last - 1) {
        last = first - 1;
      } else {
        if (--steps_left < 0) return;
        francis_step(first, last, steps_left % 20 == 1);
      }
    }
    converged_ = true;
  }

  bool converged() const { return converged_; }

  // Whether rows k and k + 1 hold a pair of conjugate eigenvalues.
  bool pair_at(int64_t k) const { return k >= 0 && k + 1 < form_.rows && form_[k + 1][k] != 0; }

  // Of a pair, the one above the real axis.
  ComplexDouble value(int64_t k) const {
    if (!pair_at(k)) return form_[k][k];
    return {(form_[k][k] + form_[k + 1][k + 1]) / 2, std::sqrt(-discriminant(k))};
  }

  // As in LAPACK, it has length 1 and its largest element is real. `x` is scratch memory.
  void find_vector(int64_t k, ComplexDouble* x, ComplexDouble* vector) const {
    const int64_t n = form_.rows;
    const int64_t end = solve_upwards(k, x);
    std::fill_n(vector, n, 0);
    for (int64_t i = 0; i < end; ++i) {
      for (int64_t j = 0; j < n; ++j) vector[j] += x[i] * basis_[i][j];
    }
    ComplexDouble largest;
    double length = 0;
    for (int64_t j = 0; j < n; ++j) {
      length = std::hypot(length, std::abs(vector[j]));
      if (std::abs(vector[j]) > std::abs(largest)) largest = vector[j];
    }
    const ComplexDouble scale = std::conj(largest) / std::abs(largest) / length;
    for (int64_t j = 0; j < n; ++j) vector[j] *= scale;
  }

 private:
  // Reflects rows and columns from `first` on, by what takes the `count` items of vector_ to the first axis.
  void reflect(int64_t first, int64_t count) {
    const int64_t n = form_.rows;
    const double scale = make_reflection(vector_, count, 1);
    vector_[0] = 1;
    for (const DenseMatrix& m : {form_, basis_}) {
      std::fill_n(products_, n, 0);
      for (int64_t i = 0; i < count; ++i) add_multiple(products_, vector_[i], m[first + i], n);
      for (int64_t i = 0; i < count; ++i) add_multiple(m[first + i], -scale * vector_[i], products_, n);
    }
    for (int64_t i = 0; i < n; ++i)
      add_multiple(form_[i] + first, -scale * row_dot(form_[i] + first, vector_, count), vector_, count);
  }

  // Zeroes column first - 1 below row `first`, where it has `count` items.
  void clear_below(int64_t first, int64_t count) {
    for (int64_t i = 0; i < count; ++i) vector_[i] = form_[first + i][first - 1];
    reflect(first, count);
    for (int64_t i = 1; i < count; ++i) form_[first + i][first - 1] = 0;
  }

  int64_t block_start(int64_t last) {
    int64_t k = last;
    while (k > 0 && std::fabs(form_[k][k - 1]) >
                        DBL_EPSILON * (std::fabs(form_[k][k]) + std::fabs(form_[k - 1][k - 1]) + 1e-3))
      --k;
    if (k > 0) form_[k][k - 1] = 0;
    return k;
  }

  double half_gap(int64_t k) const { return (form_[k][k] - form_[k + 1][k + 1]) / 2; }
  double discriminant(int64_t k) const {
    return half_gap(k) * half_gap(k) + form_[k][k + 1] * form_[k + 1][k];
  }

  void split_if_real(int64_t k) {
    if (discriminant(k) < 0) return;
    vector_[0] = half_gap(k) + std::copysign(std::sqrt(discriminant(k)), half_gap(k));
    vector_[1] = form_[k + 1][k];
    reflect(k, 2);
    form_[k + 1][k] = 0;
  }

  // Two QR steps at once, shifted by the eigenvalues of the last corner, or by others to break a cycle.
  void francis_step(int64_t first, int64_t last, bool perturb) {
    const DenseMatrix& h = form_;
    double middle = (h[last - 1][last - 1] + h[last][last]) / 2;
    double spread = discriminant(last - 1);
    if (perturb || spread > 0) {
      // Of two real shifts, the one nearer the last element serves twice.
      middle = perturb
                   ? h[last][last] + 0.75 * (std::fabs(h[last][last - 1]) + std::fabs(h[last - 1][last - 2]))
                   : middle - std::copysign(std::sqrt(spread), half_gap(last - 1));
      spread = 0;
    }
    const double top = h[first][first] - middle;
    const double below = h[first + 1][first];
    vector_[0] = top * top - spread + h[first][first + 1] * below;
    vector_[1] = below * (top + h[first + 1][first + 1] - middle);
    vector_[2] = below * h[first + 2][first + 1];
    reflect(first, 3);
    for (int64_t k = first + 1; k < last; ++k) clear_below(k, std::min<int64_t>(3, last - k + 1));
  }

  // The form's own eigenvector. Returns where its zeros begin.
  int64_t solve_upwards(int64_t k, ComplexDouble* x) const {
    const ComplexDouble shift = value(k);
    const int64_t end = k + (pair_at(k) ? 2 : 1);
    x[k] = pair_at(k) ? shift - form_[k + 1][k + 1] : 1;
    if (pair_at(k)) x[k + 1] = form_[k + 1][k];
    const auto nonzero = [](ComplexDouble z) { return std::abs(z) < DBL_EPSILON ? DBL_EPSILON : z; };
    for (int64_t solved = k; solved > 0;) {
      const int64_t i = solved - (pair_at(solved - 2) ? 2 : 1);
      std::array<ComplexDouble, 2> right{};
      for (int64_t row = i; row < solved; ++row) {
        for (int64_t j = solved; j < end; ++j) right[row - i] -= form_[row][j] * x[j];
      }
      const ComplexDouble top = form_[i][i] - shift;
      if (pair_at(i)) {
        std::array<ComplexDouble, 3> upper = {top, form_[i][i + 1], right[0]};
        std::array<ComplexDouble, 3> lower = {form_[i + 1][i], form_[i + 1][i + 1] - shift, right[1]};
        if (std::abs(lower[0]) > std::abs(upper[0])) std::swap(upper, lower);
        const ComplexDouble factor = lower[0] / upper[0];
        x[i + 1] = (lower[2] - factor * upper[2]) / nonzero(lower[1] - factor * upper[1]);
        x[i] = (upper[2] - upper[1] * x[i + 1]) / upper[0];
      } else {
        x[i] = right[0] / nonzero(top);
      }
      // Repeated eigenvalues would make it overflow.
      const double growth = std::abs(x[i]) + std::abs(x[solved - 1]);
      for (int64_t j = i; growth > 1 && j < end; ++j) x[j] /= growth;
      solved = i;
    }
    return end;
  }

  DenseMatrix form_;
  DenseMatrix basis_;
  double* vector_;
  double* products_;
  bool converged_ = false;
};

}  // namespace

Status general_eigen(Context& context, const View& a, const View& values, const View& vectors) {
  const int64_t n = a.size(-1);
  return try_each_matrix(context, a, (2 * n + 3) * n, [&](int64_t at, double* scratch) -> Status {
    const DenseMatrix form{scratch, n, n};
    const DenseMatrix basis{form.end(), n, n};
    std::ranges::copy(matrix_at(a, at), form.data);
    double* const scales = basis.end() + 2 * n;
    if (const Status status = check_finite(form); !status.ok()) return status;
    int exponent = normalize_matrix(form);
    balance(form, scales);
    exponent += normalize_matrix(form);
    const SchurForm schur(form, basis, basis.end());
    if (!schur.converged()) return "the eigenvalues do not converge";
    for (int64_t i = 0; i < n; ++i) {
      for (int64_t j = 0; j < n; ++j) basis[i][j] *= scales[j];
    }
    for (int64_t k = 0; k < n; ++k) {
      ComplexDouble* const value = values.as<ComplexDouble>() + at * n + k;
      ComplexDouble* const vector = vectors.as<ComplexDouble>() + (at * n + k) * n;
      if (schur.pair_at(k - 1)) {
        *value = std::conj(value[-1]);
        for (int64_t j = 0; j < n; ++j) vector[j] = std::conj(vector[j - n]);
      } else {
        *value = {std::ldexp(schur.value(k).real(), exponent), std::ldexp(schur.value(k).imag(), exponent)};
        schur.find_vector(k, reinterpret_cast<ComplexDouble*>(basis.end()), vector);
      }
    }
    return {};
  });
}

}  // namespace taper::kernels
