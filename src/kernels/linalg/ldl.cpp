// Bunch and Kaufman's factorisation of symmetric matrices, whose diagonal has blocks of one or two rows.
#include <utility>

#include "kernels/linalg/linalg.h"
#include "kernels/linalg/matrices.h"

namespace taper::kernels {
namespace {

struct DiagonalBlock {
  int64_t size;
  int64_t partner;  // the row that its last one is swapped with
};

DiagonalBlock choose_block(DenseMatrix m, int64_t k) {
  const double bound = (1 + std::sqrt(17)) / 8;  // minimises the worst growth
  const auto largest_beside = [&](int64_t row) {
    std::pair<double, int64_t> best{0, row};
    for (int64_t j = k; j < m.rows; ++j) {
      if (j != row && std::fabs(m[row][j]) > best.first) best = {std::fabs(m[row][j]), j};
    }
    return best;
  };
  const auto [in_column, partner] = largest_beside(k);
  if (!(std::fabs(m[k][k]) < bound * in_column)) return {1, k};
  const double in_row = largest_beside(partner).first;
  if (std::fabs(m[k][k]) >= bound * in_column * (in_column / in_row)) return {1, k};
  return {std::fabs(m[partner][partner]) >= bound * in_row ? 1 : 2, partner};
}

// Divides `size` numbers that lie `stride` apart by the block at k.
void divide_by_block(DenseMatrix m, int64_t k, int64_t size, double* x, int64_t stride) {
  if (size == 1) {
    x[0] /= m[k][k];
    return;
  }
  const double corner = m[k + 1][k];
  const double top = m[k][k] / corner;
  const double bottom = m[k + 1][k + 1] / corner;
  const double det = (top * bottom - 1) * corner;
  const double first = x[0];
  x[0] = (bottom * first - x[stride]) / det;
  x[stride] = (top * x[stride] - first) / det;
}

constexpr const char* kBadPivots = "these are not the pivots of an LDL factorisation";

// Its size is 0 if the pivot is no valid one.
DiagonalBlock recorded_block(int64_t pivot, int64_t room, int64_t rows) {
  if (pivot == 0 || pivot < -rows || pivot > rows || (pivot < 0 && room < 2)) return {0, 0};
  return {pivot < 0 ? 2 : 1, std::abs(pivot) - 1};
}

}  // namespace

void factor_ldl(Context& context, const View& a, const View& factors, const View& pivots) {
  const int64_t n = a.size(-1);
  for_each_matrix(context, a, 0, [&](int64_t at, double* /*scratch*/) {
    const DenseMatrix m = copied_matrix(a, factors, at);
    for (int64_t i = 0; i < n; ++i) {
      for (int64_t j = 0; j < i; ++j) m[j][i] = m[i][j];
    }
    for (int64_t k = 0; k < n;) {
      const auto [size, partner] = choose_block(m, k);
      const int64_t end = k + size;
      for (int64_t j = k; j < n; ++j) std::swap(m[end - 1][j], m[partner][j]);
      for (int64_t i = k; i < n; ++i) std::swap(m[i][end - 1], m[i][partner]);
      for (int64_t i = end; i < n && (size == 2 || m[k][k] != 0); ++i) {
        divide_by_block(m, k, size, m[i] + k, 1);
        for (int64_t j = k; j < end; ++j) add_multiple(m[i] + end, -m[i][j], m[j] + end, n - end);
      }
      for (; k < end; ++k) {
        pivots.as<int64_t>()[at * n + k] = size == 1 ? partner + 1 : -partner - 1;
        std::fill(m[k] + k + 1, m[k + 1], 0);
      }
    }
  });
}

Status solve_ldl(Context& context, const View& factors, const View& pivots, const View& b, const View& x) {
  const int64_t n = b.size(-2);
  return try_each_matrix(context, b, 0, [&](int64_t at, double* /*scratch*/) -> Status {
    const DenseMatrix m = matrix_at(factors, at);
    const DenseMatrix y = copied_matrix(b, x, at);
    const int64_t* const swaps = pivots.as<int64_t>() + at * n;
    for (int64_t k = 0; k < n;) {
      const auto [size, partner] = recorded_block(swaps[k], n - k, n);
      if (size == 0) return kBadPivots;
      const int64_t end = k + size;
      swap_rows(y, end - 1, partner);
      for (int64_t i = end; i < n; ++i) {
        for (int64_t j = k; j < end; ++j) add_multiple(y[i], -m[i][j], y[j], y.columns);
      }
      for (int64_t j = 0; j < y.columns; ++j) divide_by_block(m, k, size, y[k] + j, y.columns);
      k = end;
    }
    for (int64_t end = n; end > 0;) {
      const auto [size, partner] = recorded_block(swaps[end - 1], end, n);
      if (size == 0) return kBadPivots;
      for (int64_t i = end; i < n; ++i) {
        for (int64_t j = end - size; j < end; ++j) add_multiple(y[j], -m[i][j], y[i], y.columns);
      }
      swap_rows(y, end - 1, partner);
      end -= size;
    }
    return {};
  });
}

}  // namespace taper::kernels
