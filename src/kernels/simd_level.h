// Chooses among the instruction sets that src/kernels/simd/ is compiled for.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>

#include "kernels/cpu_features.h"

// Expands `each(level, ...)` for the levels that this architecture is compiled for, the best last.
// cmake/simd-levels.cmake gives each its Highway target.
#if defined(__x86_64__)
#define TAPER_EACH_LEVEL(each, ...) \
  each(baseline, __VA_ARGS__) each(avx2, __VA_ARGS__) each(avx512, __VA_ARGS__)
#else
#define TAPER_EACH_LEVEL(each, ...) each(baseline, __VA_ARGS__)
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
  char name[12];
  CpuFeatures needs;
  CpuFeatures extras;  // what single kernels of the level use where the CPU has it: see uses_any
};

namespace baseline {
#ifdef __aarch64__
inline constexpr SimdLevel kLevel = {
    "baseline", cpu::kBaseline, cpu::kArmDots | cpu::kArmMatrices | cpu::kArmBFloat16 | cpu::kArmFloat16};
#else
inline constexpr SimdLevel kLevel = {"baseline", cpu::kBaseline, 0};
#endif
}  // namespace baseline
namespace avx2 {
inline constexpr SimdLevel kLevel = {"avx2", cpu::kBaseline | cpu::kAvx2, cpu::kAvxVnni};
}
namespace avx512 {
inline constexpr SimdLevel kLevel = {"avx512", avx2::kLevel.needs | cpu::kAvx512,
                                     cpu::kAvx512Vnni | cpu::kAvx512BFloat16 | cpu::kAmx};
}

#ifdef __x86_64__
inline constexpr const char* kArchitectureMacro = "__x86_64__";
#elif defined(__aarch64__)
inline constexpr const char* kArchitectureMacro = "__aarch64__";
#elif defined(__arm__)
inline constexpr const char* kArchitectureMacro = "__arm__";
#else
inline constexpr const char* kArchitectureMacro = "__wasm__";
#endif

// Those of all architectures, which `taper build --cpu` and TAPER_SIMD may name.
inline constexpr auto kKnownLevels = std::array{&baseline::kLevel, &avx2::kLevel, &avx512::kLevel};

inline constexpr auto kCompiledLevels = std::array{TAPER_EACH_LEVEL(TAPER_ADDRESS_IN_LEVEL, kLevel)};

struct MatrixUnit;

// What kernels run on. It comes with their Context, so that they need no global.
class Cpu {
 public:
  // Takes the best level that these features allow. Returns false if there is none.
  bool choose(CpuFeatures usable);

  size_t slot() const { return slot_; }  // in kCompiledLevels
  const SimdLevel& level() const { return *kCompiledLevels[slot_]; }

  // Those that the level needs, and those of its extras that were usable.
  CpuFeatures features() const { return features_; }
  bool uses_any(CpuFeatures extras) const { return (features_ & extras) != 0; }

  // The first call asks the operating system, and its answer holds.
  bool may_use_amx() const;

  // For tests, on any processor. Weights packed before one is set cannot be used after.
  const MatrixUnit* emulated_unit = nullptr;
  bool emulates_bfloat16_dots = false;

 private:
  size_t slot_ = 0;
  CpuFeatures features_ = 0;
  mutable std::atomic<int> amx_answer_ = 0;
};

// All features but those that only other levels need.
constexpr CpuFeatures up_to(const SimdLevel& level) {
  CpuFeatures needed = 0;
  for (const SimdLevel* other : kKnownLevels) needed |= other->needs;
  return level.needs | ~needed;
}

// One function, or one table of functions, as compiled for each level.
template <class Routine>
struct PerLevel {
  std::array<Routine*, kCompiledLevels.size()> levels;

  Routine& operator[](const Cpu& cpu) const { return *levels[kCompiledLevels.size() > 1 ? cpu.slot() : 0]; }
};

}  // namespace taper::kernels
