cmake_minimum_required(VERSION 3.22)
project(taper VERSION 0.1.0 LANGUAGES C CXX)

option(TAPER_TOOLS "Build the taper command" ${PROJECT_IS_TOP_LEVEL})
option(TAPER_TESTS "Build the tests" OFF)
option(TAPER_GRADIENTS "Build the gradient rules, which training needs" ON)
option(TAPER_MICROBENCH "Offer the microbench target, which needs Google Benchmark" OFF)
option(TAPER_WERROR "Treat warnings as errors" OFF)
set(TAPER_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/options.cmake)
include(cmake/library.cmake)
include(cmake/kit.cmake)

if(TAPER_TOOLS)
  add_subdirectory(cli)
  add_subdirectory(examples)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()

if(TAPER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
