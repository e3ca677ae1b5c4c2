// Random bits that are the same on every platform, which the standard library's shuffles and distributions
// are not.
#pragma once

#include <cstdint>

namespace taper {

// SplitMix64.
inline uint64_t next_random(uint64_t& state) {
  uint64_t word = state += 0x9E3779B97F4A7C15;
  word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9;
  word = (word ^ (word >> 27)) * 0x94D049BB133111EB;
  return word ^ (word >> 31);
}

}  // namespace taper
