// Highway has no product of 64-bit integers, so these use the compiler's vectors.
#include <cstring>

#include "kernels/products/wide_gemm.h"
#include "kernels/simd/channels.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {
namespace {

constexpr int64_t kWideRows = 4;
constexpr int64_t kWideColumns = kLanes;  // two vectors
constexpr int64_t kWideDepth = 128;

// For a lone column, which would leave most lanes idle.
template <class T>
HWY_INLINE void multiply_by_dots(const WideProduct& p, int64_t column) {
  const T* const b = static_cast<const T*>(p.b) + column * p.b_step;
  for (int64_t row = 0; row < p.rows; ++row) {
    const T* const a = static_cast<const T*>(p.a) + row * p.a_stride;
    T sums[2] = {};
    int64_t k = 0;
    for (; k + 2 <= p.depth; k += 2) {
      sums[0] += a[k * p.a_step] * b[k * p.b_stride];
      sums[1] += a[(k + 1) * p.a_step] * b[(k + 1) * p.b_stride];
    }
    if (k < p.depth) sums[0] += a[k * p.a_step] * b[k * p.b_stride];
    static_cast<T*>(p.out)[row * p.out_stride + column] = sums[0] + sums[1];
  }
}

// Adds a block of the depth to some columns. The rows past the last repeat it, and are not stored.
template <class T>
HWY_INLINE void multiply_wide_panel(const WideProduct& p, int64_t column, int64_t first) {
  using Vector [[gnu::vector_size(kLanes * sizeof(float))]] = T;
  const int64_t columns = HWY_MIN(kWideColumns, p.columns - column);
  const int64_t depth = HWY_MIN(kWideDepth, p.depth - first);
  T panel[kWideDepth][kWideColumns];
  for (int64_t k = 0; k < depth; ++k) {
    const T* const from = static_cast<const T*>(p.b) + (first + k) * p.b_stride + column * p.b_step;
    for (int64_t c = 0; c < kWideColumns; ++c) panel[k][c] = c < columns ? from[c * p.b_step] : 0;
  }
  for (int64_t row = 0; row < p.rows; row += kWideRows) {
    const T* a[kWideRows];
    TAPER_UNROLL for (int r = 0; r < kWideRows; ++r) {
      a[r] = static_cast<const T*>(p.a) + HWY_MIN(row + r, p.rows - 1) * p.a_stride + first * p.a_step;
    }
    Vector sums[kWideRows][2] = {};
    for (int64_t k = 0; k < depth; ++k) {
      Vector left;
      Vector right;
      std::memcpy(&left, panel[k], sizeof(left));
      std::memcpy(&right, panel[k] + kWideColumns / 2, sizeof(right));
      TAPER_UNROLL for (int r = 0; r < kWideRows; ++r) {
        sums[r][0] += left * a[r][k * p.a_step];
        sums[r][1] += right * a[r][k * p.a_step];
      }
    }
    T totals[kWideRows][kWideColumns];
    TAPER_UNROLL for (int r = 0; r < kWideRows; ++r) {
      const Vector left = sums[r][0];
      const Vector right = sums[r][1];
      std::memcpy(totals[r], &left, sizeof(left));
      std::memcpy(totals[r] + kWideColumns / 2, &right, sizeof(right));
    }
    for (int64_t r = 0; r < HWY_MIN(kWideRows, p.rows - row); ++r) {
      T* const out = static_cast<T*>(p.out) + (row + r) * p.out_stride + column;
      for (int64_t c = 0; c < columns; ++c) out[c] = first == 0 ? totals[r][c] : out[c] + totals[r][c];
    }
  }
}

template <class T>
HWY_INLINE void multiply_wide(const WideProduct& p) {
  for (int64_t column = 0; column < p.columns; column += kWideColumns) {
    if (column + 1 == p.columns) return multiply_by_dots<T>(p, column);
    for (int64_t first = 0; first < p.depth; first += kWideDepth) multiply_wide_panel<T>(p, column, first);
  }
}

}  // namespace

void multiply_doubles(const WideProduct& product) { multiply_wide<double>(product); }
void multiply_longs(const WideProduct& product) { multiply_wide<uint64_t>(product); }

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();
