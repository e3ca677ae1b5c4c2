# What the commands do beyond the runtime. It alone uses yaml-cpp and <filesystem>.

# The static one where there is one, so that the tool runs where yaml-cpp is not installed.
find_library(YAML_CPP_LIBRARY NAMES libyaml-cpp.a yaml-cpp REQUIRED)
find_path(YAML_CPP_INCLUDE_DIR yaml-cpp/yaml.h REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/tools/*.cpp src/report/*.cpp src/tailor/*.cpp src/compile/*.cpp src/quantize/*.cpp)
add_library(taper_tools STATIC ${sources})
target_compile_options(taper_tools PRIVATE -Os)
target_include_directories(taper_tools SYSTEM PRIVATE ${YAML_CPP_INCLUDE_DIR} ${RAPIDJSON_INCLUDE_DIR})
target_link_libraries(taper_tools PUBLIC taper_device taper taper_options PRIVATE ${YAML_CPP_LIBRARY})
taper_join_folders(taper_tools)

# These go over every weight and every activation.
list(FILTER sources INCLUDE REGEX "/quantize/(feedback|forms|rounding|scales|statistics).cpp")
set_source_files_properties(${sources} PROPERTIES
  COMPILE_OPTIONS "-O3;-fopenmp-simd;-fno-trapping-math" SKIP_UNITY_BUILD_INCLUSION ON)
