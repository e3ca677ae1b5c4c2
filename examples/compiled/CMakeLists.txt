# Under a toolchain file, TAPER_EXECUTABLE names the taper that runs on the build machine.
cmake_minimum_required(VERSION 3.22)
project(compiled_digits LANGUAGES C CXX)

find_package(taper REQUIRED)
taper_compile(digits MODELS ../digits/digits.pt2 SHAPES pixels=1,8,8 EMBED)

add_executable(read_digits digits.c)
target_link_libraries(read_digits PRIVATE digits)
