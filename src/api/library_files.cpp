#include "api/library_files.h"

#ifdef __linux__
#include <dlfcn.h>
#endif

#include "taper/library.h"

namespace taper {

Library open_library(const std::string& path) {
#ifndef __linux__
  fail("cannot load the library {}: on this system, operators must be compiled in", path);
#else
  // The library calls into taper, which a program such as Python has loaded for itself alone.
  if (Dl_info own{}; dladdr(reinterpret_cast<void*>(&open_library), &own) != 0)
    dlopen(own.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
  // Without a slash, dlopen would search the system's folders and not this one.
  void* handle = dlopen((path.find('/') == std::string::npos ? "./" + path : path).c_str(), RTLD_NOW);
  if (handle == nullptr) {
    fail("cannot load the library {}: {}{}", path, dlerror(),  // NOLINT(concurrency-mt-unsafe)
         path.ends_with(".cpp") ? "\n  compile it first, with -shared -fPIC" : "");
  }
  const auto* library = static_cast<const Library*>(dlsym(handle, "taper_library"));
  if (library == nullptr) fail("{} is not an operator library: it does not define taper_library", path);
  if (library->interface != kLibraryInterface)
    fail("{} was compiled for another version of taper: compile it again", path);
  return *library;
#endif
}

Registry load_libraries(std::span<const std::string> paths) {
  std::vector<Library> libraries;
  for (const std::string& path : paths) libraries.push_back(open_library(path));
  return registry_with(libraries);
}

}  // namespace taper
