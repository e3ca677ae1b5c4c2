#include "kernels/simd_level.h"

#include <algorithm>
#include <optional>
#include <string>

#include "core/fail.h"
#include "core/platform.h"

namespace taper::kernels {
namespace {

constinit std::optional<SimdLevel> forced_level;

SimdLevel choose_level() {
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
  if (__builtin_cpu_supports("x86-64-v4")) return SimdLevel::kAvx512;
  if (__builtin_cpu_supports("x86-64-v3")) return SimdLevel::kAvx2;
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
