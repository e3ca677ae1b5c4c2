# A C++ project on an installed taper. taper::taper is the static library.
cmake_minimum_required(VERSION 3.22)
project(digits LANGUAGES CXX)

find_package(taper REQUIRED)
add_executable(digits digits.cpp)
target_link_libraries(digits PRIVATE taper::shared)
