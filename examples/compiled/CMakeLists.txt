# Under a toolchain file, TAPER_EXECUTABLE names the taper that runs on the build machine.
cmake_minimum_required(VERSION 3.22)
project(compiled_digits LANGUAGES C CXX)

find_package(taper REQUIRED)
taper_compile(digits MODELS ../digits/digits.pt2 SHAPES pixels=1,8,8 EMBED)

add_executable(read_digits digits.c)
target_link_libraries(read_digits PRIVATE digits)

taper_compile(learner MODELS ../digits/digits.pt2 SHAPES pixels=10,8,8 EMBED TRAIN --train-only layers.9 --probabilities)
add_executable(learn_digits learn_digits.c)
target_link_libraries(learn_digits PRIVATE learner)
