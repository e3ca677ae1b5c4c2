// Searches for the scales that leave weights the least squared error.
#pragma once

#include <cstdint>
#include <span>

namespace taper::quant {

inline constexpr int64_t kGroup = 32;

// Of each eight codes, 0, 1, 4 and 5 are one set, and the rest another. Where a set's positive codes add up
// to no more than this, and likewise its negative ones, CPUs without VNNI can add its products in 16 bits.
inline constexpr float kSetLimit = 128;
inline constexpr int kSetSize = 4;
inline constexpr float kNoSetLimit = 127 * kSetSize;

constexpr int64_t set_of(int64_t place) { return place % 4 / 2; }
constexpr int64_t member_of(int64_t place) { return place % 2 + place % 8 / 4 * 2; }

// By value, unlike std::clamp, so that loops vectorise.
inline float limited(float x, float low, float high) {
  x = x < low ? low : x;
  return x > high ? high : x;
}

// Next to this constant floats are whole numbers, so the addition rounds.
inline float whole(float x) { return (x + 0x1.8p23F) - 0x1.8p23F; }

inline float positive_part(float x) { return x > 0 ? x : 0; }

// What a set's codes have left of their limit.
struct SetRoom {
  // It bears its share of what it and the later members, whose parts of each sign add up to these, are over.
  [[gnu::always_inline]] float take(float x, float later_above, float later_below) {
    const float up = positive_part(x);
    const float down = positive_part(-x);
    const float over = up + later_above > above ? up + later_above : above + 0x1p-20F;
    const float under = down + later_below > below ? down + later_below : below + 0x1p-20F;
    const float code = whole(limited(up * (above / over) - down * (below / under), -127, 127));
    above -= positive_part(code);
    below -= positive_part(-code);
    return code;
  }

  float above;
  float below;
};

inline float group_code(float x, float least) { return whole(limited(x, least, -least - 1)); }

struct Row {
  std::span<const float> weights;
  std::span<const float> emphasis;  // what the squared error of each counts for
};

// With a `run`, the sets in each run of so many codes are to keep to their limit.
float int8_scale(const Row& row, int64_t run);

// Of the group at `start`, whose codes begin at -8 or -128. A bfloat16 holds it exactly.
float group_scale(const Row& row, int64_t start, float least_code);

}  // namespace taper::quant
