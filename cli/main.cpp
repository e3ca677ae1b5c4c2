// The command line. CLI11 is slow to compile, so no other file includes it.

#include <CLI/CLI.hpp>

#include "commands.h"
#include "core/text.h"
#include "terminal.h"

namespace taper::cli {
namespace {

constexpr int kUsageError = 2;
constexpr int kMaxThreads = 1024;
constexpr int kMaxSeconds = 86400;

void add_model_options(CLI::App& command, Arguments& arguments) {
  command.add_option("model", arguments.model, "A .pt2 file written by torch.export.save")
      ->type_name("FILE")
      ->required();
  command.add_option("--program", arguments.program, "Which of the archive's programs to use")
      ->type_name("NAME");
}

void add_call_options(CLI::App& command, Arguments& arguments) {
  add_model_options(command, arguments);
  command
      .add_option("-i,--input", arguments.inputs,
                  "FILE.safetensors, NAME=FILE.npy, NAME=NUMBER, or FILE.npy for the only input.\n"
                  "May be repeated. Without it, the archive's sample inputs are used")
      ->type_name("INPUT")
      ->allow_extra_args(false);
  command.add_option("--threads", arguments.threads, "By default, the CPUs that this process may use")
      ->check(CLI::Range(1, kMaxThreads).description(""));
}

CLI::Option* add_json_flag(CLI::App& command, Arguments& arguments) {
  return command.add_flag("--json", arguments.json, "Print one line of JSON");
}

void define_commands(CLI::App& app, Arguments& arguments) {
  const auto add = [&](const char* name, void (*action)(const Arguments&), const char* purpose,
                       const char* examples) -> CLI::App& {
    return *app.add_subcommand(name, purpose)
                ->footer(text("Examples:\n{}", examples))
                ->callback([=, &arguments] { action(arguments); });
  };

  CLI::App& run = add("run", run_command, "Run a model",
                      "  taper run model.pt2\n"
                      "  taper run model.pt2 -i in.safetensors -o out.safetensors\n"
                      "  taper run model.pt2 -i image=cat.npy -i steps=3");
  add_call_options(run, arguments);
  run.add_option("-o,--output", arguments.output,
                 "A safetensors file to write. Without it, a summary is printed")
      ->type_name("FILE");

  CLI::App& bench = add("bench", bench_command, "Time whole calls of a model",
                        "  taper bench model.pt2\n"
                        "  taper bench model.pt2 -i in.safetensors --threads 1 --seconds 5 --json");
  add_call_options(bench, arguments);
  bench.add_option("--seconds", arguments.seconds, "How long to measure, after a warm-up")
      ->capture_default_str()
      ->check(CLI::Range(0.0, double{kMaxSeconds}).description(""));
  add_json_flag(bench, arguments);

  CLI::App& info = add("info", info_command, "Show a model's inputs, outputs, weights and operators",
                       "  taper info model.pt2\n"
                       "  taper info model.pt2 --extra labels.txt");
  add_model_options(info, arguments);
  info.add_option("--extra", arguments.extra_file, "Print this extra file of the archive instead")
      ->type_name("NAME")
      ->excludes(add_json_flag(info, arguments));

  add_json_flag(add("ops", ops_command, "List the supported operators",
                    "  taper ops | grep conv\n"
                    "  taper ops --json"),
                arguments);
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("Runs PyTorch's exported models (.pt2) on the CPU.", "taper");
  app.set_version_flag("--version", "taper " TAPER_VERSION);
  app.require_subcommand(0, 1);
  Arguments arguments;
  define_commands(app, arguments);
  app.footer("Examples:\n  taper run model.pt2\n  taper run --help");
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A command");
  } catch (const CLI::CallForVersion& version) {
    print_line(version.what());
  } catch (const CLI::Success&) {
    print_contents(app.help());
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    const std::string command = chosen.empty() ? "taper" : "taper " + chosen.front()->get_name();
    print_error(text("{}\n  for the usage, run: {} --help", error.what(), command));
    return kUsageError;
  }
  return 0;
}

}  // namespace
}  // namespace taper::cli

int main(int argc, char** argv) { return taper::cli::run_program(taper::cli::parse_and_run, argc, argv); }
