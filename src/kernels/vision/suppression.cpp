#include "kernels/vision/suppression.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace taper::kernels {
namespace {

constexpr int64_t kBoxesAtOnce = 16;

// Side by side, so that comparing a box with all of them is vector code.
template <class T>
struct Survivors {
  std::array<T, kBoxesAtOnce> left, top, right, bottom, area;
};

template <class T>
bool suppresses(const Survivors<T>& kept, const T* box, T area, T threshold) {
  const T left = box[0];
  const T top = box[1];
  const T right = box[2];
  const T bottom = box[3];
  std::array<T, kBoxesAtOnce> widths;
  std::array<T, kBoxesAtOnce> heights;
  for (int64_t at = 0; at < kBoxesAtOnce; ++at) {
    widths[at] = std::max(T{0}, std::min(kept.right[at], right) - std::max(kept.left[at], left));
    heights[at] = std::max(T{0}, std::min(kept.bottom[at], bottom) - std::max(kept.top[at], top));
  }
  int above = 0;
  for (int64_t at = 0; at < kBoxesAtOnce; ++at) {
    const T shared = widths[at] * heights[at];
    above |= shared / (kept.area[at] + area - shared) > threshold ? -1 : 0;
  }
  return above != 0;
}

}  // namespace

template <class T>
void surviving_boxes(Context& context, const View& boxes, double threshold, bool* survives) {
  auto* const kept = context.scratch<Survivors<T>>(ceil_div(boxes.size(0), kBoxesAtOnce));
  if (context.measuring) return;
  // Rounded down, it compares with any T as the double does.
  auto limit = static_cast<T>(threshold);
  if (limit > threshold) limit = std::nextafter(limit, T{-INFINITY});
  int64_t count = 0;
  for (int64_t at = 0; at < boxes.size(0); ++at) {
    const T* const box = boxes.as<T>() + 4 * at;
    const T area = (box[2] - box[0]) * (box[3] - box[1]);
    survives[at] = std::none_of(kept, kept + ceil_div(count, kBoxesAtOnce),
                                [&](const Survivors<T>& some) { return suppresses(some, box, area, limit); });
    if (!survives[at]) continue;
    Survivors<T>& last = kept[count / kBoxesAtOnce];
    const int64_t place = count++ % kBoxesAtOnce;
    if (place == 0) {
      last = {};
      last.area.fill(NAN);  // so that a free place suppresses nothing
    }
    last.left[place] = box[0];
    last.top[place] = box[1];
    last.right[place] = box[2];
    last.bottom[place] = box[3];
    last.area[place] = area;
  }
}

template void surviving_boxes<float>(Context&, const View&, double, bool*);
template void surviving_boxes<double>(Context&, const View&, double, bool*);

}  // namespace taper::kernels
