#include "kernels/indexing/segments.h"

#include "kernels/ranges.h"
#include "kernels/reductions/folds.h"

namespace taper::kernels {
namespace {

// out[i] = label(offsets before i's segment, place in it), also before the first offset and after the last.
template <class Label>
Status label_rows(const View& offsets, const View& out, const Label& label) {
  // A loop of each short segment's own length is mispredicted once for each. So whole blocks are written, and
  // the next segment overwrites the excess.
  constexpr int64_t kBlock = 16;
  const int64_t total = out.numel();
  const int64_t count = offsets.numel();
  if (const Status status = check_offsets(offsets, total); !status.ok()) return status;
  const int64_t* const bounds = offsets.as<int64_t>();
  for (int64_t begun = 0, start = 0; begun <= count; ++begun) {
    const int64_t length = (begun < count ? bounds[begun] : total) - start;
    int64_t* const rows = out.as<int64_t>() + start;
    int64_t at = 0;
    for (; at < length && start + at + kBlock <= total; at += kBlock) {
      for (int64_t i = 0; i < kBlock; ++i) rows[at + i] = label(begun, at + i);
    }
    for (; at < length; ++at) rows[at] = label(begun, at);
    start += length;
  }
  return {};
}

}  // namespace

Status check_offsets(const View& offsets, int64_t rows) {
  int64_t previous = 0;
  for (const int64_t offset : std::span(offsets.as<int64_t>(), offsets.numel())) {
    if (offset < previous || offset > rows) return "the offsets decrease, or run past the values";
    previous = offset;
  }
  return {};
}

Status segments_begun(const View& offsets, const View& out) {
  return label_rows(offsets, out, [](int64_t begun, int64_t /*place*/) { return begun; });
}

Status positions_in_segments(const View& offsets, const View& out) {
  return label_rows(offsets, out, [](int64_t /*begun*/, int64_t place) { return place; });
}

Status sum_segments(Context& context, const View& values, const View& offsets, const View& out) {
  if (const Status status = check_offsets(offsets, values.numel()); !status.ok()) return status;
  const int64_t* const bounds = offsets.as<int64_t>();
  FoldFunction& add_run = sum_runs[context.cpu];
  for_ranges(context, out.numel(), values.numel() + 8 * out.numel(), [&](int64_t first, int64_t last, int) {
    for (int64_t segment = first; segment < last; ++segment) {
      float* const sum = out.as<float>() + segment;
      *sum = 0;
      add_run(sum, values.as<float>() + bounds[segment], 1, 0, bounds[segment + 1] - bounds[segment], 1);
    }
  });
  return {};
}

}  // namespace taper::kernels
