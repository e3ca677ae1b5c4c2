// The file of a compiled model's weights: a header, an offset for each Block, the blocks, and a checksum.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/context.h"

namespace taper::device {

struct WeightsHeader {
  static constexpr uint64_t kMagic = 0x31772d7265706174;  // "taper-w1"

  // A block that is not in the file has the offset 0. If it is state, it starts as zeros.
  const uint64_t* offsets() const { return reinterpret_cast<const uint64_t*>(this + 1); }

  uint64_t magic = kMagic;
  int64_t fingerprint = 0;
  uint64_t bytes = 0;  // before the checksum, and a multiple of kAlignment
};

// It runs at the speed of memory without any instruction set of its own, which a CRC does not.
uint64_t weights_checksum(Context& context, const std::byte* weights, int64_t bytes);

}  // namespace taper::device
