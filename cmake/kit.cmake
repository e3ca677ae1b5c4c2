# The kit that `taper build` and `taper compile` work from: lib/taper beside build/taper, or beside the installed bin/.

set(kit ${PROJECT_BINARY_DIR}/lib/taper)
file(MAKE_DIRECTORY ${kit})

find_library(TAPER_STATIC_ZLIB libz.a REQUIRED)
file(REAL_PATH ${TAPER_STATIC_ZLIB} static_zlib)

# A runner's main(), and what it shares with the taper command.
set(call_sources calls inputs numbers progress summary terminal train_options)
list(TRANSFORM call_sources REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/cli/shared/\\1.cpp")
add_library(taper_calls OBJECT EXCLUDE_FROM_ALL ${call_sources})
file(GLOB runner_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cli/runner/*.cpp)
add_library(taper_runner STATIC EXCLUDE_FROM_ALL ${runner_sources} $<TARGET_OBJECTS:taper_calls>)
add_library(taper::runner ALIAS taper_runner)
foreach(target IN ITEMS taper_calls taper_runner)
  taper_build_small(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cli)
  target_include_directories(${target} SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
  target_link_libraries(${target} PRIVATE taper_options)
endforeach()
set_target_properties(taper_runner PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${kit})

# What runs a compiled model, and its runner.
file(GLOB_RECURSE device_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/device/*.cpp)
add_library(taper_device STATIC EXCLUDE_FROM_ALL ${device_sources})
taper_build_small(taper_device)
target_compile_options(taper_device PRIVATE -fno-exceptions)
if(NOT TAPER_SANITIZE)  # UBSan checks virtual calls by type information
  target_compile_options(taper_device PRIVATE -fno-rtti)
endif()
target_link_libraries(taper_device PRIVATE taper_options taper)
set_target_properties(taper_device PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${kit})

# A fixed address spares a relocation for each pointer in a table, and one segment for code and constants
# spares the padding between them.
set(runner_link_flags -pthread -no-pie -s -Wl,--gc-sections -Wl,-O1 -Wl,--sort-section=alignment
  -Wl,-z,noseparate-code -Wl,--build-id=none)
set(kit_compile_flags -std=c++20 -fPIC -ffunction-sections -fdata-sections -ffp-contract=off -fno-math-errno)
if(TAPER_SANITIZE)
  list(APPEND runner_link_flags -fsanitize=${TAPER_SANITIZE})
endif()
list(JOIN kit_compile_flags "\n" lines)
file(CONFIGURE OUTPUT ${kit}/compile_flags CONTENT "${lines}\n")
list(JOIN runner_link_flags "\n" lines)
file(CONFIGURE OUTPUT ${kit}/link_flags CONTENT "${lines}\n")
set(kit_scripts tailored-config.cmake compiled-project.cmake simd-levels.cmake runner.ld
  wasm32-emscripten.cmake cortex-m4.cmake ../scripts/with-emscripten)
list(TRANSFORM kit_scripts PREPEND ${CMAKE_CURRENT_LIST_DIR}/)
foreach(script IN LISTS kit_scripts)
  configure_file(${script} ${kit} COPYONLY)
endforeach()

file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${kit}/include SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src ${kit}/src SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/web ${kit}/web SYMBOLIC)
file(CREATE_LINK ../../libtaper.a ${kit}/libtaper.a SYMBOLIC)
file(CREATE_LINK ${static_zlib} ${kit}/libz.a SYMBOLIC)
set_target_properties(taper_runner PROPERTIES TAPER_KIT ${kit})

include(${CMAKE_CURRENT_LIST_DIR}/add_runtime.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/compile.cmake)
