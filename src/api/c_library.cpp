// The C API's operator libraries.
#include "api/c_handles.h"
#include "api/library_files.h"

TaperStatus taper_options_add_library(TaperOptions* options, const char* path) {
  return taper::guarded([&] {
    std::vector<std::string> paths = taper::given(options, "options").libraries;
    paths.emplace_back(&taper::given(path, "path"));
    options->loading.operators = taper::load_libraries(paths);
    options->libraries = std::move(paths);
  });
}
