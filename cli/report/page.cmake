# The report's page with its style and scripts inside, which page.cpp then holds.

find_file(TAPER_DAGRE dagre.min.js REQUIRED PATHS /usr/share/nodejs/dagre/dist NO_CMAKE_FIND_ROOT_PATH)
file(READ ${TAPER_DAGRE} dagre)
file(READ report/style.css style)
set(script "")
foreach(name IN ITEMS elements nodes tree graph details charts main)
  file(READ report/${name}.js part)
  string(APPEND script "${part}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/${name}.js)
endforeach()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/style.css)

set(page ${CMAKE_CURRENT_BINARY_DIR}/page.html)
configure_file(report/page.html ${page} @ONLY)
set_source_files_properties(report/page.cpp PROPERTIES COMPILE_DEFINITIONS TAPER_REPORT_PAGE="${page}" OBJECT_DEPENDS ${page})
