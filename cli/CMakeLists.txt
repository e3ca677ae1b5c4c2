# The taper command.

find_package(CLI11 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(media REQUIRED IMPORTED_TARGET libjpeg libpng libexif sndfile)
include(report/page.cmake)

file(GLOB sources CONFIGURE_DEPENDS commands/*.cpp media/*.cpp report/*.cpp shared/*.cpp)
list(REMOVE_ITEM sources ${call_sources})
add_library(taper_commands STATIC ${sources} $<TARGET_OBJECTS:taper_calls>)
target_include_directories(taper_commands PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(taper_commands SYSTEM PUBLIC ${RAPIDJSON_INCLUDE_DIR})
target_link_libraries(taper_commands PUBLIC taper_tools PRIVATE CLI11::CLI11 PkgConfig::media)

# CLI11 is slow to optimise, and runs once.
target_compile_options(taper_commands PRIVATE -Os)
set_source_files_properties(shared/tool.cpp PROPERTIES COMPILE_OPTIONS -O0)
taper_join_folders(taper_commands)
set_source_files_properties(media/resize.cpp PROPERTIES COMPILE_OPTIONS -O2)

add_executable(taper_cli main.cpp)
# Operator libraries call into the executable.
set_target_properties(taper_cli PROPERTIES ENABLE_EXPORTS ON OUTPUT_NAME taper RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(taper_cli PRIVATE taper_commands taper_quick_load)
add_executable(taper::tool ALIAS taper_cli)
add_dependencies(taper_cli taper_runner taper_device)
