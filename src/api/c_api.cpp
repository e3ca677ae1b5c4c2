#include "taper/c_api.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "api/dlpack.h"
#include "api/session_impl.h"
#include "core/fail.h"
#include "core/version.h"

struct TaperOptions {
  taper::LoadOptions loading;
  taper::SessionOptions session;
};

struct TaperModel {
  explicit TaperModel(taper::Model loaded);

  taper::Model model;
  taper::Region shapes;
  std::vector<TaperPort> inputs;
  std::vector<TaperPort> outputs;
};

struct TaperSession {
  taper::Session session;
};

namespace taper {
namespace {

thread_local std::string last_error;
constinit thread_local const char* last_error_text = "";

struct Misuse : Error {
  using Error::Error;
};

template <class T>
T& given(T* pointer, const char* name) {
  if (pointer == nullptr) throw Misuse(text("the argument '{}' is null", name));
  return *pointer;
}

template <class T>
std::span<T> given_array(T* items, size_t count, size_t wanted, const char* name) {
  if (count != wanted)
    throw Misuse(text("the array '{}' has {} items, but the model has {}", name, count, wanted));
  return {count == 0 ? nullptr : &given(items, name), count};
}

TaperStatus report(TaperStatus status, const char* message) noexcept {
  try {
    last_error_text = last_error.assign(message).c_str();
    return status;
  } catch (const std::bad_alloc&) {
    last_error_text = "out of memory";
    return TAPER_OUT_OF_MEMORY;
  }
}

TaperStatus report_current_exception(int64_t shortages_before) noexcept {
  try {
    throw;
  } catch (const Misuse& error) {
    return report(TAPER_MISUSE, error.what());
  } catch (const Cancelled& error) {
    return report(TAPER_CANCELLED, error.what());
  } catch (const std::bad_alloc&) {
    return report(TAPER_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return report(memory_shortages() != shortages_before ? TAPER_OUT_OF_MEMORY : TAPER_ERROR, error.what());
  } catch (...) {
    return report(TAPER_ERROR, "a kernel threw what is no std::exception");
  }
}

template <class Action>
TaperStatus guarded(const Action& action) noexcept {
  const int64_t shortages = memory_shortages();
  try {
    action();
    return TAPER_OK;
  } catch (...) {
    return report_current_exception(shortages);
  }
}

template <class Handle, class Make>
TaperStatus make_handle(Handle** handle, const char* name, const Make& make) noexcept {
  return guarded([&] {
    given(handle, name) = nullptr;
    *handle = make();
  });
}

TaperOptions or_defaults(const TaperOptions* options) {
  return options != nullptr ? *options : TaperOptions{};
}

TaperPort describe_port(const Port& port, Region& shapes) {
  const std::span<int64_t> shape = shapes.array<int64_t>(port.shape.size());
  for (size_t dim = 0; dim < shape.size(); ++dim)
    shape[dim] = port.shape[dim].fixed() ? port.shape[dim].min : -1;
  return {port.name.c_str(), port.path.c_str(), port.is_none ? DLDataType{} : to_dlpack(port.dtype),
          static_cast<int32_t>(shape.size()), shape.data()};
}

std::vector<Tensor> borrow(const DLTensor* tensors, size_t count, const std::vector<Port>& ports,
                           const char* name) {
  given_array(tensors, count, ports.size(), name);
  std::vector<Tensor> borrowed(count);
  for (size_t at = 0; at < count; ++at) {
    try {
      if (!ports[at].is_none) borrowed[at] = from_dlpack(tensors[at]);
    } catch (const Error& error) {
      fail("the tensor for '{}': {}", ports[at].name, error.what());
    }
  }
  return borrowed;
}

// All of them, or none.
void hand_over(const std::vector<Tensor>& tensors, std::span<DLManagedTensor*> places) {
  std::vector<ManagedTensor> managed(tensors.size());
  for (size_t at = 0; at < managed.size(); ++at) managed[at] = to_dlpack(tensors[at]);
  for (size_t at = 0; at < managed.size(); ++at) places[at] = managed[at].release();
}

void clear(DLManagedTensor** places, size_t count) {
  if (places != nullptr) std::fill_n(places, count, nullptr);
}

template <class Run>
TaperStatus guarded_run(TaperSession* session, const DLTensor* inputs, size_t input_count,
                        const Run& run) noexcept {
  return guarded([&] {
    Session::Impl& own = given(session, "session").session.impl();
    run(own, borrow(inputs, input_count, own.model->signature.ports(), "inputs"));
  });
}

}  // namespace
}  // namespace taper

using taper::given;
using taper::guarded;

TaperModel::TaperModel(taper::Model loaded) : model(std::move(loaded)) {
  for (const taper::Port& port : model.inputs()) inputs.push_back(taper::describe_port(port, shapes));
  for (const taper::Port& port : model.outputs()) outputs.push_back(taper::describe_port(port, shapes));
}

const char* taper_version() { return taper::kVersion; }

const char* taper_last_error() { return taper::last_error_text; }

TaperStatus taper_options_create(TaperOptions** options) {
  return taper::make_handle(options, "options", [] { return new TaperOptions; });
}

void taper_options_free(TaperOptions* options) { delete options; }

TaperStatus taper_options_set_program(TaperOptions* options, const char* program) {
  return guarded([&] { given(options, "options").loading.program = &given(program, "program"); });
}

TaperStatus taper_options_set_int8(TaperOptions* options, int int8) {
  return guarded([&] { given(options, "options").loading.int8 = int8 != 0; });
}

TaperStatus taper_options_set_max_memory(TaperOptions* options, int64_t bytes) {
  return guarded([&] { given(options, "options").loading.max_memory = bytes; });
}

TaperStatus taper_options_set_threads(TaperOptions* options, int threads) {
  return guarded([&] { given(options, "options").session.threads = threads; });
}

TaperStatus taper_options_set_seed(TaperOptions* options, uint64_t seed) {
  return guarded([&] { given(options, "options").session.seed = seed; });
}

TaperStatus taper_model_load(const char* path, const TaperOptions* options, TaperModel** model) {
  return taper::make_handle(model, "model", [&] {
    return new TaperModel(taper::Model::load(&given(path, "path"), taper::or_defaults(options).loading));
  });
}

TaperStatus taper_model_load_bytes(const void* bytes, size_t size, const TaperOptions* options,
                                   TaperModel** model) {
  return taper::make_handle(model, "model", [&] {
    const taper::Bytes archive =
        taper::given_array(static_cast<const std::byte*>(bytes), size, size, "bytes");
    return new TaperModel(taper::Model::load(archive, taper::or_defaults(options).loading));
  });
}

void taper_model_free(TaperModel* model) { delete model; }

size_t taper_model_input_count(const TaperModel* model) {
  return model != nullptr ? model->inputs.size() : 0;
}

size_t taper_model_output_count(const TaperModel* model) {
  return model != nullptr ? model->outputs.size() : 0;
}

const TaperPort* taper_model_input(const TaperModel* model, size_t index) {
  return index < taper_model_input_count(model) ? &model->inputs[index] : nullptr;
}

const TaperPort* taper_model_output(const TaperModel* model, size_t index) {
  return index < taper_model_output_count(model) ? &model->outputs[index] : nullptr;
}

TaperStatus taper_model_sample_inputs(const TaperModel* model, DLManagedTensor** inputs, size_t input_count) {
  taper::clear(inputs, input_count);
  return guarded([&] {
    const auto places =
        taper::given_array(inputs, input_count, given(model, "model").inputs.size(), "inputs");
    taper::hand_over(model->model.sample_inputs(), places);
  });
}

TaperStatus taper_model_extra_file(const TaperModel* model, const char* name, DLManagedTensor** contents) {
  return taper::make_handle(contents, "contents", [&] {
    const auto file =
        std::make_shared<std::string>(given(model, "model").model.extra_file(&given(name, "name")));
    return to_dlpack(taper::Tensor::wrap(file->data(), taper::DType::kUInt8, {std::ssize(*file)}, {}, file))
        .release();
  });
}

TaperStatus taper_session_create(const TaperModel* model, const TaperOptions* options,
                                 TaperSession** session) {
  return taper::make_handle(session, "session", [&] {
    return new TaperSession{taper::Session(given(model, "model").model, taper::or_defaults(options).session)};
  });
}

void taper_session_free(TaperSession* session) { delete session; }

TaperStatus taper_session_run(TaperSession* session, const DLTensor* inputs, size_t input_count,
                              DLManagedTensor** outputs, size_t output_count) {
  taper::clear(outputs, output_count);
  return taper::guarded_run(
      session, inputs, input_count, [&](taper::Session::Impl& own, const auto& tensors) {
        const auto places = taper::given_array(outputs, output_count, own.model->outputs.size(), "outputs");
        taper::hand_over(own.run(tensors), places);
      });
}

TaperStatus taper_session_run_into(TaperSession* session, const DLTensor* inputs, size_t input_count,
                                   const DLTensor* outputs, size_t output_count) {
  return taper::guarded_run(
      session, inputs, input_count, [&](taper::Session::Impl& own, const auto& tensors) {
        std::vector<taper::Tensor> room = taper::borrow(outputs, output_count, own.model->outputs, "outputs");
        own.run_into(tensors, room);
      });
}

TaperStatus taper_session_reset(TaperSession* session) {
  return guarded([&] { given(session, "session").session.reset(); });
}

void taper_session_cancel(TaperSession* session) {
  if (session != nullptr) session->session.cancel();
}

void taper_tensor_free(DLManagedTensor* tensor) {
  if (tensor != nullptr && tensor->deleter != nullptr) tensor->deleter(tensor);
}
