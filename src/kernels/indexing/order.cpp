#include "kernels/indexing/order.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <span>

#include "kernels/indexing/sort_key.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

// Roughly how many multiply-adds of a matrix product take as long as one unpredictable comparison.
constexpr int64_t kComparisonCost = 64;

template <class T>
Keyed keyed(const T* row, int64_t position, bool descending) {
  const int64_t key = sort_key(row[position]);
  return {descending ? ~key : key, position};
}

constexpr int64_t kScreenBlock = 32;

// Has no branch, so that it is vectorised.
template <class T>
bool any_may_beat(const T* block, T worst, bool descending) {
  int beaten = 0;
  if (descending) {
    for (int64_t at = 0; at < kScreenBlock; ++at) beaten += static_cast<int>(block[at] <= worst);
  } else {
    for (int64_t at = 0; at < kScreenBlock; ++at) beaten += static_cast<int>(block[at] >= worst);
  }
  return beaten != kScreenBlock;
}

// Lists the elements that are among the best `count` when their turn comes. Few are, and a partial sort
// ignores the others. Returns the list's end.
template <class T>
Keyed* screen(std::span<const T> row, int64_t count, bool descending, Keyed* best, Keyed* listed) {
  for (int64_t at = 0; at < count; ++at) *listed++ = best[at] = keyed(row.data(), at, descending);
  std::make_heap(best, best + count, ByKey());
  for (int64_t start = count; start < std::ssize(row); start += kScreenBlock) {
    const int64_t end = std::min<int64_t>(start + kScreenBlock, std::ssize(row));
    if (end - start == kScreenBlock && !any_may_beat(&row[start], row[best->position], descending)) continue;
    for (int64_t at = start; at < end; ++at) {
      const Keyed next = keyed(row.data(), at, descending);
      if (next.key >= best->key) continue;
      std::pop_heap(best, best + count, ByKey());
      *listed++ = best[count - 1] = next;
      std::push_heap(best, best + count, ByKey());
    }
  }
  return listed;
}

constexpr int64_t kShortestForRadix = 256;

// Stable, a byte of the keys' range at a time. Returns which of the two holds the result.
Keyed* radix_sort(Keyed* items, Keyed* spare, int64_t count) {
  int64_t lowest = INT64_MAX;
  int64_t highest = INT64_MIN;
  for (const Keyed& item : std::span(items, count)) {
    lowest = std::min(lowest, item.key);
    highest = std::max(highest, item.key);
  }
  const auto above_lowest = [&](int64_t key) {
    return static_cast<uint64_t>(key) - static_cast<uint64_t>(lowest);
  };
  for (int shift = 0; shift < static_cast<int>(std::bit_width(above_lowest(highest))); shift += 8) {
    std::array<int64_t, 256> places{};
    for (const Keyed& item : std::span(items, count)) ++places[above_lowest(item.key) >> shift & 255];
    if (places[0] == count) continue;
    std::exclusive_scan(places.begin(), places.end(), places.begin(), int64_t{0});
    for (const Keyed& item : std::span(items, count))
      spare[places[above_lowest(item.key) >> shift & 255]++] = item;
    std::swap(items, spare);
  }
  return items;
}

void arrange(Keyed* first, Keyed* last, int64_t count, Ordering how) {
  if (how >= Ordering::kTop) {
    std::nth_element(first, first + count - 1, last, ByKey());
    last = first + count - 1;
  }
  if (how != Ordering::kTopUnsorted) std::sort(first, last, ByKey{how == Ordering::kStable});
}

}  // namespace

template <class T>
void order(Context& context, const View& x, bool descending, Ordering how, const View& out) {
  if (out.numel() == 0) return;
  const int64_t width = x.size(-1);
  const int64_t count = out.size(-1);
  const bool few = how == Ordering::kFirstBest || (how >= Ordering::kTop && count <= width / 64);
  const int64_t rows = x.numel() / width;
  auto* const scratch = context.scratch<Keyed>((width + count) * std::min<int64_t>(rows, context.workers()));
  if (context.measuring) return;
  const int64_t cost = x.numel() * (few ? 8 : kComparisonCost * std::bit_width(static_cast<uint64_t>(width)));
  for_each_item(context, rows, cost, [&](int64_t row, int worker) {
    const std::span<const T> elements(x.as<T>() + row * width, width);
    Keyed* items = scratch + (rows < context.workers() ? row : worker) * (width + count);
    if (few) {
      std::partial_sort(items, items + count, screen(elements, count, descending, items + width, items),
                        ByKey());
    } else {
      for (int64_t at = 0; at < width; ++at) items[at] = keyed(elements.data(), at, descending);
      if (how == Ordering::kStable && count == width && width >= kShortestForRadix) {
        items = radix_sort(items, items + width, width);
      } else {
        arrange(items, items + width, count, how);
      }
    }
    for (int64_t at = 0; at < count; ++at) out.as<int64_t>()[row * count + at] = items[at].position;
  });
}

template <class T>
void order_rows(const View& x, const View& out) {
  const std::span<int64_t> positions(out.as<int64_t>(), out.numel());
  const int64_t width = x.size(1);
  std::iota(positions.begin(), positions.end(), int64_t{0});
  std::sort(positions.begin(), positions.end(), [&](int64_t a, int64_t b) {
    for (int64_t at = 0; at < width; ++at) {
      const int64_t left = sort_key(x.as<T>()[a * width + at]);
      const int64_t right = sort_key(x.as<T>()[b * width + at]);
      if (left != right) return left < right;
    }
    return a < b;
  });
}

template <class T>
void search_sorted(Context& context, const View& sorted, const View& values, bool right, const View& out) {
  // Each step of a search waits for the one before, so several searches take turns.
  constexpr int64_t kTogether = 8;
  if (out.numel() == 0) return;
  const int64_t width = sorted.size(-1);
  const int64_t length = values.size(-1);
  const int64_t groups = ceil_div(length, kTogether);
  const int64_t steps = std::bit_width(static_cast<uint64_t>(width));
  for_each_item(context, out.numel() / length * groups, out.numel() * kComparisonCost * steps,
                [&](int64_t item, int) {
                  const T* const row = sorted.as<T>() + item / groups * width;
                  const int64_t first = item / groups * length + item % groups * kTogether;
                  const int64_t count = std::min(kTogether, length - item % groups * kTogether);
                  const T* const sought = values.as<T>() + first;
                  // Not std::lower_bound: nothing promises that the row is in order.
                  std::array<int64_t, kTogether> lows{};
                  std::array<int64_t, kTogether> highs;
                  highs.fill(width);
                  for (int64_t step = 0; step < steps; ++step) {
                    for (int64_t at = 0; at < count; ++at) {
                      // A search that has ended probes again to no effect.
                      const int64_t middle = std::min((lows[at] + highs[at]) >> 1, width - 1);
                      // As masks, since a branch would be mispredicted half of the time.
                      const int64_t open = -static_cast<int64_t>(lows[at] < highs[at]);
                      const int64_t below =
                          -static_cast<int64_t>(right ? row[middle] > sought[at] : row[middle] >= sought[at]);
                      highs[at] += (middle - highs[at]) & below & open;
                      lows[at] += (middle + 1 - lows[at]) & ~below & open;
                    }
                  }
                  std::copy_n(lows.begin(), count, out.as<int64_t>() + first);
                });
}

template void order<float>(Context&, const View&, bool, Ordering, const View&);
template void order<double>(Context&, const View&, bool, Ordering, const View&);
template void order<int64_t>(Context&, const View&, bool, Ordering, const View&);
template void order<uint8_t>(Context&, const View&, bool, Ordering, const View&);
template void order_rows<float>(const View&, const View&);
template void order_rows<double>(const View&, const View&);
template void order_rows<int64_t>(const View&, const View&);
template void search_sorted<float>(Context&, const View&, const View&, bool, const View&);
template void search_sorted<double>(Context&, const View&, const View&, bool, const View&);
template void search_sorted<int64_t>(Context&, const View&, const View&, bool, const View&);

}  // namespace taper::kernels
