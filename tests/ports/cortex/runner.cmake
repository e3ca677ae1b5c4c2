# Adds runner.cpp to a compiled model's project. The board's first 4 MB hold all but the heap and the stack.
set(source ${CMAKE_CURRENT_LIST_DIR}/../../../src)
add_executable(run ${CMAKE_CURRENT_LIST_DIR}/runner.cpp ${source}/device/runner/tensors.cpp ${objects})
set_target_properties(run PROPERTIES LINKER_LANGUAGE C)
target_compile_options(run PRIVATE -Os)
target_include_directories(run BEFORE PRIVATE ${source} ${source}/../include)
target_link_libraries(run PRIVATE ${name}_options m)
target_link_options(run PRIVATE --specs=rdimon.specs LINKER:--gc-sections,--undefined=kVectors
  LINKER:--section-start=.vectors=0,--defsym=end=0x21000000)
