// Chooses among the instruction sets that src/kernels/simd/ is compiled for.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace taper::kernels {

// On Arm there is only the baseline, which is NEON.
enum class SimdLevel { kBaseline, kAvx2, kAvx512 };
inline constexpr size_t kSimdLevelCount = 3;

// The best level of this CPU.
SimdLevel supported_simd_level();

// The level in use: the supported one, or a lower one named by the environment variable TAPER_SIMD.
SimdLevel simd_level();

// For tests and benchmarks. Weights packed at one level cannot be used at another.
void force_simd_level(SimdLevel level);

// "baseline", "avx2" or "avx512".
std::string_view simd_level_name(SimdLevel level);

// One function, or one table of functions, as compiled for each level.
template <class Routine>
struct PerLevel {
  std::array<Routine*, kSimdLevelCount> levels;

  Routine& operator*() const { return *levels[static_cast<size_t>(simd_level())]; }
  Routine* operator->() const { return &**this; }
};

}  // namespace taper::kernels

// Declares `name` in each level's namespace, where a file of src/kernels/simd/ defines it, and as a PerLevel
// in this one. Only dispatch.cpp defines those, so that linking another build of it drops whole levels.
// NOLINTBEGIN(bugprone-macro-parentheses,misc-definitions-in-headers)
#define TAPER_SIMD_ROUTINE(Routine, name) \
  namespace baseline {                    \
  extern Routine name;                    \
  }                                       \
  namespace avx2 {                        \
  extern Routine name;                    \
  }                                       \
  namespace avx512 {                      \
  extern Routine name;                    \
  }                                       \
  extern const PerLevel<Routine> name TAPER_SIMD_TABLE(name)
// NOLINTEND(bugprone-macro-parentheses,misc-definitions-in-headers)

#ifndef TAPER_SIMD_TABLE
#define TAPER_SIMD_TABLE(name)
#endif
