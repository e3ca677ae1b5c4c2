# A user's project. It takes taper from source, from an installation, or from the folder of a tailored build.
cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES C CXX)

if(TAPER_SOURCE)
  add_subdirectory(${TAPER_SOURCE} taper EXCLUDE_FROM_ALL)
elseif(NOT TARGET taper::taper)
  find_package(taper REQUIRED)
endif()

add_executable(app app.cpp)
if(MODELS)
  taper_add_runtime(runtime MODELS ${MODELS} LIBRARIES ${LIBRARIES})
  target_link_libraries(app PRIVATE runtime)
else()
  target_link_libraries(app PRIVATE taper::taper)
endif()
