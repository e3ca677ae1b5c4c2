#include "taper/c_api.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "api/c_handles.h"
#include "api/dlpack.h"
#include "api/session_impl.h"
#include "core/fail.h"
#include "core/version.h"
#include "taper/trainer.h"

namespace taper {
namespace {

// 1.1 added the codes of 8-bit floats.
constexpr uint32_t kDlpackMajor = 1;
constexpr uint32_t kDlpackMinor = 1;

thread_local std::string last_error;
constinit thread_local const char* last_error_text = "";

TaperStatus report(TaperStatus status, const char* message) noexcept {
  try {
    last_error_text = last_error.assign(message).c_str();
    return status;
  } catch (const std::bad_alloc&) {
    last_error_text = "out of memory";
    return TAPER_OUT_OF_MEMORY;
  }
}

TaperPort describe_port(const Port& port, Region& shapes) {
  const std::span<int64_t> shape = shapes.array<int64_t>(port.shape.size());
  for (size_t dim = 0; dim < shape.size(); ++dim)
    shape[dim] = port.shape[dim].fixed() ? port.shape[dim].min : -1;
  return {port.name.c_str(),
          port.path.c_str(),
          port.is_none ? DLDataType{} : to_dlpack(port.dtype),
          static_cast<int32_t>(shape.size()),
          shape.data(),
          0};
}

Tensor borrow(const DLTensor& tensor, bool /*is_written*/) { return from_dlpack(tensor); }

Tensor borrow(const TaperVersionedTensor* tensor, bool is_written) {
  // Under another major version, no field but the deleter may be read.
  if (tensor->version.major != kDlpackMajor)
    fail("it is of DLPack {}.{}, but taper reads version {}", tensor->version.major, tensor->version.minor,
         kDlpackMajor);
  if (is_written && (tensor->flags & TAPER_DL_READ_ONLY) != 0)
    fail("it is read-only, but the call writes it");
  return from_dlpack(tensor->dl_tensor);
}

template <class Given>
std::vector<Tensor> borrow_all(const Session::Impl& session, const Given* tensors, size_t count,
                               bool are_outputs) {
  const std::vector<Port>& ports = are_outputs ? session.model->outputs : session.model->signature.ports();
  given_array(tensors, count, ports.size(), are_outputs ? "outputs" : "inputs");
  std::vector<Tensor> borrowed(count);
  for (size_t at = 0; at < count; ++at) {
    if (ports[at].is_none) continue;
    if constexpr (std::is_pointer_v<Given>) given(tensors[at], ports[at].name.c_str());
    try {
      borrowed[at] = borrow(tensors[at], are_outputs || session.model->writes_input(at));
    } catch (const Error& error) {
      fail("the tensor for '{}': {}", ports[at].name, error.what());
    }
  }
  return borrowed;
}

struct VersionedTensor : TaperVersionedTensor {
  ManagedTensor plain;
};

void lend(const Tensor& tensor, DLManagedTensor*& place) { place = to_dlpack(tensor).release(); }

void lend(const Tensor& tensor, TaperVersionedTensor*& place) {
  ManagedTensor plain = to_dlpack(tensor);
  if (plain == nullptr) return;
  const auto deleter = [](TaperVersionedTensor* own) { delete static_cast<VersionedTensor*>(own); };
  place = new VersionedTensor{{{kDlpackMajor, kDlpackMinor}, nullptr, deleter, 0, plain->dl_tensor},
                              std::move(plain)};
}

template <class Managed>
void free_tensor(Managed* tensor) {
  if (tensor != nullptr && tensor->deleter != nullptr) tensor->deleter(tensor);
}

// Hands over all the tensors that `make` returns, or none.
template <class Managed, class Make>
TaperStatus hand_over(Managed** places, size_t count, const Make& make) noexcept {
  const std::span<Managed*> all(places, places != nullptr ? count : 0);
  std::ranges::fill(all, nullptr);
  const TaperStatus status = guarded([&] {
    const std::vector<Tensor> tensors = make();
    for (size_t at = 0; at < all.size(); ++at) lend(tensors[at], all[at]);
  });
  if (status == TAPER_OK) return status;
  for (Managed*& place : all) free_tensor(std::exchange(place, nullptr));
  return status;
}

template <class Managed>
TaperStatus give_samples(const TaperModel* model, Managed** inputs, size_t input_count) noexcept {
  return hand_over(inputs, input_count, [&] {
    given_array(inputs, input_count, given(model, "model").inputs.size(), "inputs");
    return model->model.sample_inputs();
  });
}

template <class Given, class Managed>
TaperStatus run_session(TaperSession* session, const Given* inputs, size_t input_count, Managed** outputs,
                        size_t output_count) noexcept {
  return hand_over(outputs, output_count, [&] {
    Session::Impl& own = given(session, "session").session.impl();
    const std::vector<Tensor> tensors = borrow_all(own, inputs, input_count, false);
    given_array(outputs, output_count, own.model->outputs.size(), "outputs");
    return own.run(tensors);
  });
}

template <class Given>
TaperStatus run_session_into(TaperSession* session, const Given* inputs, size_t input_count,
                             const Given* outputs, size_t output_count) noexcept {
  return guarded([&] {
    Session::Impl& own = given(session, "session").session.impl();
    const std::vector<Tensor> tensors = borrow_all(own, inputs, input_count, false);
    std::vector<Tensor> room = borrow_all(own, outputs, output_count, true);
    own.run_into(tensors, room);
  });
}

}  // namespace

TaperStatus report_current_exception() noexcept {
  try {
    throw;
  } catch (const Misuse& error) {
    return report(TAPER_MISUSE, error.what());
  } catch (const Cancelled& error) {
    return report(TAPER_CANCELLED, error.what());
  } catch (const CacheFull& error) {
    return report(TAPER_CACHE_FULL, error.what());
  } catch (const NotFinite& error) {
    return report(TAPER_NOT_FINITE, error.what());
  } catch (const OutOfMemory& error) {
    return report(TAPER_OUT_OF_MEMORY, error.what());
  } catch (const std::bad_alloc&) {
    return report(TAPER_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return report(TAPER_ERROR, error.what());
  } catch (...) {
    return report(TAPER_ERROR, "a kernel threw what is no std::exception");
  }
}

}  // namespace taper

using taper::given;
using taper::guarded;

TaperModel::TaperModel(taper::Model loaded) : model(std::move(loaded)) {
  for (const taper::Port& port : model.inputs()) {
    const bool is_written = model.impl()->writes_input(inputs.size());
    inputs.emplace_back(taper::describe_port(port, shapes)).written = is_written ? 1 : 0;
  }
  for (const taper::Port& port : model.outputs()) outputs.push_back(taper::describe_port(port, shapes));
}

TaperSession::TaperSession(taper::Session opened)
    : session(std::move(opened)), buffer_ports(session.buffers()) {
  for (const taper::Port& port : buffer_ports) buffers.push_back(taper::describe_port(port, shapes));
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

TaperStatus taper_options_set_exact(TaperOptions* options, int exact) {
  return guarded([&] { given(options, "options").loading.exact = exact != 0; });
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
  return taper::give_samples(model, inputs, input_count);
}

TaperStatus taper_model_sample_inputs_versioned(const TaperModel* model, TaperVersionedTensor** inputs,
                                                size_t input_count) {
  return taper::give_samples(model, inputs, input_count);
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
    return new TaperSession(taper::Session(given(model, "model").model, taper::or_defaults(options).session));
  });
}

void taper_session_free(TaperSession* session) { delete session; }

TaperStatus taper_session_run(TaperSession* session, const DLTensor* inputs, size_t input_count,
                              DLManagedTensor** outputs, size_t output_count) {
  return taper::run_session(session, inputs, input_count, outputs, output_count);
}

TaperStatus taper_session_run_versioned(TaperSession* session, TaperVersionedTensor* const* inputs,
                                        size_t input_count, TaperVersionedTensor** outputs,
                                        size_t output_count) {
  return taper::run_session(session, inputs, input_count, outputs, output_count);
}

TaperStatus taper_session_run_into(TaperSession* session, const DLTensor* inputs, size_t input_count,
                                   const DLTensor* outputs, size_t output_count) {
  return taper::run_session_into(session, inputs, input_count, outputs, output_count);
}

TaperStatus taper_session_run_into_versioned(TaperSession* session, TaperVersionedTensor* const* inputs,
                                             size_t input_count, TaperVersionedTensor* const* outputs,
                                             size_t output_count) {
  return taper::run_session_into(session, inputs, input_count, outputs, output_count);
}

TaperStatus taper_session_reset(TaperSession* session) {
  return guarded([&] { given(session, "session").session.reset(); });
}

void taper_session_cancel(TaperSession* session) {
  if (session != nullptr) session->session.cancel();
}

void taper_tensor_free(DLManagedTensor* tensor) { taper::free_tensor(tensor); }

void taper_tensor_free_versioned(TaperVersionedTensor* tensor) { taper::free_tensor(tensor); }
