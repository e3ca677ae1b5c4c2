# A C project on an installed taper, or on the folder of a tailored build.
cmake_minimum_required(VERSION 3.22)
project(digits_c LANGUAGES C)

find_package(taper REQUIRED)
add_executable(digits_c digits.c)
target_link_libraries(digits_c PRIVATE taper::taper)
