# A toolchain file for WebAssembly with SIMD. scripts/with-emscripten puts the compiler on the path.

find_program(emcc emcc REQUIRED)
file(REAL_PATH ${emcc} emcc)
cmake_path(GET emcc PARENT_PATH emscripten)
set(CMAKE_CXX_FLAGS_INIT "-msimd128 -fwasm-exceptions -sSUPPORT_LONGJMP=wasm")
include(${emscripten}/cmake/Modules/Platform/Emscripten.cmake)
