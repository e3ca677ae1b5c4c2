// What a processor can do, as bits.
#pragma once

#include <cstdint>

namespace taper::kernels {

using CpuFeatures = uint32_t;

// A feature counts only where the operating system saves the registers that it needs.
namespace cpu {
inline constexpr CpuFeatures kBaseline = 1 << 0;        // SSSE3 on x86-64; elsewhere, what the build assumes
inline constexpr CpuFeatures kAvx2 = 1 << 1;            // with FMA, F16C, BMI and BMI2
inline constexpr CpuFeatures kAvx512 = 1 << 2;          // F, VL, BW and DQ
inline constexpr CpuFeatures kAvxVnni = 1 << 3;         // int8 dot products on 256 bits
inline constexpr CpuFeatures kAvx512Vnni = 1 << 4;      // and on 512
inline constexpr CpuFeatures kAvx512BFloat16 = 1 << 5;  // bfloat16 dot products that outrun multiply-adds
inline constexpr CpuFeatures kAmx = 1 << 6;             // tiles of bytes and of bfloat16
inline constexpr CpuFeatures kArmDots = 1 << 7;         // sdot
inline constexpr CpuFeatures kArmMatrices = 1 << 8;     // i8mm
inline constexpr CpuFeatures kArmBFloat16 = 1 << 9;     // bfdot, where it outruns multiply-adds
inline constexpr CpuFeatures kArmFloat16 = 1 << 10;     // fmlal, which sums float16 products in float32

inline constexpr CpuFeatures kByteDots = kAvxVnni | kAvx512Vnni | kArmDots | kArmMatrices;
inline constexpr CpuFeatures kBFloat16Dots = kAvx512BFloat16 | kArmBFloat16;
}  // namespace cpu

CpuFeatures detect_cpu_features();

// Linux wants to be asked first, since AMX's registers make the frames of signals larger. It refuses while a
// thread has too small a stack for signals.
bool ask_for_amx();

}  // namespace taper::kernels
