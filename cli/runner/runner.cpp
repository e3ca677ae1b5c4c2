#include "runner/runner.h"

#include <getopt.h>

#include <array>

#include "api/session_impl.h"
#include "core/fail.h"
#include "core/nearest.h"
#include "core/threads.h"
#include "formats/strings.h"
#include "shared/calls.h"
#include "shared/inputs.h"
#include "shared/numbers.h"
#include "shared/terminal.h"

namespace taper::cli {

namespace {

constexpr const char* kUsageEnd =
    R"(also:  --int8, --exact, --threads N, --seed N, --program NAME, --max-memory SIZE

INPUT is FILE.safetensors, NAME=FILE.npy or NAME=NUMBER. Without one, the archive's sample inputs are used.

Example: run model.pt2 -i in.safetensors -o out.safetensors
)";

constexpr std::array<option, 13> kRunnerOptions = {{{"input", required_argument, nullptr, 'i'},
                                                    {"output", required_argument, nullptr, 'o'},
                                                    {"program", required_argument, nullptr, 'p'},
                                                    {"threads", required_argument, nullptr, 't'},
                                                    {"seconds", required_argument, nullptr, 's'},
                                                    {"seed", required_argument, nullptr, 'r'},
                                                    {"max-memory", required_argument, nullptr, 'm'},
                                                    {"int8", no_argument, nullptr, 'q'},
                                                    {"exact", no_argument, nullptr, 'x'},
                                                    {"bench", no_argument, nullptr, 'b'},
                                                    {"json", no_argument, nullptr, 'j'},
                                                    {"help", no_argument, nullptr, 'h'},
                                                    {}}};

Number number_option(const char* name, int64_t low, int64_t high, bool whole = true) {
  const std::optional<Number> number = read_number(optarg);
  const bool fits = number && (number->whole ? *number->whole >= low && *number->whole <= high
                                             : !whole && number->real >= low && number->real <= high);
  if (!fits) fail("--{}: {} is not from {} to {}", name, optarg, low, high);
  return *number;
}

// For an option that getopt has refused, and named.
std::string suggestion_for(std::string_view word) {
  if (!strip_prefix(word, "--")) return {};
  const std::string_view name = take_until(word, "=");
  Nearest nearest(name);
  for (const option& known : std::span(kRunnerOptions).first(kRunnerOptions.size() - 1))
    nearest.offer(known.name);
  return nearest.best() == name ? "" : nearest.suggestion("--");
}

}  // namespace

void print_usage(const char* forms) { print_contents(text("{}{}", forms, kUsageEnd)); }

int usage_error(const char* problem, std::string_view suggestion) {
  print_error(text("{}{}\n  for the usage, pass --help", problem, suggestion));
  return 2;
}

int run_or_bench(int argc, char** argv, bool bench, const char* forms) {
  std::vector<std::string> inputs(argc);
  size_t input_count = 0;
  std::optional<std::string> output;
  LoadOptions loading;
  SessionOptions options;
  double seconds = 2;
  bool times = false;
  bool json = false;
  for (int letter = 0; (letter = getopt_long(argc, argv, "i:o:h", kRunnerOptions.data(), nullptr)) != -1;) {
    times = times || letter == 's' || letter == 'j';
    switch (letter) {
      case 'i': inputs[input_count++] = optarg; break;
      case 'o': refuse_other_formats(output.emplace(optarg)); break;
      case 'p': loading.program = optarg; break;
      case 't': options.threads = static_cast<int>(*number_option("threads", 1, kMaxThreads).whole); break;
      case 's': seconds = number_option("seconds", 0, 86400, false).real; break;
      case 'r': options.seed = *number_option("seed", INT64_MIN, INT64_MAX).whole; break;
      case 'm': loading.max_memory = parse_memory_limit(optarg); break;
      case 'q': loading.int8 = true; break;
      case 'x': loading.exact = true; break;
      case 'b': bench = true; break;
      case 'j': json = true; break;
      case 'h': print_usage(forms); return 0;
      default: return usage_error("the options cannot be read", suggestion_for(argv[optind - 1]));
    }
  }
  if (optind != argc - 1) return usage_error("name exactly one .pt2 file");
  if (bench ? output.has_value() : times)
    return usage_error("--seconds and --json go with --bench, and -o without");
  const Model model = Model::load(argv[optind], loading);
  const std::vector<NamedTensor> named = gather_inputs(model, {inputs.data(), input_count});
  if (bench) print_line(Benchmark(model, options, named).measure(seconds, json));
  if (!bench) report_outputs(model, open_session(model, options).run_named(named), output);
  return 0;
}

Session open_session(const Model& model, const SessionOptions& options) {
  return Session(std::make_unique<Session::Impl>(model.impl(), options));
}

}  // namespace taper::cli
