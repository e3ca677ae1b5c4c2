# The package of a tailored build: find_package(taper), then link to taper::taper.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(ZLIB)

if(NOT TARGET taper::taper)
  get_filename_component(_taper_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(taper::taper STATIC IMPORTED)
  set_target_properties(taper::taper PROPERTIES
    IMPORTED_LOCATION "${_taper_prefix}/lib/libtaper.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_taper_prefix}/include"
    INTERFACE_COMPILE_FEATURES cxx_std_20
    INTERFACE_LINK_OPTIONS LINKER:--gc-sections
    INTERFACE_LINK_LIBRARIES "ZLIB::ZLIB;Threads::Threads;$<$<LINK_LANGUAGE:C>:stdc++;m>")
endif()
