#include "compile/project.h"

#include "core/platform.h"
#include "core/text.h"
#include "formats/strings.h"

namespace taper::compile {
namespace {

namespace fs = std::filesystem;

class Copier {
 public:
  Copier(const tailor::Kit& kit, fs::path folder) : kit_(kit), folder_(std::move(folder)) {}

  void copy(const fs::path& from, const fs::path& to) {  // NOLINT(misc-no-recursion): each file once
    if (!copied_.insert(to).second) return;
    fs::create_directories((folder_ / to).parent_path());
    fs::copy_file(from, folder_ / to);
    fs::permissions(folder_ / to, fs::perms::owner_write, fs::perm_options::add);
    const MappedFile file(from);
    for (std::string_view rest = chars_of(file.bytes()); !rest.empty();) {
      std::string_view line = take_until(rest, "\n");
      if (!strip_prefix(line, "#include \"") && !strip_prefix(line, "#include <")) continue;
      const fs::path name = fs::path(line.substr(0, line.find_first_of("\">"))).lexically_normal();
      if (name.is_absolute() || *name.begin() == "..") continue;
      const std::pair<fs::path, fs::path> places[] = {{kit_ / "src", "taper/src"},
                                                      {kit_ / "include", "taper/include"},
                                                      {from.parent_path(), to.parent_path()}};
      for (const auto& [source, target] : places) {
        if (!fs::is_regular_file(source / name)) continue;
        copy(source / name, target / name);
        break;
      }
    }
  }

 private:
  const tailor::Kit& kit_;
  fs::path folder_;
  std::set<fs::path> copied_;
};

}  // namespace

void write_project(const Project& project, const tailor::Kit& kit, const fs::path& folder) {
  Copier copier(kit, folder);
  const auto listed = [&](const std::set<std::string>& sources) {
    std::string list;
    for (const std::string& source : sources) {
      copier.copy(kit / "src" / source, "taper/src/" + source);
      append(list, "\n  taper/src/{}", source);
    }
    return list;
  };
  std::string sources = listed(project.sources);
  const std::string runner_sources =
      listed(project.target == nullptr ? project.runner_sources
             : project.target->is_web  ? std::set<std::string>{"device/runner/web.cpp"}
                                       : std::set<std::string>());
  copier.copy(kit / "src/device/api.h", "taper/src/device/api.h");
  for (size_t at = 0; at < project.libraries.size(); ++at) {
    const std::string own = text("operators{}", at);
    copier.copy(kit / "src/device/escape.h", "taper/src/device/escape.h");
    copier.copy(project.libraries[at], own + "/library.cpp");
    const MappedFile copies(project.scratch / text("library{}.cpp", at));
    tailor::write_text(folder / (own + ".cpp"),
                       text("#define taper_library taper_library{}\n#include \"{}/library.cpp\"\n\n{}", at,
                            own, chars_of(copies.bytes())));
    append(sources, "\n  {}.cpp", own);
  }
  if (project.embeds) append(sources, "\n  {}_weights.cpp", project.name);
  for (const char* file : {"compiled-project.cmake", "simd-levels.cmake"})
    copier.copy(kit / file, fs::path("taper") / file);
  if (project.target != nullptr)
    copier.copy(kit / project.target->toolchain, fs::path("taper") / project.target->toolchain);
  std::string functions;
  for (const std::string& function : project.functions) append(functions, "\n  {}", function);
  tailor::write_text(
      folder / "CMakeLists.txt",
      text(
          R"(# Builds lib{}.a from its sources, as taper compile wrote them. It needs C++20 and Highway's headers.
cmake_minimum_required(VERSION 3.22)
project({} LANGUAGES C CXX)

set(name {})
set(salt {})
set(only_level "{}")
set(functions{})
set(sources
  {}.cpp{})
set(runner_sources{})

include(taper/compiled-project.cmake)
)",
          project.name, project.name, project.name, project.salt, project.level, functions, project.name,
          sources, runner_sources));
}

}  // namespace taper::compile
