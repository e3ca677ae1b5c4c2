#include "mpi_commands.h"
#include "shared/terminal.h"

namespace taper::mpi {
namespace {

int run_tool(int argc, char** argv) {
  cli::Tool tool("taper-mpi",
                 "Runs one of PyTorch's exported models (.pt2) on several processes or machines.",
                 "  mpirun -n 2 taper-mpi run model.pt2\n  taper-mpi run --help");
  add_run_command(tool);
  add_bench_command(tool);
  add_train_command(tool);
  return tool.run(argc, argv);
}

}  // namespace
}  // namespace taper::mpi

int main(int argc, char** argv) { return taper::cli::run_program(taper::mpi::run_tool, argc, argv); }
