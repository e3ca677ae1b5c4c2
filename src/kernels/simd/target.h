// Brings in Highway for one instruction set. The build compiles each file of this folder once for each level,
// with TAPER_LEVEL naming its namespace and HWY_BASELINE_TARGETS its Highway target.
//
// No file gets -m flags: Highway's pragmas, between HWY_BEFORE_NAMESPACE() and HWY_AFTER_NAMESPACE(), confine
// the wider instructions to that code. Otherwise the linker could keep an AVX-512 copy of a shared inline
// function, such as std::min, for all callers.
#pragma once

#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLE_PCLMUL_AES
#include "core/processor.h"

// A microcontroller has no vectors, so Highway makes each of four numbers. A file whose routines agree with
// others on no layout defines TAPER_ANY_LANES first, and gets plain loops in a tenth of the code.
#if TAPER_MICROCONTROLLER && defined(TAPER_ANY_LANES)
#define HWY_COMPILE_ONLY_SCALAR
#define HWY_BROKEN_EMU128 1
#undef HWY_COMPILE_ONLY_STATIC
#undef HWY_BASELINE_TARGETS
#else
#define HWY_BROKEN_EMU128 0  // the fault is in GCC's vectoriser, which has nothing to do there
#endif
#include <hwy/highway.h>

#define TAPER_IS_PLAINEST (HWY_TARGET == HWY_SSSE3 || HWY_TARGET == HWY_WASM || TAPER_MICROCONTROLLER)

namespace taper::kernels::TAPER_LEVEL {
namespace hn = hwy::HWY_NAMESPACE;

// The level has at most 16 small registers and no fused multiply-add, so large tiles would not fit.
inline constexpr bool kIsPlainest = TAPER_IS_PLAINEST;
}  // namespace taper::kernels::TAPER_LEVEL
