#include "commands/commands.h"
#include "shared/terminal.h"

namespace taper::cli {
namespace {

int run_tool(int argc, char** argv) {
  Tool tool("taper", "Runs PyTorch's exported models (.pt2) on the CPU.",
            "  taper run model.pt2\n  taper run --help");
  add_run_command(tool);
  add_bench_command(tool);
  add_build_command(tool);
  add_compile_command(tool);
  add_check_command(tool);
  add_report_command(tool);
  add_explain_command(tool);
  add_quantize_command(tool);
  add_shard_command(tool);
  add_info_command(tool);
  add_grad_command(tool);
  add_train_command(tool);
  add_ops_command(tool);
  return tool.run(argc, argv);
}

}  // namespace
}  // namespace taper::cli

int main(int argc, char** argv) { return taper::cli::run_program(taper::cli::run_tool, argc, argv); }
