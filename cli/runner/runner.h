// Running and timing a model from a command line, without the tool's parser.
#pragma once

#include <string_view>

namespace taper::cli {

// `forms` begins the usage. Returns the exit status.
int run_or_bench(int argc, char** argv, bool bench, const char* forms);

void print_usage(const char* forms);
int usage_error(const char* problem, std::string_view suggestion = {});

}  // namespace taper::cli
