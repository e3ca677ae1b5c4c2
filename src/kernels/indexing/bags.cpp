#include "kernels/indexing/bags.h"

#include <algorithm>

#include "kernels/indexing/bag_rows.h"
#include "kernels/ranges.h"

namespace taper::kernels {

Status pool_bags(Context& context, const View& table, const View& indices, const View& offsets, bool maximum,
                 const View& out) {
  const int64_t count = indices.numel();
  const int64_t bags = offsets.numel() - 1;
  const int64_t width = table.size(1);
  const int64_t* bounds = offsets.as<int64_t>();
  for (int64_t bag = 0; bag <= bags; ++bag) {
    if (bounds[bag] < 0 || bounds[bag] > count)
      return {"offset {} is outside the {} indices", bounds[bag], count};
    if (bag > 0 && bounds[bag] < bounds[bag - 1]) {
      return {"offsets must not decrease, but {} follows {}", bounds[bag], bounds[bag - 1]};
    }
  }
  if (bags <= 0) return {};

  BagFunction& pool = maximum ? max_bag[context.cpu] : sum_bag[context.cpu];
  // Rows come from anywhere in memory, so each costs more than its elements.
  const int64_t work = (count + bags) * (2 * width + 32);
  FirstFailure failure;
  for_ranges(context, bags, work, [&](int64_t first, int64_t last, int) {
    for (int64_t bag = first; bag < last; ++bag) {
      const std::span<const int64_t> rows(indices.as<int64_t>() + bounds[bag], bounds[bag + 1] - bounds[bag]);
      for (const int64_t row : rows) {
        if (row < 0 || row >= table.shape[0])
          return failure.note(bag, {"index {} is out of bounds for a table of {} rows", row, table.shape[0]});
      }
      float* pooled = out.as<float>() + bag * width;
      if (rows.empty()) {
        std::fill_n(pooled, width, 0.0F);
      } else {
        pool(pooled, table.as<float>(), table.strides[0], width, rows);
      }
    }
  });
  return failure.status();
}

}  // namespace taper::kernels
