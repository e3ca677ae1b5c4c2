// Brings in Highway for one instruction set. The build compiles each file of this folder once for each level,
// with TAPER_LEVEL naming its namespace and HWY_BASELINE_TARGETS its Highway target.
//
// No file gets -m flags: Highway's pragmas, between HWY_BEFORE_NAMESPACE() and HWY_AFTER_NAMESPACE(), confine
// the wider instructions to that code. Otherwise the linker could keep an AVX-512 copy of a shared inline
// function, such as std::min, for all callers.
#pragma once

#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLE_PCLMUL_AES
#include <hwy/highway.h>

namespace taper::kernels::TAPER_LEVEL {
namespace hn = hwy::HWY_NAMESPACE;

// The level has 16 small registers and no fused multiply-add, so large tiles would not fit.
inline constexpr bool kIsPlainest = HWY_TARGET == HWY_SSSE3 || HWY_ARCH_WASM;
}  // namespace taper::kernels::TAPER_LEVEL
