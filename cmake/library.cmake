# The static library: kernels built for speed, once for each SIMD level, and all the rest built for size.

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
file(GLOB kernel_sources CONFIGURE_DEPENDS src/kernels/*.cpp src/ops/*_loops.cpp)
file(GLOB simd_sources CONFIGURE_DEPENDS src/kernels/simd/*.cpp)
list(REMOVE_ITEM sources ${simd_sources})

if(NOT TAPER_GRADIENTS)
  list(FILTER sources EXCLUDE REGEX "/src/grad/rules/|/src/kernels/[a-z_]+_gradient\\.cpp$")
endif()

# Gradients have a registry of their own, so that only a program that asks for them links them.
foreach(name IN ITEMS registry gradients)
  add_custom_command(OUTPUT ${name}.cpp
    COMMAND ${CMAKE_COMMAND} -DSOURCE_DIR=${PROJECT_SOURCE_DIR}/src -DNAME=${name} -DGRADIENTS=${TAPER_GRADIENTS}
            -P ${CMAKE_CURRENT_LIST_DIR}/list_entries.cmake
    DEPENDS ${sources} ${CMAKE_CURRENT_LIST_DIR}/list_entries.cmake
    COMMENT "Listing the entries of linked_${name}()" VERBATIM)
endforeach()

add_library(taper STATIC ${sources} ${PROJECT_BINARY_DIR}/registry.cpp ${PROJECT_BINARY_DIR}/gradients.cpp)
add_library(taper::taper ALIAS taper)
target_compile_features(taper PUBLIC cxx_std_20)
target_compile_options(taper PRIVATE -Os)
set_source_files_properties(${kernel_sources} PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
# Parsing these is half the work of compiling a typical file.
target_precompile_headers(taper PRIVATE
  <algorithm> <array> <bit> <cmath> <cstring> <memory> <optional> <span> <stdexcept> <string> <unordered_map> <vector>)
target_include_directories(taper PUBLIC include)
target_include_directories(taper SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
target_link_libraries(taper PRIVATE taper_options ZLIB::ZLIB Threads::Threads)

function(taper_add_simd_level level highway_target)
  add_library(taper_${level} OBJECT ${simd_sources})
  target_compile_definitions(taper_${level} PRIVATE TAPER_LEVEL=${level} HWY_BASELINE_TARGETS=${highway_target})
  # Nothing here throws, or calls what does.
  target_compile_options(taper_${level} PRIVATE -O2 -fno-exceptions -fno-asynchronous-unwind-tables)
  target_include_directories(taper_${level} SYSTEM PRIVATE ${HIGHWAY_INCLUDE_DIR})
  target_link_libraries(taper_${level} PRIVATE taper_options)
  target_sources(taper PRIVATE $<TARGET_OBJECTS:taper_${level}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  taper_add_simd_level(baseline HWY_SSSE3)
  taper_add_simd_level(avx2 HWY_AVX2)
  taper_add_simd_level(avx512 HWY_AVX3)
else()
  taper_add_simd_level(baseline HWY_NEON)
endif()
