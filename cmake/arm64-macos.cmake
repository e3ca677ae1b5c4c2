# A toolchain file for macOS on Arm, from Linux. scripts/with-zig puts the compiler on the path.

set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
find_program(zig zig REQUIRED)
set(CMAKE_C_COMPILER ${zig} cc --target=aarch64-macos.13.3)
set(CMAKE_CXX_COMPILER ${zig} c++ --target=aarch64-macos.13.3)
set(CMAKE_INSTALL_NAME_TOOL true)
foreach(language IN ITEMS C CXX)
  set(CMAKE_${language}_FLAGS_INIT "-g0 -fno-sanitize=undefined")  # which zig would add
  set(CMAKE_${language}_ARCHIVE_CREATE "${zig} ar qcs <TARGET> <OBJECTS>")
  set(CMAKE_${language}_ARCHIVE_FINISH "")
endforeach()
