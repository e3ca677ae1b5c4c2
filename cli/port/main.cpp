// The taper command of a build without the tools.
#include <string>
#include <vector>

#include "core/platform.h"
#include "formats/strings.h"
#include "runner/runner.h"
#include "shared/terminal.h"

namespace taper::cli {
namespace {

constexpr const char* kUsage = R"(usage: taper run MODEL.pt2 [-i INPUT]... [-o OUT.safetensors]
       taper bench MODEL.pt2 [-i INPUT]... [--seconds S] [--json]
)";

int run_command(int argc, char** argv) {
  const std::string_view command = argc > 1 ? argv[1] : "";
  if (equals(command, "run") || equals(command, "bench"))
    return run_or_bench(argc - 1, argv + 1, equals(command, "bench"), kUsage);
  if (!equals(command, "--help") && !equals(command, "-h"))
    return usage_error("this build of taper has only the commands run and bench");
  print_usage(kUsage);
  return 0;
}

}  // namespace
}  // namespace taper::cli

#ifdef _WIN32
// main() would get its arguments in the user's code page, which lacks most characters.
int wmain(int argc, wchar_t** wide) {
  std::vector<std::string> words(argc);
  std::vector<char*> argv(argc + 1);
  for (int at = 0; at < argc; ++at) argv[at] = (words[at] = taper::from_utf16(wide[at])).data();
  return taper::cli::run_program(taper::cli::run_command, argc, argv.data());
}
#else
int main(int argc, char** argv) { return taper::cli::run_program(taper::cli::run_command, argc, argv); }
#endif
