#include "kernels/simd_level.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <algorithm>
#include <optional>
#include <string>

#include "core/fail.h"
#include "core/platform.h"

namespace taper::kernels {

// NOLINTNEXTLINE(readability-redundant-declaration)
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

// __builtin_cpu_supports would link 5 KB of libgcc, and a static constructor.
SimdLevel supported_simd_level() {
#ifdef __x86_64__
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  unsigned basic = 0;
  unsigned extended = 0;
  std::array<unsigned, 3> unused{};
  __get_cpuid(1, &unused[0], &unused[1], &basic, &unused[2]);
  __get_cpuid_count(7, 0, &unused[0], &extended, &unused[1], &unused[2]);
  if (!has(basic, bit_SSSE3)) fail("this CPU lacks SSSE3, which taper needs");
  if (has(basic, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C) &&
      has(extended, bit_AVX2 | bit_BMI | bit_BMI2)) {
    // XCR0 says which registers the operating system saves.
    constexpr unsigned kYmmState = 0x06;
    constexpr unsigned kZmmState = 0xE6;
    unsigned saved = 0;
    asm volatile("xgetbv" : "=a"(saved), "=d"(unused[0]) : "c"(0));
    if (has(saved, kZmmState) && has(extended, bit_AVX512F | bit_AVX512VL | bit_AVX512BW | bit_AVX512DQ)) {
      return SimdLevel::kAvx512;
    }
    if (has(saved, kYmmState)) return SimdLevel::kAvx2;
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
