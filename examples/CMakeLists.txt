add_executable(digits digits/digits.cpp)
set_target_properties(digits PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(digits PRIVATE taper::taper taper_options)
