#include "runtime/host_cpu.h"

#include <atomic>
#include <mutex>
#include <string>

#include "core/fail.h"
#include "core/fork.h"
#include "core/platform.h"

namespace taper {

namespace kernels {
// NOLINTNEXTLINE(readability-redundant-declaration)
extern const SimdLevel* const kOnlyLevel;  // from dispatch.cpp
}  // namespace kernels

namespace {

using kernels::CpuFeatures;
using kernels::kKnownLevels;
using kernels::kOnlyLevel;

constinit kernels::Cpu the_cpu;
constinit std::atomic<bool> is_chosen = false;
std::mutex choosing;

CpuFeatures allowed_features() {
  if (kOnlyLevel != nullptr) {
    if ((kOnlyLevel->needs & ~kernels::detect_cpu_features()) != 0)
      fail("this build needs a CPU with {}: build it without --cpu", kOnlyLevel->name);
    return up_to(*kOnlyLevel);
  }
  const std::string wanted = environment_variable("TAPER_SIMD");
  if (wanted.empty()) return ~CpuFeatures{0};
  std::string names;
  for (const kernels::SimdLevel* level : kKnownLevels) {
    if (wanted == level->name) return up_to(*level);
    append(names, names.empty() ? "{}" : level == kKnownLevels.back() ? " or {}" : ", {}", level->name);
  }
  fail("TAPER_SIMD is '{}', but must be {}", wanted, names);
}

}  // namespace

void limit_cpu_features(CpuFeatures allowed) {
  if (!the_cpu.choose(kernels::detect_cpu_features() & allowed))
    fail("this CPU lacks SSSE3, which taper needs");
  is_chosen = true;
}

kernels::Cpu& host_cpu() {
  if (is_chosen) return the_cpu;
  const ForkSafeLock lock(choosing);
  if (!is_chosen) limit_cpu_features(allowed_features());
  return the_cpu;
}

}  // namespace taper
