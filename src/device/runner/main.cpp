// The `run` of a compiled model.
#include <getopt.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

#include "core/crew.h"
#include "core/dtype.h"
#include "core/timing.h"
#include "device/model.h"
#include "device/runner/files.h"
#include "device/runner/tensors.h"

namespace taper::device {
namespace {

constexpr char kUsage[] = R"(usage: run WEIGHTS [-i IN.safetensors]... [-o OUT.safetensors]
       run WEIGHTS [-i IN.safetensors]... --bench [--seconds S] [--json]
also:  --threads N, --seed N, --program NAME, --trust-weights
)";

constexpr std::array<option, 11> kOptions = {{{"input", required_argument, nullptr, 'i'},
                                              {"output", required_argument, nullptr, 'o'},
                                              {"program", required_argument, nullptr, 'p'},
                                              {"threads", required_argument, nullptr, 't'},
                                              {"seconds", required_argument, nullptr, 's'},
                                              {"seed", required_argument, nullptr, 'r'},
                                              {"trust-weights", no_argument, nullptr, 'w'},
                                              {"bench", no_argument, nullptr, 'b'},
                                              {"json", no_argument, nullptr, 'j'},
                                              {"help", no_argument, nullptr, 'h'},
                                              {}}};

long double number_option(long double low, long double high, bool whole = true) {
  char* end = nullptr;
  const long double number = strtold(optarg, &end);
  if (end == optarg || *end != '\0' || !(number >= low && number <= high) ||
      (whole && number != static_cast<int64_t>(number)))
    quit("%s is not from %.0Lf to %.0Lf", optarg, low, high);
  return number;
}

int find_program(const char* name) {
  if (name == nullptr && kRunnerInfo.program_count == 1) return 0;
  char names[512] = "";
  for (int at = 0, length = 0; at < kRunnerInfo.program_count; ++at) {
    const char* const own = kRunnerInfo.programs[at].name;
    if (strcmp(own, name != nullptr ? name : "model") == 0) return at;
    if (length < 400) length += sprintf(names + length, " %.100s", own);
  }
  quit("--program must be one of%s", names);
}

// One call of a program, as files give it.
class Call {
 public:
  Call(Model* model, int program)
      : model_(model),
        program_(program),
        info_(kRunnerInfo.programs[program]),
        given_(allocate_array<FileTensor>(info_.input_count)),
        sizes_(allocate_array<int64_t>(info_.size_count + kMostDims * info_.output_count)),
        inputs_(allocate_array<const void*>(info_.input_count)),
        outputs_(allocate_array<Output>(info_.output_count)) {}

  void read(const char* path) {
    read_tensors(
        path, [](void* call, const FileTensor& tensor) { static_cast<Call*>(call)->take(tensor); }, this);
  }

  // Once all files are read.
  void prepare() {
    for (int at = 0; at < info_.input_count; ++at) {
      const PortInfo& port = info_.ports[at];
      inputs_[at] = given_[at].data;
      if (inputs_[at] == nullptr) quit("input '%s' is missing", port.name);
      const auto dtype = static_cast<DType>(port.dtype);
      if (given_[at].dtype != dtype || given_[at].rank != port.rank) {
        quit("input '%s' must be %.*s, with %d dimensions", port.name,
             static_cast<int>(dtype_name(dtype).size()), dtype_name(dtype).data(), port.rank);
      }
    }
    for (int at = 0; at < info_.size_count; ++at) {
      const auto [port, dim] = info_.sizes[at];
      sizes_[at] = dim < 0 ? *static_cast<const int64_t*>(inputs_[port]) : given_[port].shape[dim];
    }
    require(arena_bytes(model_, program_, sizes_, &arena_bytes_));
    const int64_t* wanted = model_->input_sizes();
    for (int at = 0; at < info_.input_count; wanted += given_[at++].rank) {
      if (std::equal(wanted, wanted + given_[at].rank, given_[at].shape)) continue;
      char shapes[2][kLongestShape];
      put_shape(shapes[0], given_[at].shape, given_[at].rank);
      put_shape(shapes[1], wanted, given_[at].rank);
      quit("input '%s' is %s, but the model takes %s", info_.ports[at].name, shapes[0], shapes[1]);
    }
    for (int at = 0; at < info_.output_count; ++at)
      outputs_[at].shape = sizes_ + info_.size_count + kMostDims * at;
    arena_ = allocate(arena_bytes_);
  }

  void run() {
    require(device::run(model_, program_, sizes_, inputs_, outputs_, arena_, arena_bytes_));
    // The next call finds all that it needs in one block.
    if (grown_by > 0) arena_ = allocate(arena_bytes_ += std::exchange(grown_by, 0));
  }

  void report(const char* path) const {
    const std::span ports(info_.ports + info_.input_count, info_.output_count);
    if (path != nullptr) return write_tensors(path, ports, outputs_);
    for (size_t at = 0; at < ports.size(); ++at) {
      char shape[kLongestShape];
      put_shape(shape, outputs_[at].shape, outputs_[at].rank);
      if (ports[at].name != nullptr) dprintf(STDOUT_FILENO, "%s: %s\n", ports[at].name, shape);
    }
  }

  size_t working_bytes() const { return arena_bytes_; }

  static inline size_t grown_by = 0;

 private:
  void require(taper_compiled_status status) const {
    if (status != TAPER_COMPILED_OK) quit("%s", model_->message());
  }

  void take(const FileTensor& tensor) {
    for (int at = 0; at < info_.input_count; ++at) {
      if (tensor.name != info_.ports[at].name) continue;
      if (given_[at].data != nullptr) quit("input '%s' is given twice", info_.ports[at].name);
      given_[at] = tensor;
      return;
    }
    for (const FixedInfo& fixed : std::span(info_.fixed, info_.fixed_count)) {
      if (tensor.name != fixed.name) continue;
      const bool is_narrow = tensor.dtype == DType::kFloat32;
      const int64_t bits = is_narrow
                               ? std::bit_cast<int32_t>(static_cast<float>(std::bit_cast<double>(fixed.bits)))
                               : fixed.bits;
      if (is_float(tensor.dtype) == fixed.is_real &&
          std::all_of(tensor.shape, tensor.shape + tensor.rank, [](int64_t size) { return size == 1; }) &&
          memcmp(tensor.data, &bits, is_narrow ? sizeof(float) : sizeof(bits)) == 0)
        return;
      quit("the export fixed input '%s' at another value", fixed.name);
    }
    quit("there is no input '%.*s'", static_cast<int>(std::min<size_t>(tensor.name.size(), 200)),
         tensor.name.data());
  }

  Model* model_;
  int program_;
  const ProgramInfo& info_;
  FileTensor* given_;
  int64_t* sizes_;  // and then the outputs' shapes
  const void** inputs_;
  Output* outputs_;
  void* arena_ = nullptr;
  size_t arena_bytes_ = 0;
};

Model* open_model(const char* path, taper_compiled_options& options) {
  const std::span<const char> weights =
      path != nullptr
          ? map_whole_file(path, options.trust_weights == 0)
          : std::span(reinterpret_cast<const char*>(kRunnerInfo.weights), kRunnerInfo.weight_bytes);
  options.user =
      new (allocate(sizeof(Crew))) Crew(options.threads, allocate(Crew::memory_bytes(options.threads)));
  options.run_tasks = [](void* crew, int64_t count, taper_compiled_task task, void* job) {
    static_cast<Crew*>(crew)->run(0, count, task, job);
  };
  options.more_memory = [](void* /*crew*/, size_t bytes) {
    Call::grown_by += bytes;
    return allocate(bytes);
  };
  options.simd = getenv("TAPER_SIMD");
  if (options.simd != nullptr && *options.simd == '\0') options.simd = nullptr;
  const auto bytes = static_cast<size_t>(kRunnerInfo.description->model_bytes);
  Model* model = nullptr;
  if (open(*kRunnerInfo.description, &model, allocate(bytes), bytes, weights.data(), weights.size(),
           &options) != TAPER_COMPILED_OK)
    quit("%s", message(model));
  return model;
}

int run_runner(int argc, char** argv) {
  auto* const inputs = allocate_array<const char*>(argc);
  size_t input_count = 0;
  const char* output = nullptr;
  const char* program = nullptr;
  cpu_set_t cpus;
  taper_compiled_options options{};
  options.threads = sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
  double seconds = 2;
  bool bench = false;
  bool times = false;
  bool json = false;
  bool is_usable = true;
  for (int letter = 0; (letter = getopt_long(argc, argv, "i:o:h", kOptions.data(), nullptr)) != -1;) {
    times = times || letter == 's' || letter == 'j';
    switch (letter) {
      case 'i': inputs[input_count++] = optarg; break;
      case 'o': output = optarg; break;
      case 'p': program = optarg; break;
      case 't': options.threads = static_cast<int>(number_option(1, kMaxThreads)); break;
      case 's': seconds = static_cast<double>(number_option(0, 86400, false)); break;
      case 'r': options.seed = static_cast<int64_t>(number_option(INT64_MIN, INT64_MAX)); break;
      case 'w': options.trust_weights = true; break;
      case 'b': bench = true; break;
      case 'j': json = true; break;
      case 'h': return dprintf(STDOUT_FILENO, kUsage) < 0 ? 1 : 0;
      default: is_usable = false;
    }
  }
  const bool has_weights = optind == argc - 1 || (optind == argc && kRunnerInfo.weights != nullptr);
  if (!is_usable || !has_weights || (bench ? output != nullptr : times)) {
    dprintf(STDERR_FILENO, kUsage);
    return 2;
  }
  Model* const model = open_model(argv[optind], options);
  Call call(model, find_program(program));
  for (const char* const path : std::span(inputs, input_count)) call.read(path);
  call.prepare();
  call.run();
  if (!bench) {
    call.report(output);
    return 0;
  }
  const Timing timing = time_calls([&] { call.run(); }, seconds);
  dprintf(
      STDOUT_FILENO,
      json
          ? R"({"median_ms":%g,"min_ms":%g,"p90_ms":%g,"calls":%lld,"threads":%d,"simd":"%s","working_bytes":%zu})"
            "\n"
          : "median %g ms (min %g, p90 %g) over %lld calls; threads: %d, SIMD: %s; arena: %zu bytes\n",
      timing.median_ms, timing.min_ms, timing.p90_ms, static_cast<long long>(timing.calls), options.threads,
      model->cpu.level().name, call.working_bytes());
  return 0;
}

}  // namespace
}  // namespace taper::device

int main(int argc, char** argv) { return taper::device::run_runner(argc, argv); }
