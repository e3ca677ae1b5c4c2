# What `make wasm` links: the command for Node, and the npm package in package/.

set(wasm_flags -Os -Wno-version-check -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=8MB)
set(thread_flags -pthread -Wno-pthreads-mem-growth -sDEFAULT_PTHREAD_STACK_SIZE=1MB)
target_link_options(taper_port PRIVATE ${wasm_flags} ${thread_flags} -sENVIRONMENT=node,worker -sNODERAWFS -sEXIT_RUNTIME)

# It exports the functions of the C API that need no files, and no version of DLPack.
file(STRINGS include/taper/c_api.h functions REGEX "^[^/ ].* taper_[a-z0-9_]+\\(")
string(REGEX MATCHALL "taper_[a-z0-9_]+" functions "${functions}")
list(FILTER functions EXCLUDE REGEX "_(load|state|library|versioned)$")
list(APPEND functions malloc free)
list(TRANSFORM functions PREPEND _)
list(JOIN functions , functions)

set(package ${PROJECT_BINARY_DIR}/package)
add_custom_target(taper_package)
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
# Only a page that is isolated may share memory, so there are two builds, of the same objects.
foreach(kind IN ITEMS single threaded)
  add_executable(taper_${kind} ${PROJECT_BINARY_DIR}/empty.cpp)
  set_target_properties(taper_${kind} PROPERTIES OUTPUT_NAME ${kind} RUNTIME_OUTPUT_DIRECTORY ${package}/wasm)
  target_link_libraries(taper_${kind} PRIVATE taper taper_options)
  target_link_options(taper_${kind} PRIVATE ${wasm_flags} --no-entry -sMODULARIZE -sEXPORT_ES6 -sFILESYSTEM=0
    -sALLOW_TABLE_GROWTH -sEXPORTED_FUNCTIONS=${functions})
  add_dependencies(taper_package taper_${kind})
endforeach()
set(methods -sEXPORTED_RUNTIME_METHODS=wasmMemory,addFunction,removeFunction)
target_link_options(taper_single PRIVATE ${methods})
target_link_options(taper_threaded PRIVATE ${methods},PThread ${thread_flags} -sPTHREAD_POOL_SIZE=Module.workers)

configure_file(web/package.json ${package}/package.json @ONLY)
foreach(file IN ITEMS taper.js download.js instance.js model.js tensors.js index.d.ts common.d.ts ../LICENSE)
  configure_file(web/${file} ${package} COPYONLY)
endforeach()
