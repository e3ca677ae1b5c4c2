#include "commands.h"
#include "core/fail.h"
#include "formats/strings.h"
#include "tailor/closure.h"
#include "tailor/library_sources.h"
#include "tailor/ops_list.h"
#include "tailor/outputs.h"
#include "tailor/report.h"
#include "terminal.h"

namespace taper::cli {
namespace {

const std::vector<std::string> kCpuLevels = {"baseline", "avx2", "avx512"};

struct Build {
  void define(Command command) {
    command.option("models", "FILE", models, "The .pt2 files that the build must run");
    const Option source_only =
        command.flag("--source-only", settings.source_only,
                     "Write only the list, and the source file that another build compiles");
    command.option("-o,--output", "DIR", folder, "Gets run, lib/, include/ and selected_operators.yaml")
        .required();
    command.option("--ops-list", "FILE", lists,
                   "A selected_operators.yaml, a file of names such as aten::add.Tensor, or one such\n"
                   "name. May be repeated");
    command.option("--program", "NAME", programs,
                   "One of the archives' programs, in place of all. May be repeated");
    command.option("--library", "FILE", libraries, "A C++ source of your own operators. May be repeated")
        .excludes(source_only);
    command.flag("--train", train, "Add `run train`, with the gradients that the trainable parameters need");
    command.flag("--int8", int8, "Add what `run --int8` needs");
    command.option("--cpu", "LEVEL", settings.cpu, "Keep one instruction set, in place of all")
        .one_of(kCpuLevels);
    command.flag("--report", report, "Show where the runner's bytes go").excludes(source_only);
    command.option("--why", "NAME", questions,
                   "Show what pulls in an operator and its kernels. May be repeated");
  }

  void add_archive(const std::string& path, const CodeGraph& code, Selection& selection) const {
    const MappedFile file(path);
    const std::vector<std::string> names =
        programs.empty() ? Pt2(file.bytes(), path, "").programs() : programs;
    for (const std::string& name : names) {
      try {
        const Model model = Model::load(path, {name, inference_registry()});
        selection.merge(select_for_model(*model.impl(), path, code));
        if (int8) {
          const Model quantized = Model::load(path, {name, inference_registry(), true});
          selection.merge(select_for_model(*quantized.impl(), path + ", in int8", code));
        }
        if (train) selection.merge(select_for_training(model, path + ", in training", code));
      } catch (const Error& error) {
        if (std::string_view(error.what()).starts_with(path)) throw;
        fail("{}: {}", path, error.what());
      }
    }
  }

  // Whether a symbol is the code of a SIMD level that the build leaves out.
  bool is_other_level(std::string_view symbol) const {
    if (settings.cpu.empty() || !strip_prefix(symbol, "_ZN5taper7kernels")) return false;
    for (const std::string& level : kCpuLevels) {
      if (symbol.starts_with(text("{}{}", level.size(), level))) return level != settings.cpu;
    }
    return false;
  }

  void run() {
    if (models.empty() && lists.empty())
      fail("name a model or an --ops-list, as in: taper build model.pt2 -o DIR");
    const Kit kit;
    const ScratchFolder scratch(std::filesystem::temp_directory_path());
    settings.objects = compile_libraries(libraries, kit, scratch.path);
    OpsLists listed;
    for (const std::string& list : lists) listed.read(list);
    Words linked = settings.objects;
    linked.insert(linked.end(), {kit / "libtaper_runner.a", kit / "libtaper.a"});
    const CodeGraph code(linked, [&](std::string_view symbol) { return is_other_level(symbol); });
    Selection selection;
    for (const std::string& path : models) add_archive(path, code, selection);
    selection.merge(listed.select(code, train, int8));
    for (const std::string& name : questions) {
      for (const std::string& line : explain_why(selection, name)) print_line(line);
    }
    write_build(selection, settings, kit, code, folder);
    if (settings.source_only) return;
    const std::filesystem::path runner = std::filesystem::path(folder) / "run";
    const auto bytes = static_cast<int64_t>(std::filesystem::file_size(runner));
    if (report) print_report(selection, code, bytes);
    print_line(text("{}: {} bytes", runner.string(), bytes));
  }

  std::vector<std::string> models;
  std::vector<std::string> lists;
  std::vector<std::string> libraries;
  std::vector<std::string> questions;
  std::string folder;
  std::vector<std::string> programs;
  BuildSettings settings;
  bool train = false;
  bool int8 = false;
  bool report = false;
};

}  // namespace

void add_build_command(Tool& tool) {
  tool.add<Build>("build", "Build a small runtime that holds only what some models need",
                  "  taper build model.pt2 -o out\n"
                  "  taper build a.pt2 b.pt2 --cpu avx2 --report -o out\n"
                  "  taper build --ops-list selected_operators.yaml --why taper::conv -o out");
}

}  // namespace taper::cli
