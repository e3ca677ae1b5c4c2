// Explains a tailored build.
#pragma once

#include <string>

#include "code_graph.h"
#include "selection.h"

namespace taper::cli {

// Where the bytes of a runner of this size go.
void print_report(const Selection& selection, const CodeGraph& code, int64_t runner_bytes);

// The lines that show what pulled in an operator and its kernels, or a fusion or special path. An Error if
// nothing did.
std::vector<std::string> explain_why(const Selection& selection, const std::string& name);

}  // namespace taper::cli
