# The libraries: kernels built for speed, once for each SIMD level, and all the rest built for size.

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

# A library of headers alone suits any target, but those of the C library beside it do not.
function(taper_find_headers variable header)
  find_path(${variable} ${header} REQUIRED CMAKE_FIND_ROOT_PATH_BOTH PATHS /usr/include)
  if(CMAKE_CROSSCOMPILING)
    cmake_path(GET header PARENT_PATH folder)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/headers)
    file(CREATE_LINK ${${variable}}/${folder} ${PROJECT_BINARY_DIR}/headers/${folder} SYMBOLIC)
    set(${variable} ${PROJECT_BINARY_DIR}/headers PARENT_SCOPE)
  endif()
endfunction()
taper_find_headers(HIGHWAY_INCLUDE_DIR hwy/highway.h)
taper_find_headers(DLPACK_INCLUDE_DIR dlpack/dlpack.h)
taper_find_headers(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS src/kernels/*.cpp src/ops/*_loops.cpp)
file(GLOB simd_sources CONFIGURE_DEPENDS src/kernels/simd/*.cpp)
list(REMOVE_ITEM kernel_sources ${simd_sources})

if(NOT TAPER_GRADIENTS)
  list(FILTER sources EXCLUDE REGEX "/src/grad/rules/|/src/kernels/.*_gradient\\.cpp$")
  list(FILTER kernel_sources EXCLUDE REGEX "/src/kernels/.*_gradient\\.cpp$")
endif()

# Gradients have a registry of their own, so that only a program that asks for them links them.
foreach(name IN ITEMS registry gradients)
  add_custom_command(OUTPUT ${name}.cpp
    COMMAND ${CMAKE_COMMAND} -DSOURCE_DIR=${PROJECT_SOURCE_DIR}/src -DNAME=${name} -DGRADIENTS=${TAPER_GRADIENTS}
            -P ${CMAKE_CURRENT_LIST_DIR}/list_entries.cmake
    DEPENDS ${sources} ${CMAKE_CURRENT_LIST_DIR}/list_entries.cmake
    COMMENT "Listing the entries of linked_${name}()" VERBATIM)
endforeach()

list(REMOVE_ITEM sources ${simd_sources} ${kernel_sources})
list(FILTER sources EXCLUDE REGEX "/src/(tools|report|tailor|compile|quantize)/[^/]*$")  # see tools.cmake
list(FILTER sources EXCLUDE REGEX "/src/device/(runner/)?[^/]*$")  # see kit.cmake

# Objects keep their paths in an archive, by which `taper compile` finds their sources.
if(TAPER_TOOLS)
  set(CMAKE_CXX_ARCHIVE_CREATE "<CMAKE_AR> qcsP <TARGET> <OBJECTS>")
  set(CMAKE_CXX_ARCHIVE_APPEND "<CMAKE_AR> qsP <TARGET> <OBJECTS>")
  set(CMAKE_CXX_ARCHIVE_FINISH "")
endif()

add_library(taper STATIC ${sources} ${PROJECT_BINARY_DIR}/registry.cpp ${PROJECT_BINARY_DIR}/gradients.cpp)
add_library(taper::taper ALIAS taper)
target_compile_features(taper PUBLIC cxx_std_20)
taper_build_small(taper)
if(TAPER_SANITIZE MATCHES address)
  set_source_files_properties(src/core/memory.cpp PROPERTIES COMPILE_DEFINITIONS TAPER_ASAN)
endif()
if(TAPER_SANITIZE OR TAPER_QUICK_BUILD)
  taper_join_folders(taper)
  # A tailored build may define its constant instead.
  set_source_files_properties(src/formats/pt2/pickled_caches.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()
# Parsing these is half the work of compiling a typical file.
if(NOT (TAPER_QUICK_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL GNU))
target_precompile_headers(taper PRIVATE
  <algorithm> <array> <bit> <cmath> <cstring> <memory> <optional> <span> <stdexcept> <string> <unordered_map> <vector>)
endif()
if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  # RapidJSON 1.1 has a member that nothing calls, and that Clang rejects from version 19 on.
  set_source_files_properties(src/edit/graph_editor.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
    COMPILE_OPTIONS "-fdelayed-template-parsing;-Wno-unknown-warning-option;-Wno-delayed-template-parsing-in-cxx20")
endif()
target_include_directories(taper PUBLIC include)
target_include_directories(taper SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR} PUBLIC ${DLPACK_INCLUDE_DIR})
target_link_libraries(taper PRIVATE taper_options ZLIB::ZLIB Threads::Threads ${CMAKE_DL_LIBS})

# Most of a large model's load is spent in these. The tools, the shared library and the Python module hold every
# operator anyway, so they link a second build of them, for speed, ahead of the static library.
set(load_path
  core/index core/region core/sizes/expr core/sizes/sym_int core/sizes/symbols core/text
  fake/fake_pass fake/resolve formats/inflate formats/json formats/pt2/graph_reader
  formats/pt2/program_reader formats/pt2/provenance formats/strings graph/catalog graph/graph graph/value
  lower/chains lower/dead_nodes lower/merge lower/plan_writer lower/planner lower/rebuild lower/widen)
add_library(taper_quick_load INTERFACE)
set(shared_objects $<TARGET_OBJECTS:taper>)
if(NOT TAPER_SANITIZE AND NOT TAPER_QUICK_BUILD)
  list(JOIN load_path "|" pattern)
  list(TRANSFORM load_path REPLACE "(.+)" "src/\\1.cpp")
  add_library(taper_load_path OBJECT ${load_path})
  target_compile_options(taper_load_path PRIVATE -O2)
  target_include_directories(taper_load_path SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
  target_link_libraries(taper_load_path PRIVATE taper_options)
  set_target_properties(taper_load_path PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_sources(taper_quick_load INTERFACE $<TARGET_OBJECTS:taper_load_path>)
  set(shared_objects $<TARGET_OBJECTS:taper_load_path> "$<FILTER:${shared_objects},EXCLUDE,/src/(${pattern})[.]cpp>")
endif()

if(NOT EMSCRIPTEN)
  # The tests compare it with the headers.
  set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
  add_library(taper_shared SHARED ${shared_objects})
  add_library(taper::shared ALIAS taper_shared)
  set_target_properties(taper_shared PROPERTIES OUTPUT_NAME taper VERSION ${PROJECT_VERSION} SOVERSION 0
    LINKER_LANGUAGE CXX LINK_DEPENDS ${exports})
  target_compile_features(taper_shared PUBLIC cxx_std_20)
  target_include_directories(taper_shared PUBLIC include)
  target_include_directories(taper_shared SYSTEM PUBLIC ${DLPACK_INCLUDE_DIR})
  target_link_libraries(taper_shared PRIVATE taper_options ZLIB::ZLIB Threads::Threads ${CMAKE_DL_LIBS})
  if(WIN32)
    set(exports ${PROJECT_BINARY_DIR}/exports.map)
    file(READ ${CMAKE_CURRENT_LIST_DIR}/exports.map promised)
    string(REGEX MATCH "TAPER_0.*" promised "${promised}")
    file(CONFIGURE OUTPUT ${exports} CONTENT "${promised}")
  endif()
  if(NOT APPLE)
    target_link_options(taper_shared PRIVATE "LINKER:--version-script=${exports}" $<$<PLATFORM_ID:Linux>:LINKER:-Bsymbolic>)
  endif()
endif()

function(taper_add_kernels name)
  add_library(${name} OBJECT ${ARGN})
  # Nothing here throws, and a compiled model has no C++ runtime.
  target_compile_options(${name} PRIVATE -O2 -fno-exceptions)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC 12 may vectorise into MMX registers and leave them in use, which turns a later long double into NaN.
    target_compile_options(${name} PRIVATE -mno-mmx)
    # Only loops gain from padding.
    target_compile_options(${name} PRIVATE -fno-align-functions -fno-align-jumps -fno-reorder-blocks-and-partition)
  endif()
  target_link_libraries(${name} PRIVATE taper_options)
  target_sources(taper PRIVATE $<TARGET_OBJECTS:${name}>)
  if(TARGET taper_shared)
    target_sources(taper_shared PRIVATE $<TARGET_OBJECTS:${name}>)
  endif()
  if(TAPER_SANITIZE)
    target_compile_options(${name} PRIVATE -O1)
  endif()
  if(TAPER_SANITIZE OR TAPER_QUICK_BUILD)
    taper_join_folders(${name})
  endif()
endfunction()

taper_add_kernels(taper_kernels ${kernel_sources})
# These only steer the loops of others, and nearly every compiled model has them.
set(steering elementwise/chain images/depthwise_conv images/direct_conv images/sliding images/taps layout/copy loop_nest
  products/attention products/gemm products/product)
list(TRANSFORM steering REPLACE "(.+)" "src/kernels/\\1.cpp")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND NOT TAPER_SANITIZE)
  set_source_files_properties(${steering} PROPERTIES COMPILE_OPTIONS "-Os;-mstringop-strategy=vector_loop")
  # It copies whole lines of an image.
  set_source_files_properties(src/kernels/images/taps.cpp PROPERTIES COMPILE_OPTIONS "-Os;-mstringop-strategy=libcall")
endif()
# It includes the other files' headers with a macro of its own.
set_source_files_properties(src/kernels/dispatch.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

function(taper_add_simd_level level highway_target)
  taper_add_kernels(taper_${level} ${simd_sources})
  target_compile_definitions(taper_${level} PRIVATE TAPER_LEVEL=${level} HWY_BASELINE_TARGETS=${highway_target})
  # Nothing here calls what throws, either.
  target_compile_options(taper_${level} PRIVATE -fno-asynchronous-unwind-tables)
  # Padding before loops, and a second copy of their tests, would be 7% of the code and gain no time.
  target_compile_options(taper_${level} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-tree-ch -fno-align-loops>)
  target_include_directories(taper_${level} SYSTEM PRIVATE ${HIGHWAY_INCLUDE_DIR})
endfunction()

include(${CMAKE_CURRENT_LIST_DIR}/simd-levels.cmake)

# Not the innermost loops: their counters would say little and cost much.
if(TAPER_FUZZ)
  target_compile_options(taper PRIVATE -fsanitize=fuzzer-no-link)
  target_compile_options(taper_kernels PRIVATE -fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp)
endif()
