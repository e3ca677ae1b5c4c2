# The taper command of a build without the tools, as for another target. It only runs models and times them.

add_executable(taper_port ${PROJECT_SOURCE_DIR}/cli/port/main.cpp ${PROJECT_SOURCE_DIR}/cli/runner/runner.cpp
  $<TARGET_OBJECTS:taper_calls>)
set_target_properties(taper_port PROPERTIES OUTPUT_NAME taper)
taper_build_small(taper_port)
target_include_directories(taper_port PRIVATE ${PROJECT_SOURCE_DIR}/cli)
target_link_libraries(taper_port PRIVATE taper taper_options)
if(EMSCRIPTEN)
  include(${CMAKE_CURRENT_LIST_DIR}/web.cmake)
elseif(WIN32)
  target_link_options(taper_port PRIVATE -municode LINKER:--stack,8388608)
endif()
