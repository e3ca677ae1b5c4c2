# The rules of a compiled model's project, whose CMakeLists.txt names its sources. They give the library ${name} and,
# on Linux, the runner; or for --target wasm, the module.

find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h PATHS /usr/include CMAKE_FIND_ROOT_PATH_BOTH REQUIRED)
# Only that folder, since the build machine's other headers may lie beside it.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/highway)
file(CREATE_LINK ${HIGHWAY_INCLUDE_DIR}/hwy ${PROJECT_BINARY_DIR}/highway/hwy SYMBOLIC)

add_library(${name}_options INTERFACE)
target_compile_features(${name}_options INTERFACE cxx_std_20)
target_include_directories(${name}_options INTERFACE taper/include taper/src)
target_compile_options(${name}_options INTERFACE -ffunction-sections -fdata-sections -ffp-contract=off -fno-math-errno
  -fno-exceptions -fno-rtti -fno-asynchronous-unwind-tables -fno-unwind-tables)
# Libraries share their kernels only where those are the same.
target_compile_definitions(${name}_options INTERFACE TAPER_COMPILED taper=taper_${salt}
  $<$<BOOL:${only_level}>:TAPER_ONLY_LEVEL=${only_level}>)
set_source_files_properties(${name}_weights.cpp PROPERTIES
  COMPILE_DEFINITIONS TAPER_WEIGHTS="${PROJECT_SOURCE_DIR}/weights" OBJECT_DEPENDS ${PROJECT_SOURCE_DIR}/weights)

set(fast -O2)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "cortex-m")
  set(fast -Os)
  # With so few registers, values that are moved out of loops only fill the stack.
  target_compile_options(${name}_options INTERFACE
    $<$<CXX_COMPILER_ID:GNU>:-fno-move-loop-invariants -fno-tree-loop-im -fno-tree-dominator-opts -fno-tree-scev-cprop>)
endif()

set(objects "")
macro(taper_add_part part optimisation)
  add_library(${name}_${part} OBJECT ${ARGN})
  target_compile_options(${name}_${part} PRIVATE ${optimisation})
  target_link_libraries(${name}_${part} PRIVATE ${name}_options)
  list(APPEND objects $<TARGET_OBJECTS:${name}_${part}>)
  list(APPEND parts ${name}_${part})
endmacro()

macro(taper_add_simd_level level highway_target)
  if(simd_sources AND (NOT only_level OR only_level STREQUAL "${level}"))
    taper_add_part(${level} ${fast} ${simd_sources})
    target_compile_definitions(${name}_${level} PRIVATE TAPER_LEVEL=${level} HWY_BASELINE_TARGETS=${highway_target})
    target_include_directories(${name}_${level} SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/highway)
  endif()
endmacro()

set(simd_sources ${sources})
list(FILTER simd_sources INCLUDE REGEX /kernels/simd/)
list(FILTER sources EXCLUDE REGEX /kernels/simd/)
set(hot_sources ${sources})
list(FILTER hot_sources INCLUDE REGEX "/kernels/|_loops.cpp$|^operators")
list(REMOVE_ITEM sources ${hot_sources})
set(parts "")
taper_add_part(cold -Os ${sources})
taper_add_part(hot ${fast} ${hot_sources})
include(${CMAKE_CURRENT_LIST_DIR}/simd-levels.cmake)

# The sources also hold code that only taper's tools call, and which must go before anything is linked.
if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF" AND NOT EMSCRIPTEN)
  set(whole ${PROJECT_BINARY_DIR}/${name}.o)
  if(${name}_weights.cpp IN_LIST sources)
    list(APPEND functions ${name}_weights)
  endif()
  list(TRANSFORM functions PREPEND --undefined=)
  add_custom_command(OUTPUT ${whole}
    COMMAND ${CMAKE_LINKER} -r --gc-sections --unique ${functions} ${objects} -o ${whole}
    COMMAND ${CMAKE_OBJCOPY} --strip-unneeded --wildcard --weaken-symbol=_Z* ${whole}
    DEPENDS ${parts} ${objects} COMMAND_EXPAND_LISTS VERBATIM)
  add_library(${name} STATIC ${whole})
  target_link_libraries(${name} INTERFACE m)
else()
  add_library(${name} STATIC ${objects})
  target_link_options(${name} INTERFACE LINKER:$<IF:$<BOOL:${APPLE}>,-dead_strip,--gc-sections>)
endif()
set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
target_include_directories(${name} INTERFACE ${PROJECT_SOURCE_DIR})

if(PROJECT_IS_TOP_LEVEL AND EMSCRIPTEN AND runner_sources MATCHES web[.]cpp)
  taper_add_part(runner -Os ${runner_sources})
  add_executable(module ${objects})
  set_target_properties(module PROPERTIES OUTPUT_NAME ${name} SUFFIX .wasm LINKER_LANGUAGE C)
  target_link_options(module PRIVATE -Os -Wno-version-check --no-entry -sSTANDALONE_WASM -sMALLOC=emmalloc
    -sEXPORTED_FUNCTIONS=_malloc,_free -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=1MB)
elseif(PROJECT_IS_TOP_LEVEL AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  taper_add_part(runner -Os ${runner_sources})
  add_executable(run ${objects})
  set_target_properties(run PROPERTIES LINKER_LANGUAGE C)
  target_link_libraries(run PRIVATE m -pthread)
  target_link_options(run PRIVATE LINKER:--gc-sections)
endif()
