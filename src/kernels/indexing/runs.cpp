#include "kernels/indexing/runs.h"

#include <algorithm>
#include <cstring>

#include "kernels/indexing/segments.h"
#include "kernels/layout/move.h"
#include "kernels/ranges.h"

namespace taper::kernels {

Status copy_runs(Context& context, const View& rows, const View& starts, const View& lengths,
                 const View& offsets, const View& fill, const View& out) {
  const int64_t runs = starts.numel();
  const int64_t* bounds = offsets.as<int64_t>();
  if (const Status status = check_offsets(offsets, out.shape[0]); !status.ok()) return status;
  if (out.numel() == 0) return {};

  const auto element = static_cast<int64_t>(element_size(out.dtype));
  const int64_t row_bytes = out.numel() / out.shape[0] * element;
  const bool zero =
      std::all_of(fill.data, fill.data + element, [](std::byte b) { return b == std::byte{0}; });
  const auto fill_rows = [&](int64_t first, int64_t last) {
    if (first == last) return;
    std::byte* const to = out.data + first * row_bytes;
    if (zero) {
      std::memset(to, 0, (last - first) * row_bytes);
    } else {
      move_tile(context.cpu, to, fill.data, element, {(last - first) * row_bytes / element, element, 0}, {});
    }
  };
  fill_rows(0, bounds[0]);
  fill_rows(bounds[runs], out.shape[0]);
  FirstFailure failure;
  for_ranges(context, runs, out.numel() + 32 * runs, [&](int64_t first, int64_t last, int) {
    for (int64_t run = first; run < last; ++run) {
      const int64_t start = starts.as<int64_t>()[run];
      const int64_t count = std::clamp<int64_t>(lengths.as<int64_t>()[run], 0, bounds[run + 1] - bounds[run]);
      if (count > 0) {
        if (start < 0 || start > rows.shape[0] - count)
          return failure.note(run, {"{} rows from row {} on do not fit in {}", count, start, rows.shape[0]});
        std::memcpy(out.data + bounds[run] * row_bytes, rows.data + start * row_bytes, count * row_bytes);
      }
      fill_rows(bounds[run] + count, bounds[run + 1]);
    }
  });
  return failure.status();
}

}  // namespace taper::kernels
