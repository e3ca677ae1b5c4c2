# The taper command.

find_package(CLI11 REQUIRED)
find_package(yaml-cpp REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp tailor/*.cpp)
list(REMOVE_ITEM sources ${call_sources})
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(taper_commands STATIC ${sources} $<TARGET_OBJECTS:taper_calls>)
target_compile_definitions(taper_commands PUBLIC TAPER_VERSION="${PROJECT_VERSION}")
# scripts/tidy.py reads this whole folder with the flags of any one file.
target_compile_definitions(taper_calls PRIVATE TAPER_VERSION="${PROJECT_VERSION}")
target_include_directories(taper_commands PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(taper_commands SYSTEM PUBLIC ${RAPIDJSON_INCLUDE_DIR})
target_link_libraries(taper_commands PUBLIC taper taper_options PRIVATE CLI11::CLI11 yaml-cpp ${CMAKE_DL_LIBS})

# CLI11 is slow to optimise, and runs once.
list(FILTER sources EXCLUDE REGEX "/tool\\.cpp$")
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -Os)

add_executable(taper_cli main.cpp)
# Operator libraries call into the executable.
set_target_properties(taper_cli PROPERTIES ENABLE_EXPORTS ON OUTPUT_NAME taper RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(taper_cli PRIVATE taper_commands)
add_executable(taper::tool ALIAS taper_cli)
add_dependencies(taper_cli taper_runner)
install(TARGETS taper_cli DESTINATION bin)
