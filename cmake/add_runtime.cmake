# taper_add_runtime(NAME [MODELS file...] [OPS_LISTS file...] [LIBRARIES source...] [CPU level] [TRAIN])
#
# Adds the library NAME, which a program links in place of taper::taper, and the runner NAME_run. Their
# selected_operators.yaml is in the build folder's NAME.taper/.

set(TAPER_EXECUTABLE "" CACHE FILEPATH "A taper of this same version that runs on the build machine")

function(taper_find_tool variable caller)
  if(TAPER_EXECUTABLE)
    set(${variable} ${TAPER_EXECUTABLE} PARENT_SCOPE)
  elseif(TARGET taper::tool AND NOT CMAKE_CROSSCOMPILING)
    set(${variable} $<TARGET_FILE:taper::tool> PARENT_SCOPE)
  else()
    message(FATAL_ERROR "${caller} needs TAPER_EXECUTABLE, a taper that runs on the build machine")
  endif()
endfunction()

function(taper_add_runtime name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "TRAIN" "CPU" "MODELS;OPS_LISTS;LIBRARIES")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "taper_add_runtime does not understand ${arg_UNPARSED_ARGUMENTS}")
  endif()
  taper_find_tool(tool taper_add_runtime)

  set(arguments "")
  set(inputs "")
  foreach(kind IN ITEMS MODELS OPS_LISTS)
    foreach(file IN LISTS arg_${kind})
      cmake_path(ABSOLUTE_PATH file)
      list(APPEND inputs ${file})
      if(kind STREQUAL "OPS_LISTS")
        list(APPEND arguments --ops-list)
      endif()
      list(APPEND arguments ${file})
    endforeach()
  endforeach()
  if(arg_CPU)
    list(APPEND arguments --cpu ${arg_CPU})
  endif()
  if(arg_TRAIN)
    list(APPEND arguments --train)
  endif()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}.taper)
  set(sources ${folder}/tailored.cpp)
  # Each library is compiled with a file of taper's after it, which gives its entries names.
  set(count 0)
  foreach(file IN LISTS arg_LIBRARIES)
    cmake_path(ABSOLUTE_PATH file)
    list(APPEND inputs ${file})
    list(APPEND arguments --library ${file})
    list(APPEND sources ${folder}/library${count}.cpp)
    set_source_files_properties(${folder}/library${count}.cpp PROPERTIES OBJECT_DEPENDS ${file}
      COMPILE_OPTIONS "-O2;-ffp-contract=off;-fno-math-errno;-Dtaper_library=taper_library${count};-include;${file}")
    math(EXPR count "${count} + 1")
  endforeach()
  add_custom_command(OUTPUT ${sources} ${folder}/selected_operators.yaml
    COMMAND ${tool} build ${arguments} --source-only -o ${folder}
    DEPENDS ${tool} ${inputs} COMMENT "Selecting the operators of ${name}" VERBATIM)

  # As an object it precedes libtaper.a on the linker's command line, so the full registry is never linked.
  get_target_property(kit taper::runner TAPER_KIT)
  add_library(${name} OBJECT ${sources})
  target_include_directories(${name} PRIVATE ${kit}/src ${kit}/include)
  target_compile_options(${name} PRIVATE -Os -ffunction-sections -fdata-sections)
  target_link_libraries(${name} PUBLIC taper::taper)
  target_sources(${name} INTERFACE $<TARGET_OBJECTS:${name}>)
  target_link_options(${name} INTERFACE LINKER:--gc-sections)

  file(STRINGS ${kit}/link_flags link_flags)
  add_executable(${name}_run $<TARGET_OBJECTS:${name}>)
  target_link_libraries(${name}_run PRIVATE taper::runner taper::taper ${kit}/libz.a)
  target_link_options(${name}_run PRIVATE ${link_flags} LINKER:--as-needed)
endfunction()
