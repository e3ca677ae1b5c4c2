// A run that is not a whole number of vectors ends with one that overlaps its neighbour, so nothing has a
// tail.
#include "kernels/layout/move.h"

#include <algorithm>
#include <cstring>

#include "kernels/simd/transposed.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {
namespace {

constexpr hn::Full128<float> kQuad;
using Quad = hn::Vec128<float>;

HWY_INLINE Quad load_quad(const std::byte* from) {
  return hn::LoadU(kQuad, reinterpret_cast<const float*>(from));
}
HWY_INLINE void store_quad(Quad values, std::byte* to) {
  hn::StoreU(values, kQuad, reinterpret_cast<float*>(to));
}

template <class Word>
HWY_INLINE uint64_t repeat_word(const std::byte* from) {
  Word word = 0;
  std::memcpy(&word, from, sizeof(word));
  return word * (~uint64_t{0} / static_cast<Word>(~Word{0}));
}

HWY_INLINE uint64_t repeat_element(const std::byte* from, int64_t element) {
  if (element == 4) return repeat_word<uint32_t>(from);
  if (element == 8) return repeat_word<uint64_t>(from);
  return element == 2 ? repeat_word<uint16_t>(from) : repeat_word<uint8_t>(from);
}

template <int64_t Width>
HWY_INLINE void move_rows_by(std::byte* to, const std::byte* from, int64_t element, Sweep inner,
                             Sweep outer) {
  const hn::FixedTag<uint8_t, Width> d;
  const int64_t last = inner.size * element - Width;
  for (int64_t row = 0; row < outer.size; ++row) {
    auto* target = reinterpret_cast<uint8_t*>(to + row * outer.to_step);
    const std::byte* start = from + row * outer.from_step;
    if (inner.from_step == 0) {
      const auto pattern =
          hn::BitCast(d, hn::Set(hn::FixedTag<uint64_t, Width / 8>(), repeat_element(start, element)));
      for (int64_t i = 0; i < last; i += Width) hn::StoreU(pattern, d, target + i);
      hn::StoreU(pattern, d, target + last);
    } else {
      const auto* source = reinterpret_cast<const uint8_t*>(start);
      for (int64_t i = 0; i < last; i += Width) hn::StoreU(hn::LoadU(d, source + i), d, target + i);
      hn::StoreU(hn::LoadU(d, source + last), d, target + last);
    }
  }
}

// Whole vectors are stored, each from as many rows of the source.
HWY_INLINE void move_transposed_widely(std::byte* to, const std::byte* from, Sweep inner, Sweep outer) {
  for (int64_t next_column = 0; next_column < inner.size; next_column += kLanes) {
    const int64_t column = std::min(next_column, inner.size - kLanes);
    for (int64_t next_row = 0; next_row < outer.size; next_row += 4) {
      const int64_t row = std::min(next_row, outer.size - 4);
      const std::byte* source = from + column * inner.from_step + row * 4;
      asm(""
          : "+r"(source), "+r"(inner.from_step));  // or the compiler keeps every row's address, on the stack
      Floats words[4];
      load_transposed(
          [&](int lane) { return reinterpret_cast<const float*>(source + lane * inner.from_step); }, words);
      std::byte* target = to + row * outer.to_step + column * 4;
      TAPER_UNROLL for (int at = 0; at < 4; ++at)
          store(words[at], reinterpret_cast<float*>(target + at * outer.to_step));
    }
  }
}

}  // namespace

void move_rows(std::byte* to, const std::byte* from, int64_t element, const Sweep& inner,
               const Sweep& outer) {
  constexpr int64_t kVectorBytes = kLanes * sizeof(float);
  if constexpr (kVectorBytes > kMinRowBytes) {
    if (inner.size * element < kVectorBytes)
      return move_rows_by<kMinRowBytes>(to, from, element, inner, outer);
  }
  move_rows_by<kVectorBytes>(to, from, element, inner, outer);
}

void move_reversed(std::byte* to, const std::byte* from, int64_t element, const Sweep& inner,
                   const Sweep& outer) {
  const hn::FixedTag<uint8_t, kMinRowBytes> d;
  const auto order = hn::Xor(hn::Iota(d, 0), hn::Set(d, static_cast<uint8_t>(kMinRowBytes - element)));
  const int64_t last = inner.size * element - kMinRowBytes;
  for (int64_t row = 0; row < outer.size; ++row) {
    auto* const target = reinterpret_cast<uint8_t*>(to + row * outer.to_step);
    const auto* const source =
        reinterpret_cast<const uint8_t*>(from + (row * outer.from_step + element - kMinRowBytes));
    for (int64_t i = 0; i < last; i += kMinRowBytes)
      hn::StoreU(hn::TableLookupBytes(hn::LoadU(d, source - i), order), d, target + i);
    hn::StoreU(hn::TableLookupBytes(hn::LoadU(d, source - last), order), d, target + last);
  }
}

void move_transposed(std::byte* to, const std::byte* from, int64_t, const Sweep& inner, const Sweep& outer) {
  const int64_t to_step = outer.to_step;
  const int64_t from_step = inner.from_step;
  const int64_t rows = outer.size;
  const int64_t columns = inner.size;
  if (kLanes > 4 && columns >= kLanes) return move_transposed_widely(to, from, inner, outer);
  for (int64_t next_row = 0; next_row < rows; next_row += 4) {
    const int64_t row = std::min(next_row, rows - 4);
    for (int64_t next_column = 0; next_column < columns; next_column += 4) {
      const int64_t column = std::min(next_column, columns - 4);
      const std::byte* source = from + column * from_step + row * 4;
      const Quad a = load_quad(source);
      const Quad b = load_quad(source + from_step);
      const Quad c = load_quad(source + 2 * from_step);
      const Quad d = load_quad(source + 3 * from_step);
      const Quad low_ac = hn::InterleaveLower(kQuad, a, c);
      const Quad low_bd = hn::InterleaveLower(kQuad, b, d);
      const Quad high_ac = hn::InterleaveUpper(kQuad, a, c);
      const Quad high_bd = hn::InterleaveUpper(kQuad, b, d);
      std::byte* target = to + row * to_step + column * 4;
      store_quad(hn::InterleaveLower(kQuad, low_ac, low_bd), target);
      store_quad(hn::InterleaveUpper(kQuad, low_ac, low_bd), target + to_step);
      store_quad(hn::InterleaveLower(kQuad, high_ac, high_bd), target + 2 * to_step);
      store_quad(hn::InterleaveUpper(kQuad, high_ac, high_bd), target + 3 * to_step);
    }
  }
}

void move_three_planes(std::byte* to, const std::byte* from, int64_t, const Sweep& inner,
                       const Sweep& outer) {
  const int64_t plane = inner.from_step;
  const int64_t pixels = outer.size;
  for (int64_t next = 0; next < pixels; next += 4) {
    const int64_t pixel = std::min(next, pixels - 4);
    const std::byte* source = from + pixel * 4;
    hn::StoreInterleaved3(load_quad(source), load_quad(source + plane), load_quad(source + 2 * plane), kQuad,
                          reinterpret_cast<float*>(to) + pixel * 3);
  }
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();
