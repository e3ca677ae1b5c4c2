// Prints what `taper check` found.
#pragma once

#include <string>

#include "taper/check.h"

namespace taper::cli {

void print_report_as_json(const Report& report, bool with_values);

// All but the problems.
void print_report_as_text(const Report& report);

// As the text of an error.
std::string describe_problems(const Report& report);

}  // namespace taper::cli
