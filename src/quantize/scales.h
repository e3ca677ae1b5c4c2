// Searches for the scales that leave weights the least squared error.
#pragma once

#include <cstdint>
#include <span>

namespace taper::quant {

inline constexpr int64_t kGroup = 32;

// With each aligned pair of codes within this in sum, AVX2's vpmaddubsw cannot saturate.
inline constexpr float kPairLimit = 128;

// By value, unlike std::clamp, so that loops vectorise.
inline float limited(float x, float low, float high) {
  x = x < low ? low : x;
  return x > high ? high : x;
}

// Next to this constant floats are whole numbers, so the addition rounds.
inline float whole(float x) { return (x + 0x1.8p23F) - 0x1.8p23F; }

// The first of a pair bears half of what their sum is over the limit, and the second all that is left.
inline float first_of_pair(float x, float other, float limit) {
  return whole(limited(x - (x + other - limited(x + other, -limit, limit)) / 2, -127, 127));
}

inline float second_of_pair(float x, float first, float limit) {
  return whole(limited(limited(x, -limit - first, limit - first), -127, 127));
}

inline float int4_code(float x) { return whole(limited(x, -8, 7)); }

struct Row {
  std::span<const float> weights;
  std::span<const float> emphasis;  // what the squared error of each counts for
};

// With a `run`, the pairs in each run of so many codes are to keep to their limit.
float int8_scale(const Row& row, int64_t run);

// Of the group at `start`. A bfloat16 holds it exactly.
float int4_scale(const Row& row, int64_t start);

}  // namespace taper::quant
