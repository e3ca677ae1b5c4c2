#include "compile/target.h"

#include <algorithm>

#include "core/platform.h"
#include "core/text.h"

namespace taper::compile {

namespace fs = std::filesystem;

const Target* find_target(const std::string& name) {
  const auto* const found = std::ranges::find(kTargets, name, &Target::name);
  return found != kTargets.end() ? found : nullptr;
}

std::string build_for(const Target& target, const std::string& name, const tailor::Kit& kit,
                      const fs::path& folder) {
  // In a folder whose path needs no quoting.
  const tailor::ScratchFolder scratch(fs::temp_directory_path());
  const fs::path source = scratch.path / "source";
  fs::create_directory_symlink(folder, source);
  const tailor::Words launcher = target.is_web ? tailor::Words{kit / "with-emscripten"} : tailor::Words{};
  const std::string needs = text("--target {} needs cmake", target.name);
  tailor::execute(
      {launcher, {"cmake", "-S", source, "-B", scratch.path, "--toolchain", kit / target.toolchain}}, needs,
      true);
  tailor::execute({launcher, {"cmake", "--build", scratch.path, "--parallel", text("{}", available_cpus())}},
                  needs, true);
  std::string built = text(target.is_web ? "{}.wasm" : "lib{}.a", name);
  fs::copy_file(scratch.path / built, folder / built);
  return built;
}

}  // namespace taper::compile
