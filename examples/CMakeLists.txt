foreach(example digits generate)
  add_executable(${example} ${example}/${example}.cpp)
  set_target_properties(${example} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_libraries(${example} PRIVATE taper::taper taper_options)
endforeach()

add_executable(digits_c c/digits.c)
set_target_properties(digits_c PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} C_STANDARD 99)
target_link_libraries(digits_c PRIVATE taper::shared taper_options)

# It calls into the taper that loads it, so it links nothing.
add_library(acme MODULE custom_op/acme.cpp)
set_target_properties(acme PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(acme PRIVATE taper_options)
