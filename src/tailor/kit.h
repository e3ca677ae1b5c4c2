// The static libraries, headers and flags that tailored builds are made from: see cmake/kit.cmake.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tailor/folders.h"

namespace taper::tailor {

using Words = std::vector<std::string>;

// Runs a program, with no shell, so that no path needs quoting. A failure is an Error, which has `needs` if
// the program is missing, and what a quiet one has printed.
void execute(std::initializer_list<Words> parts, std::string_view needs, bool is_quiet = false);

class Kit {
 public:
  // Finds lib/taper beside this executable, or beside its folder.
  Kit();

  std::filesystem::path operator/(const char* name) const { return folder_ / name; }

  // Each runs $CXX, or else c++, with the kit's flags for that job. A failure is an Error.
  void compile(const std::filesystem::path& source, const std::filesystem::path& object,
               const Words& more = {}) const;
  void link_shared(const std::filesystem::path& object, const std::filesystem::path& shared) const;
  void link_runner(const Words& objects, const std::filesystem::path& runner) const;

  // With $CC, or else cc, so that there is no C++ runtime.
  void link_c_runner(const Words& objects, const std::filesystem::path& runner, bool is_static) const;

  // With $AR, or else ar.
  static void archive(const Words& objects, const std::filesystem::path& library);

  // A static library of the code that `objects` and the public symbols need, and no other.
  void link_library(const Words& objects, const Words& public_symbols,
                    const std::filesystem::path& library) const;

 private:
  Words flags(const char* file) const;

  std::filesystem::path folder_;
};

}  // namespace taper::tailor
