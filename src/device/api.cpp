#include "device/api.h"

#include <new>

#include "device/model.h"

namespace taper::device {
namespace {

taper_compiled_status bind(Model* model, int program, const int64_t* sizes) {
  // The message still says why it did not open.
  if (model == nullptr || !model->is_loaded()) return TAPER_COMPILED_BAD_ARGUMENT;
  return model->bind(program, sizes);
}

}  // namespace

constinit const SizeRules kAllSizeRules = {evaluate};
constinit const SizeRules kPlainSizeRules = {evaluate_plain};

taper_compiled_status open(const Description& description, Model** model, void* memory, size_t bytes,
                           const void* weights, size_t weight_bytes, const taper_compiled_options* options) {
  *model = nullptr;
  if (memory == nullptr || bytes < static_cast<uint64_t>(description.model_bytes))
    return TAPER_COMPILED_NO_MEMORY;
  auto* const block = static_cast<std::byte*>(memory);
  *model = new (block + (0 - reinterpret_cast<uintptr_t>(block)) % kAlignment) Model;
  return (*model)->open(description, weights, weight_bytes, options, block + bytes);
}

taper_compiled_status arena_bytes(Model* model, int program, const int64_t* sizes, size_t* bytes) {
  if (const taper_compiled_status status = bind(model, program, sizes)) return status;
  const auto needed = static_cast<uint64_t>(model->arena_bytes());
  *bytes = static_cast<size_t>(needed);
  return *bytes == needed ? TAPER_COMPILED_OK
                          : model->refuse(TAPER_COMPILED_NO_MEMORY, "a size is too large");
}

taper_compiled_status run(Model* model, int program, const int64_t* sizes, const void* const* inputs,
                          Output* outputs, void* arena, size_t bytes) {
  if (const taper_compiled_status status = bind(model, program, sizes)) return status;
  return model->run(inputs, outputs, arena, bytes);
}

void reset(Model* model) {
  if (model != nullptr && model->is_loaded()) model->reset();
}

void* state(Model* model, size_t* bytes) {
  const std::span<std::byte> all = model != nullptr ? model->state() : std::span<std::byte>();
  *bytes = all.size();
  return all.data();
}

const char* message(const Model* model) {
  return model != nullptr ? model->message() : "the model was given too little memory";
}

}  // namespace taper::device
