#include "kernels/simd_level.h"

#include <algorithm>
#include <optional>
#include <string>

#include "core/fail.h"
#include "core/platform.h"

namespace taper::kernels {

extern const std::optional<SimdLevel> kOnlyLevel;  // from dispatch.cpp

namespace {

constinit std::optional<SimdLevel> forced_level;

SimdLevel choose_level() {
  if (kOnlyLevel > supported_simd_level()) {
    fail("this build needs a CPU with {}: build it without --cpu", simd_level_name(*kOnlyLevel));
  }
  if (kOnlyLevel) return *kOnlyLevel;
  const std::string wanted = environment_variable("TAPER_SIMD");
  if (wanted.empty()) return supported_simd_level();
  for (const SimdLevel level : {SimdLevel::kBaseline, SimdLevel::kAvx2, SimdLevel::kAvx512}) {
    if (wanted == simd_level_name(level)) return std::min(level, supported_simd_level());
  }
  fail("TAPER_SIMD is '{}', but must be baseline, avx2 or avx512", wanted);
}

}  // namespace

SimdLevel supported_simd_level() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("ssse3")) fail("this CPU lacks SSSE3, which taper needs");
  // Every CPU with these three has F16C too, which Highway's AVX2 target also uses.
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2")) {
    const bool wide = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq");
    return wide ? SimdLevel::kAvx512 : SimdLevel::kAvx2;
  }
#endif
  return SimdLevel::kBaseline;
}

SimdLevel simd_level() {
  static const SimdLevel chosen = choose_level();
  return forced_level.value_or(chosen);
}

void force_simd_level(SimdLevel level) { forced_level = std::min(level, supported_simd_level()); }

std::string_view simd_level_name(SimdLevel level) {
  if (level == SimdLevel::kAvx512) return "avx512";
  return level == SimdLevel::kAvx2 ? "avx2" : "baseline";
}

}  // namespace taper::kernels
