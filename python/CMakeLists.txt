# The native part of the Python package. pyproject.toml has the rest.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS ${sources})
# taper's builds have no build type, from which nanobind would take these.
target_compile_options(nanobind-static PRIVATE -O2)
target_compile_options(_native PRIVATE -Os)
target_link_libraries(_native PRIVATE taper taper_options taper_quick_load)
target_link_options(_native PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map" LINKER:-Bsymbolic)
taper_join_folders(_native)
install(TARGETS _native DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
