// Random numbers. An element depends only on the seed, on the number of the draw and on its own position.
#pragma once

#include <cstdint>

#include "core/context.h"

namespace taper::kernels {

// SplitMix64 (Steele, Lea and Flood, 2014), which can start at any position.
class RandomStream {
 public:
  explicit RandomStream(uint64_t key) : key_(key) {}

  // The stream of the state's next draw.
  static RandomStream draw(RandomState& state) {
    return RandomStream(RandomStream(RandomStream(state.seed).at(0)).at(state.draws++));
  }

  uint64_t at(uint64_t position) const {
    uint64_t bits = key_ + (position + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  // In [0, 1).
  double real_at(uint64_t position) const {
    return static_cast<double>(static_cast<int64_t>(at(position) >> 11)) * 0x1p-53;
  }

 private:
  uint64_t key_;
};

// Each takes one draw. Floats are uniform in [0, 1), and integers over all 64 bits.
void fill_random(Context& context, float* out, int64_t count);
void fill_random(Context& context, double* out, int64_t count);
void fill_random(Context& context, int64_t* out, int64_t count);

}  // namespace taper::kernels
