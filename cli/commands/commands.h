// The commands of the taper tool, each in a file of its name.
#pragma once

#include "shared/tool.h"

namespace taper::cli {

void add_run_command(Tool& tool);
void add_bench_command(Tool& tool);
void add_build_command(Tool& tool);
void add_compile_command(Tool& tool);
void add_check_command(Tool& tool);
void add_report_command(Tool& tool);
void add_explain_command(Tool& tool);
void add_quantize_command(Tool& tool);
void add_shard_command(Tool& tool);
void add_info_command(Tool& tool);
void add_grad_command(Tool& tool);
void add_train_command(Tool& tool);
void add_ops_command(Tool& tool);

}  // namespace taper::cli
