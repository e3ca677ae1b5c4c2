#include "taper/session.h"

#include <algorithm>
#include <utility>

#include "api/model_impl.h"
#include "api/named_inputs.h"
#include "core/fail.h"
#include "core/threads.h"
#include "kernels/copy.h"
#include "runtime/executor.h"

namespace taper {
namespace {

constexpr int kMaxThreads = 1024;

std::shared_ptr<ThreadPool> pool_for(const SessionOptions& options) {
  if (options.pool != nullptr) return options.pool;
  if (options.threads < 0 || options.threads > kMaxThreads) {
    fail("cannot use {} threads: the limit is {}", options.threads, kMaxThreads);
  }
  return make_thread_pool(options.threads > 0 ? options.threads : available_cpus());
}

// The addresses from a tensor's lowest element to past its highest.
std::pair<intptr_t, intptr_t> extent_of(const Tensor& tensor) {
  const auto size = static_cast<intptr_t>(element_size(tensor.dtype()));
  auto low = reinterpret_cast<intptr_t>(tensor.data());
  intptr_t high = low + size;
  for (size_t dim = 0; dim < tensor.shape().size(); ++dim) {
    const intptr_t reach = (tensor.shape()[dim] - 1) * tensor.strides()[dim] * size;
    (reach < 0 ? low : high) += reach;
  }
  return {low, tensor.numel() == 0 ? low : high};
}

}  // namespace

struct Session::Impl {
  struct Runner {
    explicit Runner(std::shared_ptr<const Plan> own) : plan(std::move(own)), executor(*plan) {}

    std::shared_ptr<const Plan> plan;
    Executor executor;
  };

  Impl(std::shared_ptr<const Model::Impl> loaded, const SessionOptions& options)
      : model(std::move(loaded)),
        pool(pool_for(options)),
        workspace(pool.get()),
        addresses(model->archive.program().inputs.size()),
        owned(addresses.size()) {
    executor_for(model->signature.export_sizes());
  }

  Executor& executor_for(std::span<const int64_t> sizes) {
    for (const std::unique_ptr<Runner>& runner : runners) {
      if (runner != nullptr && runner->executor.bind(sizes)) return runner->executor;
    }
    std::unique_ptr<Runner>& runner = runners[runners_made++ % runners.size()];
    runner = std::make_unique<Runner>(model->plan_for(sizes, pool.get()));
    if (!runner->executor.bind(sizes)) fail("the model cannot be lowered for the sizes {}", sizes);
    return runner->executor;
  }

  // Copies between a tensor and the contiguous memory that this session keeps in its place.
  void stage(const Tensor& tensor, int64_t position, bool back) {
    const View outer = view_of(tensor);
    Ints strides = Ints::filled(outer.rank, 1);
    for (int64_t dim = outer.rank - 1; dim > 0; --dim) strides[dim - 1] = strides[dim] * outer.size(dim);
    View inner = outer;
    inner.strides = strides.data();
    inner.data =
        owned[position].reserve(checked_mul(tensor.numel(), static_cast<int64_t>(element_size(outer.dtype))));
    addresses[position] = inner.data;
    kernels::copy(workspace.context, back ? inner : outer, back ? outer : inner);
  }

  bool is_written(size_t port) const {
    return std::ranges::find(model->written, model->signature.position(port)) != model->written.end();
  }

  void require_apart(std::span<const Tensor> inputs, size_t port) const {
    const auto [low, high] = extent_of(inputs[port]);
    for (size_t other = 0; other < inputs.size(); ++other) {
      const auto [other_low, other_high] = extent_of(inputs[other]);
      if (other == port || std::max(low, other_low) >= std::min(high, other_high)) continue;
      const std::vector<Port>& ports = model->signature.ports();
      fail("the model writes input '{}', so it must not overlap input '{}'", ports[port].name,
           ports[other].name);
    }
  }

  std::vector<Tensor> run(std::span<const Tensor> inputs) {
    const Signature& signature = model->signature;
    Executor& executor = executor_for(signature.bind(inputs, symbol_values));
    for (size_t port = 0; port < inputs.size(); ++port) {
      if (is_written(port)) require_apart(inputs, port);
      addresses[signature.position(port)] = inputs[port].data();
      if (!inputs[port].is_contiguous()) stage(inputs[port], signature.position(port), false);
    }
    std::vector<Tensor> outputs = executor.run(workspace, addresses);
    for (size_t port = 0; port < inputs.size(); ++port) {
      if (!inputs[port].is_contiguous() && is_written(port))
        stage(inputs[port], signature.position(port), true);
    }
    return outputs;
  }

  std::shared_ptr<const Model::Impl> model;
  std::shared_ptr<ThreadPool> pool;
  Workspace workspace;
  std::vector<int64_t> symbol_values;
  // For each of the program's inputs. The session owns the written weights, and copies of strided inputs.
  std::vector<void*> addresses;
  std::vector<Memory> owned;
  std::array<std::unique_ptr<Runner>, 8> runners;
  size_t runners_made = 0;
};

Session::Session(const Model& model, const SessionOptions& options)
    : impl_(std::make_unique<Impl>(model.impl_, options)) {
  reset();
}

Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

std::vector<Tensor> Session::run(std::span<const Tensor> inputs) { return impl_->run(inputs); }

std::vector<Tensor> Session::run_named(std::span<const NamedTensor> inputs) {
  return run(inputs_in_order(impl_->model->archive.program(), impl_->model->signature, inputs));
}

void Session::reset() {
  const Pt2& archive = impl_->model->archive;
  for (const int64_t position : impl_->model->written) {
    if (archive.program().inputs[position].role == ExportedInput::Role::kUser) continue;
    impl_->stage(archive.weight(position), position, false);
  }
}

}  // namespace taper
