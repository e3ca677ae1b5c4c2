# The taper command.

find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(taper_cli ${sources})
set_target_properties(taper_cli PROPERTIES OUTPUT_NAME taper RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_definitions(taper_cli PRIVATE TAPER_VERSION="${PROJECT_VERSION}")
target_include_directories(taper_cli SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
target_link_libraries(taper_cli PRIVATE taper taper_options CLI11::CLI11)

# CLI11 is slow to optimise, and runs once.
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -Os)
