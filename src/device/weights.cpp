#include "device/weights.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace taper::device {

uint64_t weights_checksum(Context& context, const std::byte* weights, int64_t bytes) {
  constexpr int64_t kPartBytes = 1 << 20;
  const auto mixed = [](uint64_t hash, uint64_t word) {
    return std::rotl((hash + word) * 0x9E3779B97F4A7C15, 31);
  };
  std::atomic<uint32_t> sum = 0;
  context.run_tasks(ceil_div(bytes, kPartBytes), [&](int64_t part, int /*worker*/) {
    uint64_t lanes[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    const std::byte* const end = weights + std::min(bytes, (part + 1) * kPartBytes);
    for (const std::byte* line = weights + part * kPartBytes; line < end; line += sizeof(lanes)) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the end
      __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(line) + 2048));
#if !TAPER_MICROCONTROLLER
#pragma GCC unroll 8
#endif
      for (size_t lane = 0; lane < std::size(lanes); ++lane) {
        uint64_t word = 0;
        std::memcpy(&word, line + lane * sizeof(word), sizeof(word));
        lanes[lane] = mixed(lanes[lane], word);
      }
    }
    auto hash = static_cast<uint64_t>(part);
    for (const uint64_t lane : lanes) hash = mixed(hash, lane);
    sum += static_cast<uint32_t>(hash ^ hash >> 32);
  });
  return sum;
}

}  // namespace taper::device
