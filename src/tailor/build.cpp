#include "tailor/build.h"

#include "core/fail.h"
#include "kernels/simd_level.h"
#include "tailor/closure.h"
#include "tailor/library_sources.h"
#include "tailor/outputs.h"

namespace taper::tailor {
namespace {

void add_archive(const BuildRequest& request, const std::string& path, const CodeGraph& code,
                 Selection& selection) {
  const MappedFile file(path);
  const Words names = request.programs.empty() ? Pt2(file.bytes(), path, "").programs() : request.programs;
  for (const std::string& name : names) {
    try {
      const Model model = Model::load(path, {name, inference_registry()});
      selection.merge(select_for_model(*model.impl(), path, code));
      if (request.int8) {
        const Model quantized = Model::load(path, {name, inference_registry(), true});
        selection.merge(select_for_model(*quantized.impl(), path + ", in int8", code));
      }
      if (request.train) selection.merge(select_for_training(model, path + ", in training", code));
    } catch (const Error& error) {
      if (std::string_view(error.what()).starts_with(path)) throw;
      fail("{}: {}", path, error.what());
    }
  }
}

}  // namespace

Words cpu_levels() {
  Words names;
  for (const kernels::SimdLevel* level : kernels::kKnownLevels) names.emplace_back(level->name);
  return names;
}

std::optional<Runner> build(const BuildRequest& request, Say say) {
  const Kit kit;
  const ScratchFolder scratch(std::filesystem::temp_directory_path());
  const BuildSettings settings = {request.cpu, compile_libraries(request.libraries, kit, scratch.path),
                                  request.source_only};
  OpsLists listed(say);
  for (const std::string& list : request.lists) listed.read(list);
  Words linked = settings.objects;
  linked.insert(linked.end(), {kit / "libtaper_runner.a", kit / "libtaper.a"});
  CodeGraph code(linked);
  code.keep_level(request.cpu);
  Selection selection;
  for (const std::string& path : request.models) add_archive(request, path, code, selection);
  selection.merge(listed.select(code, request.train, request.int8));
  if (request.int8 || selection.has_int8()) selection.add_int8({"--int8"});
  for (const std::string& name : request.questions) {
    for (const std::string& line : explain_why(selection, name)) say(line);
  }
  write_build(selection, settings, kit, code, request.folder);
  if (request.source_only) return {};
  Runner runner = {std::filesystem::path(request.folder) / "run", 0, {}};
  runner.bytes = static_cast<int64_t>(std::filesystem::file_size(runner.path));
  if (request.report) runner.shares = share_out_bytes(selection, code, runner.bytes);
  return runner;
}

}  // namespace taper::tailor
