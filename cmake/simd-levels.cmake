# Calls taper_add_simd_level for each level of the target processor.
# As TAPER_EACH_LEVEL in src/kernels/simd_level.h lists them.
if(EMSCRIPTEN)
  taper_add_simd_level(baseline HWY_WASM)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  taper_add_simd_level(baseline HWY_SSSE3)
  taper_add_simd_level(avx2 HWY_AVX2)
  taper_add_simd_level(avx512 HWY_AVX3)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64|ARM64|armv7")
  taper_add_simd_level(baseline HWY_NEON)
else()
  message(FATAL_ERROR "taper has no SIMD level for the processor '${CMAKE_SYSTEM_PROCESSOR}'")
endif()
