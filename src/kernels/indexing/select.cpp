// Narrows the range of keys by histograms, until few enough elements are left to partition.
#include <algorithm>
#include <array>
#include <span>

#include "kernels/indexing/order.h"
#include "kernels/indexing/sort_key.h"
#include "kernels/ranges.h"

namespace taper::kernels {
namespace {

constexpr int64_t kFewCandidates = 128;
constexpr int kBinBits = 10;

template <class T>
int64_t select_in_row(std::span<const T> row, int64_t place) {
  int64_t lowest = INT64_MAX;
  int64_t highest = INT64_MIN;
  for (const T x : row) {
    lowest = std::min(lowest, sort_key(x));
    highest = std::max(highest, sort_key(x));
  }
  // The candidates are those whose keys lie at most `range` above `low`.
  auto low = static_cast<uint64_t>(lowest);
  uint64_t range = static_cast<uint64_t>(highest) - low;
  const auto above_low = [&](T x) { return static_cast<uint64_t>(sort_key(x)) - low; };
  for (int64_t candidates = std::ssize(row); candidates > kFewCandidates && range > 0;) {
    const int shift = std::max(static_cast<int>(std::bit_width(range)) - kBinBits, 0);
    std::array<int64_t, 1 << kBinBits> counts;
    std::fill_n(counts.begin(), (range >> shift) + 1, 0);
    for (const T x : row) {
      if (above_low(x) <= range) ++counts[above_low(x) >> shift];
    }
    uint64_t bin = 0;
    for (; place >= counts[bin]; ++bin) place -= counts[bin];
    candidates = counts[bin];
    low += bin << shift;
    range = std::min(range - (bin << shift), (uint64_t{1} << shift) - 1);
  }
  std::array<Keyed, kFewCandidates> few;
  int64_t count = 0;
  for (int64_t at = 0; at < std::ssize(row); ++at) {
    if (above_low(row[at]) > range) continue;
    if (range == 0 && place-- == 0) return at;
    if (range > 0) few[count++] = {sort_key(row[at]), at};
  }
  std::nth_element(few.begin(), few.begin() + place, few.begin() + count, ByKey{true});
  return few[place].position;
}

}  // namespace

template <class T>
Status select_by_place(Context& context, const View& x, const View& places, const View& out) {
  const int64_t width = x.size(-1);
  for (const int64_t place : std::span(places.as<int64_t>(), places.numel())) {
    if (place < 0 || place >= width) return {"a row of {} has no place {}", width, place};
  }
  for_ranges(context, out.numel(), 16 * x.numel(), [&](int64_t row, int64_t last, int) {
    for (; row < last; ++row)
      out.as<int64_t>()[row] = select_in_row<T>({x.as<T>() + row * width, x.as<T>() + (row + 1) * width},
                                                places.as<int64_t>()[row]);
  });
  return {};
}
template Status select_by_place<float>(Context&, const View&, const View&, const View&);
template Status select_by_place<double>(Context&, const View&, const View&, const View&);
template Status select_by_place<int64_t>(Context&, const View&, const View&, const View&);
template Status select_by_place<uint8_t>(Context&, const View&, const View&, const View&);

}  // namespace taper::kernels
