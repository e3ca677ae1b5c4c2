# One test program for each folder here, named as the folder of src/ that it tests.

if(CMAKE_CROSSCOMPILING)
  add_subdirectory(/usr/src/googletest googletest EXCLUDE_FROM_ALL)  # Debian's, which libgtest-dev brings
else()
  find_package(GTest REQUIRED)
endif()
include(GoogleTest)

file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM test_sources REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
if(NOT TAPER_TOOLS)
  list(REMOVE_ITEM folders cli compile)
endif()
if(NOT TARGET taper_mpi)
  list(REMOVE_ITEM folders mpi)
endif()

add_library(test_options INTERFACE)
target_include_directories(test_options INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_options INTERFACE TAPER_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
if(TAPER_SANITIZE MATCHES address)
  target_compile_definitions(test_options INTERFACE TAPER_ASAN)
endif()
target_link_libraries(test_options INTERFACE taper taper_options GTest::gmock GTest::gtest_main)

foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}_test ${sources})
  target_link_libraries(${folder}_test PRIVATE test_options)
  taper_join_folders(${folder}_test)
  gtest_discover_tests(${folder}_test DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${folder})
endforeach()

if(TAPER_TOOLS)
  # The compiler finds the names of weight formats among the program's exports.
  set_target_properties(compile_test PROPERTIES ENABLE_EXPORTS ON)
  target_link_libraries(compile_test PRIVATE taper_tools)
  target_compile_definitions(compile_test PRIVATE TAPER_KIT="${kit}")
  add_dependencies(cli_test taper_cli acme)
  target_compile_definitions(cli_test PRIVATE TAPER_TOOL="$<TARGET_FILE:taper_cli>"
    TAPER_ACME="$<TARGET_FILE:acme>" TAPER_SOURCE="${PROJECT_SOURCE_DIR}" TAPER_COMPILER="${CMAKE_CXX_COMPILER}")
  target_include_directories(cli_test SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
  add_test(NAME OperatorsPage.IsCurrent COMMAND ${PROJECT_SOURCE_DIR}/scripts/operators_page.py --check
                                                ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:taper_cli>)
  set_tests_properties(OperatorsPage.IsCurrent PROPERTIES LABELS cli)
endif()

add_subdirectory(fuzz)

# So that tailor/cross_aarch64.py need not compile the library again.
if(MODELS)
  add_subdirectory(tailor/project)
endif()

# A folder of tests in Python, which need these targets.
function(add_python_suite folder)
  add_custom_target(${folder}_test DEPENDS ${ARGN})
  add_test(NAME ${folder} COMMAND python3 -B -m unittest discover ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
  set_tests_properties(${folder} PROPERTIES LABELS ${folder} COST 10
    ENVIRONMENT "TAPER_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}")
endfunction()

if(TAPER_TOOLS AND NOT CMAKE_CROSSCOMPILING)
  add_python_suite(files taper_cli)
  add_python_suite(quantize taper_cli)
  if(NOT TAPER_SANITIZE)
    add_python_suite(docs taper_cli acme)
    add_python_suite(install taper_cli taper_shared acme)
  endif()
endif()

if(TARGET taper_mpi)
  add_dependencies(mpi_test taper_cli taper_mpi)
  target_compile_definitions(mpi_test PRIVATE TAPER_TOOL="$<TARGET_FILE:taper_cli>" TAPER_MPI_TOOL="$<TARGET_FILE:taper_mpi>")
endif()
