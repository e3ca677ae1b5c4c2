#include "tools/libraries.h"

#include <dlfcn.h>

#include "taper/library.h"

namespace taper {

Library open_library(const std::string& path) {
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
}

Registry load_libraries(std::span<const std::string> paths) {
  std::vector<Library> libraries;
  for (const std::string& path : paths) libraries.push_back(open_library(path));
  return registry_with(libraries);
}

}  // namespace taper
