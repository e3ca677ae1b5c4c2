#include "kernels/indexing/bag_rows.h"

#include <algorithm>

#include "kernels/simd/floats.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {
namespace {

HWY_INLINE Floats add_row(Floats total, Floats row) { return hn::Add(total, row); }

template <Floats (*Pool)(Floats, Floats)>
HWY_INLINE void pool_bag(float* out, const float* table, int64_t stride, int64_t width,
                         std::span<const int64_t> rows) {
  int64_t i = 0;
  for (; i + 4 * kLanes <= width; i += 4 * kLanes) {
    const float* x = table + rows[0] * stride + i;
    Floats a = load(x);
    Floats b = load(x + kLanes);
    Floats c = load(x + 2 * kLanes);
    Floats d = load(x + 3 * kLanes);
    for (const int64_t row : rows.subspan(1)) {
      x = table + row * stride + i;
      a = Pool(a, load(x));
      b = Pool(b, load(x + kLanes));
      c = Pool(c, load(x + 2 * kLanes));
      d = Pool(d, load(x + 3 * kLanes));
    }
    store(a, out + i);
    store(b, out + i + kLanes);
    store(c, out + i + 2 * kLanes);
    store(d, out + i + 3 * kLanes);
  }
  for (; i < width; i += kLanes) {
    const int64_t lanes = std::min(kLanes, width - i);
    Floats total = load_first(table + rows[0] * stride + i, lanes, splat(0));
    for (const int64_t row : rows.subspan(1))
      total = Pool(total, load_first(table + row * stride + i, lanes, splat(0)));
    store_first(total, out + i, lanes);
  }
}

}  // namespace

void sum_bag(float* out, const float* table, int64_t stride, int64_t width, std::span<const int64_t> rows) {
  pool_bag<add_row>(out, table, stride, width, rows);
}

void max_bag(float* out, const float* table, int64_t stride, int64_t width, std::span<const int64_t> rows) {
  pool_bag<at_least>(out, table, stride, width, rows);
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();
