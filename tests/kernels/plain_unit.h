// A matrix unit in plain loops. It runs the unit's callers on any CPU, and touches all the memory that a real
// one may, where a sanitizer can see it.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>

#include "core/half.h"
#include "kernels/products/matrix_unit.h"

namespace taper::kernels {
namespace plain_unit {

inline thread_local bool is_entered = false;

template <class Element, class Gathered>
void gather_as(const RowRuns& from, int64_t first, int64_t count, float* to, int64_t to_stride) {
  constexpr int64_t kInLine = kUnitWords * 4 / sizeof(Gathered);
  const int64_t depth = from.segments * from.run;
  for (int64_t row = 0; row < count; ++row) {
    const Element* const start = static_cast<const Element*>(from.data) + from.start(first + row);
    auto* const out = reinterpret_cast<Gathered*>(to + row * to_stride);
    std::fill_n(out, round_up(depth, kInLine), 0);
    if (from.run % kInLine != 0) std::fill_n(out + depth, kInLine - from.run % kInLine, 0);
    for (int64_t k = 0; k < depth; ++k) {
      const Element element = start[from.segment_offsets[k / from.run] + k % from.run];
      out[k] = sizeof(Element) == 1 ? static_cast<Gathered>(element) : to_bfloat16(element);
    }
  }
}

inline void gather(const RowRuns& from, int64_t first, int64_t count, float* to, int64_t to_stride) {
  (from.has_floats ? gather_as<float, uint16_t> : gather_as<uint8_t, uint8_t>)(from, first, count, to,
                                                                               to_stride);
}

inline void add_word(int32_t& sum, const std::byte* a, const std::byte* b) {
  for (int at = 0; at < 4; ++at)
    sum += reinterpret_cast<const uint8_t*>(a)[at] * reinterpret_cast<const int8_t*>(b)[at];
}

inline void add_word(float& sum, const std::byte* a, const std::byte* b) {
  uint16_t halves[4];
  std::memcpy(halves, a, 4);
  std::memcpy(halves + 2, b, 4);
  sum += from_bfloat16(halves[0]) * from_bfloat16(halves[2]) +
         from_bfloat16(halves[1]) * from_bfloat16(halves[3]);
}

// Of the rows and columns that only fill up a tile, the last stands for all.
template <class Sum>
void multiply(const UnitProduct& product) {
  EXPECT_TRUE(is_entered);
  const int64_t rows = round_up(product.rows, kUnitLines);
  const int64_t columns = round_up(product.columns, kUnitWords);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      if ((row >= product.rows && row + 1 < rows) || (column >= product.columns && column + 1 < columns))
        continue;
      std::byte* const out = product.sums + row * product.sums_stride + 4 * column;
      const std::byte* const a = product.a[row / kUnitLines] + row % kUnitLines * product.a_stride;
      const std::byte* b = product.b + column / kUnitWords * product.block_stride + column % kUnitWords * 4;
      Sum sum = 0;
      if (product.accumulates) std::memcpy(&sum, out, sizeof sum);
      for (const int64_t start : std::span(product.segment_offsets, product.segments)) {
        for (int64_t k = 0; k < product.steps * kUnitLineBytes; k += 4, b += product.b_stride)
          add_word(sum, a + start + k, b);
      }
      std::memcpy(out, &sum, sizeof sum);
    }
  }
}

}  // namespace plain_unit

inline constexpr MatrixUnit kPlainUnit = {[](UnitSettings&) { plain_unit::is_entered = true; },
                                          [](const UnitSettings&) { plain_unit::is_entered = false; },
                                          plain_unit::gather, plain_unit::multiply<int32_t>,
                                          plain_unit::multiply<float>};

}  // namespace taper::kernels
