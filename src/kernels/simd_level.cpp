#include "kernels/simd_level.h"

#include <atomic>
#include <string>

#include "core/fail.h"
#include "core/platform.h"

namespace taper::kernels {

// NOLINTNEXTLINE(readability-redundant-declaration)
extern const SimdLevel* const kOnlyLevel;  // from dispatch.cpp

namespace {

constexpr size_t kUnchosen = SIZE_MAX;

// Threads that choose at the same time choose alike.
constinit std::atomic<size_t> chosen_slot = kUnchosen;
constinit std::atomic<CpuFeatures> chosen_features = 0;

// All features but those that only other levels need.
CpuFeatures up_to(const SimdLevel& level) {
  CpuFeatures needed = 0;
  for (const SimdLevel* other : kKnownLevels) needed |= other->needs;
  return level.needs | ~needed;
}

CpuFeatures allowed_features() {
  if (kOnlyLevel != nullptr) {
    if ((kOnlyLevel->needs & ~detect_cpu_features()) != 0)
      fail("this build needs a CPU with {}: build it without --cpu", kOnlyLevel->name);
    return up_to(*kOnlyLevel);
  }
  const std::string wanted = environment_variable("TAPER_SIMD");
  if (wanted.empty()) return ~CpuFeatures{0};
  std::string names;
  for (const SimdLevel* level : kKnownLevels) {
    if (wanted == level->name) return up_to(*level);
    append(names, names.empty() ? "{}" : level == kKnownLevels.back() ? " or {}" : ", {}", level->name);
  }
  fail("TAPER_SIMD is '{}', but must be {}", wanted, names);
}

[[gnu::cold, gnu::noinline]] size_t choose_slot() {
  limit_cpu_features(allowed_features());
  return chosen_slot;
}

}  // namespace

[[gnu::cold]] void limit_cpu_features(CpuFeatures allowed) {
  const CpuFeatures usable = detect_cpu_features() & allowed;
  for (size_t slot = kCompiledLevels.size(); slot-- > 0;) {
    const SimdLevel& level = *kCompiledLevels[slot];
    if ((level.needs & ~usable) != 0) continue;
    chosen_features = usable & (level.needs | level.extras);
    chosen_slot = slot;
    return;
  }
  fail("this CPU lacks SSSE3, which taper needs");
}

size_t simd_slot() {
  const size_t slot = chosen_slot.load(std::memory_order_acquire);
  return slot != kUnchosen ? slot : choose_slot();
}

CpuFeatures cpu_features_in_use() {
  simd_slot();
  return chosen_features;
}

bool uses_any(CpuFeatures extras) { return (cpu_features_in_use() & extras) != 0; }

}  // namespace taper::kernels
