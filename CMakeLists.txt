cmake_minimum_required(VERSION 3.22)

# pip comes here without make, which otherwise installs what is missing.
file(STRINGS cmake/debian-packages.txt packages)
if(SKBUILD)
  execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/scripts/install-packages ${packages} python3-dev
    COMMAND_ERROR_IS_FATAL ANY)
endif()

file(STRINGS src/core/version.h version REGEX kVersion)
string(REGEX MATCH "[0-9]+\\.[0-9.]+" version "${version}")
project(taper VERSION ${version} DESCRIPTION "Runs PyTorch's exported models on the CPU" LANGUAGES C CXX)

option(TAPER_TOOLS "Build the taper command" ${PROJECT_IS_TOP_LEVEL})
option(TAPER_MPI "Build taper-mpi as well, which needs MPI" OFF)
option(TAPER_PYTHON "Build the Python module as well, which needs nanobind" OFF)
option(TAPER_TESTS "Build the tests" OFF)
option(TAPER_FUZZ "Build the fuzz targets with the tests, which needs Clang" OFF)
option(TAPER_GRADIENTS "Build the gradient rules, which training needs" ON)
option(TAPER_MICROBENCH "Offer the microbench target, which needs Google Benchmark" OFF)
option(TAPER_QUICK_BUILD "Compile each folder as one unit, which makes runners larger" OFF)
option(TAPER_WERROR "Treat warnings as errors" OFF)
set(TAPER_ALLOW_LIST "" CACHE STRING "The only operators to compile, such as aten::relu;aten::add.Tensor")
set(TAPER_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/options.cmake)
include(cmake/library.cmake)
include(cmake/kit.cmake)

if(TAPER_TOOLS)
  include(cmake/tools.cmake)
  add_subdirectory(cli)
  add_subdirectory(examples)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
  if(TAPER_MPI)
    add_subdirectory(mpi)
  endif()
  if(TAPER_PYTHON)
    add_subdirectory(python)
  endif()
  include(cmake/install.cmake)
endif()

if(TAPER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
