# The package of an installed taper: find_package(taper) gives taper::taper, taper::shared and taper_add_runtime().

include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(ZLIB)

if(NOT TARGET taper::taper)
  get_filename_component(_taper_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  set(_taper_kit "${_taper_prefix}/lib/taper")
  add_library(taper::taper STATIC IMPORTED)
  set_target_properties(taper::taper PROPERTIES
    IMPORTED_LOCATION "${_taper_kit}/libtaper.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_taper_kit}/include;${_taper_kit}/src"
    INTERFACE_COMPILE_FEATURES cxx_std_20
    INTERFACE_LINK_LIBRARIES "ZLIB::ZLIB;Threads::Threads;$<$<LINK_LANGUAGE:C>:stdc++;m>")
  add_library(taper::shared SHARED IMPORTED)
  set_target_properties(taper::shared PROPERTIES
    IMPORTED_LOCATION "${_taper_prefix}/lib/libtaper.so.0"
    INTERFACE_INCLUDE_DIRECTORIES "${_taper_prefix}/include"
    INTERFACE_COMPILE_FEATURES cxx_std_20)
  add_library(taper::runner STATIC IMPORTED)
  set_target_properties(taper::runner PROPERTIES
    IMPORTED_LOCATION "${_taper_kit}/libtaper_runner.a" TAPER_KIT "${_taper_kit}")
  add_executable(taper::tool IMPORTED)
  set_target_properties(taper::tool PROPERTIES IMPORTED_LOCATION "${_taper_prefix}/bin/taper")
endif()

include("${CMAKE_CURRENT_LIST_DIR}/add_runtime.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/compile.cmake")
