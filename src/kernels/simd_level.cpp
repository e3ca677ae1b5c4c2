#include "kernels/simd_level.h"

namespace taper::kernels {

[[gnu::cold]] bool Cpu::choose(CpuFeatures usable) {
  for (size_t slot = kCompiledLevels.size(); slot-- > 0;) {
    const SimdLevel& level = *kCompiledLevels[slot];
    if ((level.needs & ~usable) != 0) continue;
    features_ = usable & (level.needs | level.extras);
    slot_ = slot;
    return true;
  }
  return false;
}

bool Cpu::may_use_amx() const {
  if (!uses_any(cpu::kAmx)) return false;
  int unasked = 0;
  if (amx_answer_ == unasked) amx_answer_.compare_exchange_strong(unasked, ask_for_amx() ? 1 : -1);
  return amx_answer_ > 0;
}

}  // namespace taper::kernels
