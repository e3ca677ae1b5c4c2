# Compiler settings that all of taper's own targets share.

add_library(taper_options INTERFACE)
target_compile_features(taper_options INTERFACE cxx_std_20)
target_include_directories(taper_options INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_options(taper_options INTERFACE
  -Wall -Wextra $<$<BOOL:${TAPER_WERROR}>:-Werror>
  # A section for each function and table lets the linker drop them singly.
  -ffunction-sections -fdata-sections
  # Only a fused multiply-add that the code spells out, so that results do not depend on the optimiser.
  -ffp-contract=off -fno-math-errno
  # The same objects go into the static library, the shared one and the Python module.
  $<$<NOT:$<BOOL:${EMSCRIPTEN}>>:-fPIC> $<$<NOT:$<PLATFORM_ID:Emscripten,Darwin,iOS>>:-fno-semantic-interposition>
  -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
target_link_options(taper_options INTERFACE LINKER:$<IF:$<BOOL:${APPLE}>,-dead_strip,--gc-sections>)
if(EMSCRIPTEN)
  # Such objects link with threads or without.
  target_compile_options(taper_options INTERFACE -pthread)
elseif(MINGW)
  # GCC spills AVX registers as if the stack were aligned for them, which it is not on Windows.
  target_compile_options(taper_options INTERFACE -Wa,-muse-unaligned-vector-move -Wa,-mbig-obj)
  # Windows has none of the compiler's own libraries.
  target_link_options(taper_options INTERFACE -static)
endif()

if(TAPER_ALLOW_LIST)
  # A semicolon cannot pass through CMake's lists, so the string has it as an escape.
  list(JOIN TAPER_ALLOW_LIST "\\073" allowed)
  target_compile_definitions(taper_options INTERFACE TAPER_ALLOW_LIST="${allowed}")
endif()

if(TAPER_SANITIZE)
  add_compile_options(-fsanitize=${TAPER_SANITIZE} -fno-sanitize-recover=all -g1 -D_GLIBCXX_ASSERTIONS)
  add_compile_options($<$<CXX_COMPILER_ID:Clang>:-fsanitize-ignorelist=${CMAKE_CURRENT_LIST_DIR}/sanitizer-ignorelist.txt>)
  add_link_options(-fsanitize=${TAPER_SANITIZE})
endif()

# For what goes into runners and is not hot.
function(taper_build_small target)
  target_compile_options(${target} PRIVATE -Os)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU"
     AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
    # Shorter instructions, and no padding of each small table to 32 bytes.
    target_compile_options(${target} PRIVATE -Oz -malign-data=abi -fno-move-loop-invariants)
    # GCC does not count the unwinding tables, which grow with each function and with each of its exits.
    target_compile_options(${target} PRIVATE --param=uninlined-function-insns=16 -fno-optimize-sibling-calls)
  endif()
endfunction()

# Compiles each folder of a target's sources as one unit, which takes a fraction of the time. It is not for
# what goes into runners: the linker can drop a file's literals only as a whole.
function(taper_join_folders target)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(IS_PREFIX PROJECT_BINARY_DIR ${source} generated)
    if(generated)
      continue()
    endif()
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE folder)
    cmake_path(GET folder PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "${folder}" folder)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP of_${folder})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # GCC takes the joined sources for headers.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()
