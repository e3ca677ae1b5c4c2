#include "kernels/cpu_features.h"

#ifdef __x86_64__
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#elif defined(__aarch64__) && defined(__APPLE__)
#include <sys/sysctl.h>
#endif

#include <array>

namespace taper::kernels {

#if defined(__x86_64__)

namespace {

enum CpuidRegister : uint8_t { kEax, kEbx, kEcx, kEdx };

// Bits of XCR0.
constexpr uint32_t kYmmState = 0x06;
constexpr uint32_t kZmmState = 0xE6;
constexpr uint32_t kTileState = 0x60000;

// The compilers' names for these differ.
constexpr uint32_t kAmxBits = 1 << 22 | 1 << 24 | 1 << 25;

// A feature needs all the bits of each of its rows.
struct CpuidBits {
  CpuFeatures feature;
  uint8_t leaf;
  uint8_t subleaf;
  CpuidRegister in;
  uint32_t saved_state;
  uint32_t bits;
};

constexpr auto kCpuidBits = std::to_array<CpuidBits>({
    {cpu::kBaseline, 1, 0, kEcx, 0, bit_SSSE3},
    {cpu::kAvx2, 1, 0, kEcx, kYmmState, bit_AVX | bit_FMA | bit_F16C},
    {cpu::kAvx2, 7, 0, kEbx, kYmmState, bit_AVX2 | bit_BMI | bit_BMI2},
    {cpu::kAvx512, 7, 0, kEbx, kZmmState, bit_AVX512F | bit_AVX512VL | bit_AVX512BW | bit_AVX512DQ},
    {cpu::kAvxVnni, 7, 1, kEax, kYmmState, bit_AVXVNNI},
    {cpu::kAvx512Vnni, 7, 0, kEcx, kZmmState, bit_AVX512VNNI},
    {cpu::kAvx512BFloat16, 7, 1, kEax, kZmmState, bit_AVX512BF16},
    {cpu::kAvx512BFloat16, 0, 0, kEcx, 0, signature_AMD_ecx},  // Intel's is slower than FMA
    {cpu::kAmx, 7, 0, kEdx, kTileState, kAmxBits},
    {cpu::kAmx, 7, 1, kEax, kZmmState, bit_AVX512BF16},
});

// Zeros for a leaf that the CPU lacks.
[[gnu::noinline]] unsigned cpuid(unsigned leaf, unsigned subleaf, CpuidRegister in) {
  std::array<unsigned, 4> found{};
  __get_cpuid_count(leaf, subleaf, &found[kEax], &found[kEbx], &found[kEcx], &found[kEdx]);
  return found[in];
}

}  // namespace

// __builtin_cpu_supports would link 5 KB of libgcc, and a static constructor.
CpuFeatures detect_cpu_features() {
  unsigned saved = 0;
  if ((cpuid(1, 0, kEcx) & bit_OSXSAVE) != 0) asm volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  CpuFeatures listed = 0;
  CpuFeatures lacking = 0;
  for (const CpuidBits& row : kCpuidBits) {
    listed |= row.feature;
    if ((row.bits & ~cpuid(row.leaf, row.subleaf, row.in)) != 0 || (row.saved_state & ~saved) != 0)
      lacking |= row.feature;
  }
  return listed & ~lacking;
}

#elif defined(__aarch64__) && defined(__linux__)

// Older headers lack the names of these bits.
CpuFeatures detect_cpu_features() {
  const auto listed = [](unsigned word, int bit, CpuFeatures feature) {
    return (getauxval(word) >> bit & 1) != 0 ? feature : 0;
  };
  return cpu::kBaseline | listed(AT_HWCAP, 20, cpu::kArmDots) | listed(AT_HWCAP, 23, cpu::kArmFloat16) |
         listed(AT_HWCAP2, 13, cpu::kArmMatrices) | listed(AT_HWCAP2, 14, cpu::kArmBFloat16);
}

#elif defined(__aarch64__) && defined(__APPLE__)

// Apple's cores multiply and add floats on four pipes, which bfdot is not known to beat.
CpuFeatures detect_cpu_features() {
  const auto listed = [](const char* name, CpuFeatures feature) {
    int value = 0;
    size_t size = sizeof value;
    return sysctlbyname(name, &value, &size, nullptr, 0) == 0 && value != 0 ? feature : 0;
  };
  return cpu::kBaseline | listed("hw.optional.arm.FEAT_DotProd", cpu::kArmDots) |
         listed("hw.optional.arm.FEAT_FHM", cpu::kArmFloat16) |
         listed("hw.optional.arm.FEAT_I8MM", cpu::kArmMatrices);
}

#else

CpuFeatures detect_cpu_features() { return cpu::kBaseline; }

#endif

// Not through libc, of which a compiled model may use only the memory and math functions.
bool ask_for_amx() {
  int64_t result = -1;
#if defined(__x86_64__) && defined(__linux__)
  constexpr int64_t kArchPrctl = 158;
  constexpr int64_t kRequestPermission = 0x1023;
  constexpr int64_t kTileData = 18;
  asm volatile("syscall"
               : "=a"(result)
               : "a"(kArchPrctl), "D"(kRequestPermission), "S"(kTileData)
               : "rcx", "r11", "memory");
#endif
  return result == 0;
}

}  // namespace taper::kernels
