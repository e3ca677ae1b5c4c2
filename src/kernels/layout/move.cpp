#include "kernels/layout/move.h"

#include <cstring>

#include "core/processor.h"

namespace taper::kernels {
namespace {

// `Bytes` is 0 for any size.
template <size_t Bytes>
void move_singly(std::byte* to, const std::byte* from, Sweep inner, Sweep outer, size_t bytes = Bytes) {
  for (ptrdiff_t row = 0; row < outer.size; ++row) {
    for (ptrdiff_t i = 0; i < inner.size; ++i) {
      std::memcpy(to + row * outer.to_step + i * inner.to_step,
                  from + row * outer.from_step + i * inner.from_step, Bytes != 0 ? Bytes : bytes);
    }
  }
}

bool transposes(int64_t element, const Sweep& inner, const Sweep& outer) {
  return element == 4 && inner.to_step == 4 && outer.from_step == 4 && outer.size >= 4;
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): once, to gather a row that repeats
void move_tile(const Cpu& cpu, std::byte* to, const std::byte* from, int64_t element, const Sweep& inner,
               const Sweep& outer) {
  if constexpr (kIsMicrocontroller)
    return element == 4 ? move_singly<4>(to, from, inner, outer)
                        : move_singly<0>(to, from, inner, outer, element);
  if (inner.to_step == element && (inner.from_step == element || inner.from_step == 0) &&
      inner.size * element >= kMinRowBytes) {
    return move_rows[cpu](to, from, element, inner, outer);
  }
  if (inner.to_step == element && inner.from_step == -element && inner.size * element >= kMinRowBytes)
    return move_reversed[cpu](to, from, element, inner, outer);
  if (transposes(element, inner, outer)) {
    if (inner.size >= 4) return move_transposed[cpu](to, from, element, inner, outer);
    if (inner.size == 3 && outer.to_step == 12)
      return move_three_planes[cpu](to, from, element, inner, outer);
  }
  if (outer.from_step == 0 && outer.size > 1 && inner.to_step == element &&
      inner.size * element >= kMinRowBytes) {
    move_tile(cpu, to, from, element, inner, {});
    return move_rows[cpu](to + outer.to_step, to, element, {inner.size, element, element},
                          {outer.size - 1, outer.to_step, 0});
  }
  // A very short inner loop would spend its time starting and stopping.
  const bool swapped = inner.size < 8 && outer.size > inner.size;
  const Sweep& first = swapped ? outer : inner;
  const Sweep& second = swapped ? inner : outer;
  switch (element) {
    case 1: return move_singly<1>(to, from, first, second);
    case 2: return move_singly<2>(to, from, first, second);
    case 4: return move_singly<4>(to, from, first, second);
    default: return move_singly<8>(to, from, first, second);
  }
}

}  // namespace taper::kernels
