// Chooses among the instruction sets that src/kernels/simd/ is compiled for.
#pragma once

#include <array>
#include <cstddef>

#include "kernels/cpu_features.h"

// Expands `each(level, ...)` for the levels that this architecture is compiled for, the best last.
// cmake/library.cmake gives each its Highway target.
#if defined(__x86_64__)
#define TAPER_EACH_LEVEL(each, ...) \
  each(baseline, __VA_ARGS__) each(avx2, __VA_ARGS__) each(avx512, __VA_ARGS__)
#elif defined(__aarch64__)
#define TAPER_EACH_LEVEL(each, ...) each(baseline, __VA_ARGS__)
#else
#error "taper has no SIMD level for this processor"
#endif

// NOLINTBEGIN(bugprone-macro-parentheses,misc-definitions-in-headers)
#define TAPER_ADDRESS_IN_LEVEL(level, name) &level::name,
#define TAPER_DECLARE_IN_LEVEL(level, Routine, name) \
  namespace level {                                  \
  extern Routine name;                               \
  }

// Declares `name` in each level's namespace, where a file of src/kernels/simd/ defines it, and as a PerLevel
// in this one. Only dispatch.cpp defines those, so that linking another build of it drops whole levels.
#define TAPER_SIMD_ROUTINE(Routine, name)                 \
  TAPER_EACH_LEVEL(TAPER_DECLARE_IN_LEVEL, Routine, name) \
  extern const PerLevel<Routine> name TAPER_SIMD_TABLE(name)
// NOLINTEND(bugprone-macro-parentheses,misc-definitions-in-headers)

#ifndef TAPER_SIMD_TABLE
#define TAPER_SIMD_TABLE(name)
#endif

namespace taper::kernels {

struct SimdLevel {
  const char* name;
  CpuFeatures needs;
  CpuFeatures extras;  // what single kernels of the level use where the CPU has it: see uses_any
};

namespace baseline {
inline constexpr SimdLevel kLevel = {"baseline", cpu::kBaseline, 0};
}
namespace avx2 {
inline constexpr SimdLevel kLevel = {"avx2", cpu::kBaseline | cpu::kAvx2, cpu::kAvxVnni};
}
namespace avx512 {
inline constexpr SimdLevel kLevel = {"avx512", avx2::kLevel.needs | cpu::kAvx512,
                                     cpu::kAvx512Vnni | cpu::kAvx512BFloat16 | cpu::kAmx};
}

// Those of all architectures, which `taper build --cpu` and TAPER_SIMD may name.
inline constexpr std::array kKnownLevels = {&baseline::kLevel, &avx2::kLevel, &avx512::kLevel};

inline constexpr std::array kCompiledLevels = {TAPER_EACH_LEVEL(TAPER_ADDRESS_IN_LEVEL, kLevel)};

// The place in kCompiledLevels of the level in use: the best that the CPU has and that the environment
// variable TAPER_SIMD allows. The first call is an Error if there is none, so make it before any kernel runs.
size_t simd_slot();

inline const SimdLevel& simd_level() { return *kCompiledLevels[simd_slot()]; }

// Whether the level in use has one of these among its extras, and the CPU has it too.
bool uses_any(CpuFeatures extras);

// For tests and benchmarks: chooses again, as on a CPU that has no more than these. Weights packed before
// cannot be used after.
void limit_cpu_features(CpuFeatures allowed);

// What limit_cpu_features takes to come back to the present choice.
CpuFeatures cpu_features_in_use();

// One function, or one table of functions, as compiled for each level.
template <class Routine>
struct PerLevel {
  std::array<Routine*, kCompiledLevels.size()> levels;

  Routine& operator*() const { return *levels[simd_slot()]; }
  Routine* operator->() const { return &**this; }
};

}  // namespace taper::kernels
