# Only Clang can build the fuzzer. Any build describes it, for clang-tidy.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(fuzzer EXCLUDE_FROM_ALL ${sources})
set_target_properties(fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_options(fuzzer PRIVATE -O1)
# The schema parser is all in a header, so it is compiled here.
set_source_files_properties(parsers.cpp PROPERTIES COMPILE_OPTIONS -fsanitize=fuzzer-no-link)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
target_link_libraries(fuzzer PRIVATE taper taper_options)
