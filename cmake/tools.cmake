# What the commands do beyond the runtime. It alone uses yaml-cpp, <filesystem> and dlopen.

# The static one where there is one, so that the tool runs where yaml-cpp is not installed.
find_library(YAML_CPP_LIBRARY NAMES libyaml-cpp.a yaml-cpp REQUIRED)
find_path(YAML_CPP_INCLUDE_DIR yaml-cpp/yaml.h REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/tools/*.cpp src/tailor/*.cpp)
add_library(taper_tools STATIC ${sources})
target_compile_options(taper_tools PRIVATE -Os)
target_include_directories(taper_tools SYSTEM PRIVATE ${YAML_CPP_INCLUDE_DIR})
target_link_libraries(taper_tools PUBLIC taper taper_options PRIVATE ${YAML_CPP_LIBRARY} ${CMAKE_DL_LIBS})
taper_join_folders(taper_tools)
