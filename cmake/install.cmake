# What `cmake --install` and CPack give. The component "tool" is all that the Python package takes.

include(CMakePackageConfigHelpers)

install(TARGETS taper_cli DESTINATION bin COMPONENT tool)
install(TARGETS taper taper_runner taper_device DESTINATION lib/taper COMPONENT tool)
install(FILES ${kit}/compile_flags ${kit}/link_flags ${kit_scripts} DESTINATION lib/taper COMPONENT tool)
install(PROGRAMS scripts/with-emscripten DESTINATION lib/taper COMPONENT tool)
install(FILES ${static_zlib} DESTINATION lib/taper RENAME libz.a COMPONENT tool)
install(DIRECTORY include src web DESTINATION lib/taper COMPONENT tool FILES_MATCHING REGEX "[.](h|cpp|js|ts)$"
  REGEX "/src/(tools|report|tailor|compile|quantize)$" EXCLUDE)

set(staged ${PROJECT_BINARY_DIR}/to_install)
configure_file(cmake/taper.pc.in ${staged}/taper.pc @ONLY)
write_basic_package_version_file(${staged}/taper-config-version.cmake COMPATIBILITY AnyNewerVersion)
file(CREATE_LINK taper/libtaper.a ${staged}/libtaper.a SYMBOLIC)

install(TARGETS taper_shared DESTINATION lib COMPONENT libraries)
install(FILES ${staged}/libtaper.a DESTINATION lib COMPONENT libraries)
# library.h includes the headers of src/, so it stays with them in lib/taper.
install(DIRECTORY include/taper DESTINATION include COMPONENT libraries PATTERN library.h EXCLUDE)
install(FILES cmake/taper-config.cmake cmake/add_runtime.cmake cmake/compile.cmake ${staged}/taper-config-version.cmake
  DESTINATION lib/cmake/taper COMPONENT libraries)
install(FILES ${staged}/taper.pc DESTINATION lib/pkgconfig COMPONENT libraries)
install(FILES LICENSE DESTINATION share/doc/taper RENAME copyright COMPONENT libraries)

# Two packages, so that only those who shard need MPI.
set(CPACK_COMPONENTS_ALL tool libraries)
if(TARGET taper_mpi)
  install(TARGETS taper_mpi DESTINATION bin COMPONENT mpi)
  list(APPEND CPACK_COMPONENTS_ALL mpi)
endif()
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The taper project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENT_TOOL_GROUP main)
set(CPACK_COMPONENT_LIBRARIES_GROUP main)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_MAIN_PACKAGE_NAME taper)
set(CPACK_DEBIAN_MAIN_PACKAGE_DEPENDS "libdlpack-dev, zlib1g-dev")
set(CPACK_DEBIAN_MAIN_PACKAGE_RECOMMENDS g++)
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS openmpi-bin)
include(CPack)
