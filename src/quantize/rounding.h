// Rounds a layer's rows to codes, each code making up for the errors of those before it.
#pragma once

#include "quantize/feedback.h"
#include "quantize/scales.h"

namespace taper::quant {

class Rounder {
 public:
  Rounder(const Layer& layer, const Feedback& feedback);

  // Returns the scale. `first_channel` is that of the row's group of filters.
  float to_int8(const Row& row, int64_t first_channel, int8_t* codes);

  // Each group gets a bfloat16 scale.
  void to_int8_groups(const Row& row, int64_t first_channel, int8_t* codes, uint16_t* scales);

  // Each group gets a bfloat16 scale and 16 bytes, which hold its first half in their low nibbles.
  void to_int4(const Row& row, int64_t first_channel, uint8_t* codes, uint16_t* scales);

  // For each weight of the last row, the error that no earlier code could foresee.
  std::span<const float> misses() const { return misses_; }

 private:
  // choose(place, wanted) picks a code, and returns what it stands for.
  template <class Choose>
  void round(const Row& row, int64_t first_channel, const Choose& choose);

  // store(place, code) keeps each code, which lies from `least` to -least - 1.
  template <class Store>
  void round_groups(const Row& row, int64_t first_channel, float least, uint16_t* scales, const Store& store);

  const Layer& layer_;
  const Feedback& feedback_;
  std::vector<float> errors_;   // of the current tap
  std::vector<float> carried_;  // each error with the share of the earlier ones in its block
  std::vector<float> misses_;
};

}  // namespace taper::quant
