// The commands of taper-mpi, each in a file of its name.
#pragma once

#include "shared/tool.h"

namespace taper::mpi {

void add_run_command(cli::Tool& tool);
void add_bench_command(cli::Tool& tool);
void add_train_command(cli::Tool& tool);

}  // namespace taper::mpi
