// The factorisations that take a fixed number of steps, and substitution.
#include <numeric>

#include "kernels/linalg/linalg.h"
#include "kernels/linalg/matrices.h"

namespace taper::kernels {

void factor_lu(Context& context, const View& a, bool pivot, const View& lu, const View& pivots) {
  const int64_t steps = pivots.size(-1);
  for_each_matrix(context, a, 0, [&](int64_t at, double* /*scratch*/) {
    const DenseMatrix m = copied_matrix(a, lu, at);
    for (int64_t k = 0; k < steps; ++k) {
      int64_t best = k;
      for (int64_t i = k + 1; pivot && i < m.rows; ++i) {
        if (std::fabs(m[i][k]) > std::fabs(m[best][k])) best = i;
      }
      pivots.as<int64_t>()[at * steps + k] = best;
      swap_rows(m, k, best);
      for (int64_t i = k + 1; i < m.rows; ++i) {
        if (m[k][k] != 0) m[i][k] /= m[k][k];
        add_multiple(m[i] + k + 1, -m[i][k], m[k] + k + 1, m.columns - k - 1);
      }
    }
  });
}

Status apply_pivots(const View& pivots, const View& order) {
  const int64_t rows = order.size(-1);
  const int64_t* pivot = pivots.as<int64_t>();
  for (int64_t start = 0; start < order.numel(); start += rows) {
    int64_t* const sources = order.as<int64_t>() + start;
    std::iota(sources, sources + rows, 0);
    for (int64_t k = 0; k < pivots.size(-1); ++k, ++pivot) {
      if (*pivot < 0 || *pivot >= rows) return {"pivots must lie between 1 and {}", rows};
      std::swap(sources[k], sources[*pivot]);
    }
  }
  return {};
}

void factor_cholesky(Context& context, const View& a, const View& lower, const View& failures) {
  std::fill_n(failures.as<int64_t>(), failures.numel(), 0);
  for_each_matrix(context, a, 0, [&](int64_t at, double* /*scratch*/) {
    const DenseMatrix m = copied_matrix(a, lower, at);
    for (int64_t k = 0; k < m.rows; ++k) std::fill(m[k] + k + 1, m[k + 1], 0);
    for (int64_t k = 0; k < m.rows; ++k) {
      m[k][k] -= row_dot(m[k], m[k], k);
      if (!(m[k][k] > 0)) {
        failures.as<int64_t>()[at] = k + 1;
        return;
      }
      m[k][k] = std::sqrt(m[k][k]);
      for (int64_t i = k + 1; i < m.rows; ++i) m[i][k] = (m[i][k] - row_dot(m[i], m[k], k)) / m[k][k];
    }
  });
}

void factor_qr(Context& context, const View& a, const View& factors, const View& scales) {
  const int64_t steps = scales.size(-1);
  for_each_matrix(context, a, a.size(-1), [&](int64_t at, double* products) {
    const DenseMatrix m = copied_matrix(a, factors, at);
    for (int64_t k = 0; k < steps; ++k) {
      const double scale = make_reflection(m[k] + k, m.rows - k, m.columns);
      scales.as<double>()[at * steps + k] = scale;
      const int64_t rest = m.columns - k - 1;
      std::copy_n(m[k] + k + 1, rest, products);
      for (int64_t i = k + 1; i < m.rows; ++i) add_multiple(products, m[i][k], m[i] + k + 1, rest);
      for (int64_t i = k; i < m.rows; ++i)
        add_multiple(m[i] + k + 1, -scale * (i == k ? 1 : m[i][k]), products, rest);
    }
  });
}

void solve_triangle(Context& context, const View& a, const View& b, bool upper, bool unit, const View& x) {
  for_each_matrix(context, b, 0, [&](int64_t at, double* /*scratch*/) {
    const DenseMatrix triangle = matrix_at(a, at);
    const DenseMatrix m = copied_matrix(b, x, at);
    for (int64_t step = 0; step < m.rows; ++step) {
      const int64_t i = upper ? m.rows - 1 - step : step;
      const int64_t first = upper ? i + 1 : 0;
      for (int64_t k = first; k < first + step; ++k) add_multiple(m[i], -triangle[i][k], m[k], m.columns);
      for (int64_t j = 0; !unit && j < m.columns; ++j) m[i][j] /= triangle[i][i];
    }
  });
}

}  // namespace taper::kernels
