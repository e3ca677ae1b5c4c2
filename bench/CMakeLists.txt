# The programs behind docs/performance.md. They are built only when they are named.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(probe probe/probe.cpp)
target_link_libraries(probe PRIVATE taper_commands)

if(TAPER_MICROBENCH)
  find_package(benchmark REQUIRED)
  add_executable(microbench micro/kernels.cpp micro/machine.cpp)
  set_source_files_properties(micro/machine.cpp PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast")
  target_link_libraries(microbench PRIVATE taper taper_options benchmark::benchmark)
endif()
