// What a compiled model exports in WebAssembly: as much of the C API as web/model.js calls. A session is the
// number of a program.
#include <algorithm>
#include <cstdlib>
#include <new>
#include <utility>

#include "core/dtype.h"
#include "core/sizes/dims.h"
#include "device/model.h"

#ifdef __wasm__
#define TAPER_EXPORT(name) [[clang::export_name(name)]]
#else
#define TAPER_EXPORT(name)
#endif

namespace taper::device::web {

// As in TaperStatus.
enum Result { kOk = 0, kRefused = 1, kOutOfMemory = 3 };

// As DLTensor.
struct Given {
  void* data;
  int32_t device[2];
  int32_t rank;
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
  int64_t* shape;
  int64_t* strides;
  uint64_t byte_offset;
};

namespace {

// What lasts until the next call.
struct Loan {
  Loan* next;
};

Model* model = nullptr;
Loan* loans = nullptr;

void* lend(size_t bytes) {
  auto* const loan = static_cast<Loan*>(bytes < SIZE_MAX / 2 ? std::malloc(bytes + 8) : nullptr);
  if (loan == nullptr) return nullptr;
  loans = new (loan) Loan{loans};
  return reinterpret_cast<std::byte*>(loan) + 8;
}

Result result_of(taper_compiled_status status) {
  return status == TAPER_COMPILED_OK ? kOk : status == TAPER_COMPILED_NO_MEMORY ? kOutOfMemory : kRefused;
}

Result refuse(const Status& why) { return result_of(model->refuse(TAPER_COMPILED_BAD_SIZES, why)); }
Result lack_memory() { return result_of(model->refuse(TAPER_COMPILED_NO_MEMORY, "out of memory")); }

}  // namespace

TAPER_EXPORT("taper_last_error") const char* last_error() { return message(model); }

TAPER_EXPORT("taper_open") Result open_weights(const void* weights, size_t weight_bytes, uint64_t seed) {
  taper_compiled_options options{};
  options.seed = seed;
  options.more_memory = [](void* /*user*/, size_t bytes) { return lend(bytes); };
  const auto bytes = static_cast<size_t>(kRunnerInfo.description->model_bytes);
  return result_of(
      open(*kRunnerInfo.description, &model, std::malloc(bytes), bytes, weights, weight_bytes, &options));
}

TAPER_EXPORT("taper_session_reset") Result reset_session(int /*program*/) {
  reset(model);
  return kOk;
}

TAPER_EXPORT("taper_tensor_free") void free_tensor(Given* /*tensor*/) {}

// The caller has checked the counts and the dtypes.
TAPER_EXPORT("taper_session_run")
Result run_session(int program, const Given* given, int input_count, Given** results, int output_count) {
  while (loans != nullptr) std::free(std::exchange(loans, loans->next));
  const ProgramInfo& info = kRunnerInfo.programs[program];
  auto* const sizes =
      static_cast<int64_t*>(lend(sizeof(int64_t) * (info.size_count + kMaxRank * output_count)));
  auto* const inputs = static_cast<const void**>(lend(sizeof(void*) * input_count));
  auto* const outputs = static_cast<Output*>(lend(sizeof(Output) * output_count));
  auto* const tensors = static_cast<Given*>(lend(sizeof(Given) * output_count));
  if (sizes == nullptr || inputs == nullptr || outputs == nullptr || tensors == nullptr) return lack_memory();
  for (int at = 0; at < input_count; ++at) {
    if (given[at].rank != info.ports[at].rank)
      return refuse({"input {} must have {} dimensions", at, info.ports[at].rank});
    inputs[at] = given[at].data;
  }
  for (int at = 0; at < info.size_count; ++at) {
    const auto [port, dim] = info.sizes[at];
    sizes[at] = dim < 0 ? *static_cast<const int64_t*>(inputs[port]) : given[port].shape[dim];
  }
  size_t bytes = 0;
  if (const Result result = result_of(arena_bytes(model, program, sizes, &bytes))) return result;
  const int64_t* wanted = model->input_sizes();
  for (int at = 0; at < input_count; ++at) {
    for (int dim = 0; dim < given[at].rank; ++dim, ++wanted) {
      if (given[at].shape[dim] != *wanted)
        return refuse({"size {} of input {} must be {}", dim, at, *wanted});
    }
  }
  for (int at = 0; at < output_count; ++at)
    outputs[at] = {nullptr, sizes + info.size_count + kMaxRank * at, 0};
  void* const arena = lend(bytes);
  if (arena == nullptr) return lack_memory();
  if (const Result result = result_of(run(model, program, sizes, inputs, outputs, arena, bytes)))
    return result;
  for (int at = 0; at < output_count; ++at) {
    const DTypeTraits& traits = kDTypes[info.ports[input_count + at].dtype];
    const auto bits = static_cast<uint8_t>(8 * traits.bytes);
    results[at] = new (tensors + at) Given{
        outputs[at].data, {}, outputs[at].rank, traits.dlpack_code, bits, 1, outputs[at].shape, nullptr, 0};
  }
  return kOk;
}

}  // namespace taper::device::web
