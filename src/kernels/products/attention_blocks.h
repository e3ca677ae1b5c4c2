// What attention and its gradient share: finding a head's rows, and the keys that a block of queries sees.
#pragma once

#include <algorithm>
#include <cstring>

#include "core/view.h"
#include "kernels/products/scores.h"
#include "kernels/tasks.h"

namespace taper::kernels {

template <class T>
const T* head_row(const View& view, int64_t batch, int64_t head, int64_t row) {
  return view.as<T>() + batch * view.strides[0] + head * view.strides[1] + row * view.strides[2];
}

// Whether a block's mask hides the keys [first, first + kLineFloats) from all of its queries.
inline bool hides_line(const ScoreBlock& block, int64_t first) {
  constexpr uint64_t kTwoMinusInfinities = 0xFF800000FF800000;
  const bool additive = block.bias != nullptr;
  const int64_t size = additive ? sizeof(float) : 1;
  const auto* mask = additive ? reinterpret_cast<const uint8_t*>(block.bias) : block.keep;
  // From the last query, which sees most under a causal mask.
  for (int64_t query = block.mask_stride == 0 ? 0 : block.queries - 1; query >= 0; --query) {
    for (int64_t byte = 0; byte < kLineFloats * size; byte += sizeof(uint64_t)) {
      uint64_t word = 0;
      std::memcpy(&word, mask + (query * block.mask_stride + first) * size + byte, sizeof(word));
      if (word != (additive ? kTwoMinusInfinities : 0)) return false;
    }
  }
  return true;
}

// How many of a block's keys are left without the hidden ones at its end.
inline int64_t keys_in_sight(const ScoreBlock& block) {
  int64_t keys = std::clamp<int64_t>(block.causal_keys + block.queries - 1, 0, block.keys);
  if ((block.keep == nullptr && block.bias == nullptr) || block.keys < kLineFloats) return keys;
  while (keys > 0 && hides_line(block, std::max<int64_t>(keys - kLineFloats, 0))) keys -= kLineFloats;
  return std::max<int64_t>(keys, 0);
}

}  // namespace taper::kernels
