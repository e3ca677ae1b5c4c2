// Rounds one row of a weight to codes, with the scales that leave the least squared error.
#pragma once

#include <cstdint>
#include <span>

namespace taper::quant {

inline constexpr int64_t kGroup = 32;

struct RowToRound {
  std::span<const float> weights;
  std::span<const float> emphasis;  // what the squared error of each counts for
  std::span<float> restored;        // filled with what the codes stand for
};

// Returns the scale. With a `run`, the codes in each run of so many are small enough for CPUs without VNNI to
// add four products in 16 bits: see kernels::IntegerMatrix.
float round_to_int8(const RowToRound& row, int64_t run, int8_t* codes);

// Each group gets a bfloat16 scale and 16 bytes, which hold its first half in their low nibbles.
void round_to_int4(const RowToRound& row, uint8_t* codes, uint16_t* scales);

}  // namespace taper::quant
