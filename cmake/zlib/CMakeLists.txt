# For scripts/cross-zlib. zlib's own project also builds a shared library, from files that Debian leaves out.
cmake_minimum_required(VERSION 3.22)
project(zlib LANGUAGES C)

set(sources adler32 compress crc32 deflate infback inffast inflate inftrees trees zutil)
list(TRANSFORM sources REPLACE "(.+)" "${SOURCE}/\\1.c")
add_library(z STATIC ${sources})
set_target_properties(z PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(z PRIVATE -O2 -w -ffunction-sections -fdata-sections)
target_compile_definitions(z PRIVATE fdopen=fdopen)  # or it takes macOS for the classic Mac OS
install(TARGETS z DESTINATION lib)
install(FILES ${SOURCE}/zlib.h ${SOURCE}/zconf.h DESTINATION include)
