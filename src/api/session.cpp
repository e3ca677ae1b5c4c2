#include <algorithm>
#include <utility>

#include "api/named_inputs.h"
#include "api/session_impl.h"
#include "core/fail.h"
#include "core/threads.h"
#include "kernels/layout/copy.h"

namespace taper {
namespace {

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

bool overlap(const Tensor& a, const Tensor& b) {
  const auto [low, high] = extent_of(a);
  const auto [other_low, other_high] = extent_of(b);
  return std::max(low, other_low) < std::min(high, other_high);
}

}  // namespace

std::shared_ptr<ThreadPool> pool_for(const SessionOptions& options) {
  if (options.pool != nullptr) return options.pool;
  if (options.threads < 0 || options.threads > kMaxThreads) {
    fail("cannot use {} threads: the limit is {}", options.threads, kMaxThreads);
  }
  return options.threads > 0 ? make_thread_pool(options.threads) : shared_thread_pool();
}

struct Session::Impl::Runner {
  explicit Runner(std::shared_ptr<const HeapPlan> own) : plan(std::move(own)), executor(*plan) {}

  std::shared_ptr<const HeapPlan> plan;
  HeapExecutor executor;
};

Session::Impl::Impl(std::shared_ptr<const Model::Impl> loaded, std::shared_ptr<ThreadPool> threads,
                    Workspace* shared)
    : model(std::move(loaded)),
      pool(std::move(threads)),
      workspace(shared != nullptr ? *shared : own_workspace_),
      addresses(model->input_count),
      own_workspace_(pool.get()),
      staged_(model->input_count) {}

Session::Impl::Impl(std::shared_ptr<const Model::Impl> loaded, const SessionOptions& options)
    : Impl(std::move(loaded), pool_for(options), nullptr) {
  workspace.context.random.seed = options.seed;
  executor_for(model->first_sizes());
  const BudgetScope scope(model->budget);
  for (const int64_t input : model->written) {
    if (model->is_weight(input)) stage(model->initial_state(input), input);
  }
}

Session::Impl::~Impl() = default;

HeapExecutor& Session::Impl::executor_for(std::span<const int64_t> sizes) {
  for (const std::unique_ptr<Runner>& runner : runners_) {
    if (runner != nullptr && runner->executor.bind(sizes)) return runner->executor;
  }
  std::unique_ptr<Runner>& runner = runners_[runners_made_++ % runners_.size()];
  runner = std::make_unique<Runner>(model->plan_for(sizes, pool.get(), variant.get()));
  if (!runner->executor.bind(sizes)) fail("the model cannot be lowered for the sizes {}", sizes);
  return runner->executor;
}

void Session::Impl::stage(const Tensor& tensor, int64_t input, bool back) {
  const View outer = view_of(tensor);
  Ints strides = Ints::filled(outer.rank, 1);
  for (int64_t dim = outer.rank - 1; dim > 0; --dim) strides[dim - 1] = strides[dim] * outer.size(dim);
  View inner = outer;
  inner.strides = strides.data();
  inner.data =
      staged_[input].reserve(checked_mul(tensor.numel(), static_cast<int64_t>(element_size(outer.dtype))));
  addresses[input] = inner.data;
  // No kernel knows complex numbers.
  if (is_complex(outer.dtype)) return copy_elements(back ? inner : outer, back ? outer : inner);
  HeapContext uncancellable(pool.get());
  kernels::copy(uncancellable, back ? inner : outer, back ? outer : inner);
}

void Session::Impl::attach(const Tensor& input, int64_t position) {
  addresses[position] = input.data();
  const size_t bools = input.dtype() == DType::kBool ? input.numel() : 0;
  if (input.is_contiguous() && are_plain_bools({static_cast<const std::byte*>(input.data()), bools})) return;
  stage(input, position);
  make_plain_bools({static_cast<std::byte*>(addresses[position]), bools});
}

void Session::Impl::require_apart(std::span<const Tensor> inputs, size_t port) const {
  const std::vector<Port>& ports = model->signature.ports();
  for (size_t dim = 0; dim < inputs[port].shape().size(); ++dim) {
    if (inputs[port].strides()[dim] == 0 && inputs[port].shape()[dim] > 1 && inputs[port].numel() > 0)
      fail("the model writes input '{}', so it must not be broadcast", ports[port].name);
  }
  for (size_t other = 0; other < inputs.size(); ++other) {
    if (other == port || !overlap(inputs[port], inputs[other])) continue;
    fail("the model writes input '{}', so it must not overlap input '{}'", ports[port].name,
         ports[other].name);
  }
}

// The executor compares the shapes, as it comes to know them.
void Session::Impl::require_room(std::span<const Tensor> inputs, std::span<const Tensor> outputs) const {
  if (outputs.size() != model->outputs.size())
    fail("got room for {} outputs, but the model gives {}", outputs.size(), model->outputs.size());
  for (size_t at = 0; at < outputs.size(); ++at) {
    if (!outputs[at].defined()) continue;
    bool apart = outputs[at].is_contiguous();
    for (const std::span<const Tensor> others : {inputs, outputs.first(at)}) {
      for (const Tensor& other : others) apart = apart && !(other.defined() && overlap(outputs[at], other));
    }
    if (!apart)
      fail("the tensor for output_{} must be contiguous, and overlap no input and no other output", at);
  }
}

std::vector<Tensor> Session::Impl::run(std::span<const Tensor> inputs) {
  std::vector<Tensor> outputs(model->outputs.size());
  run_into(inputs, outputs);
  return outputs;
}

void Session::Impl::run_into(std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  require_room(inputs, outputs);
  execute(inputs, outputs);
}

void Session::Impl::execute(std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  const BudgetScope scope(model->budget);
  workspace.context.cancelled.store(false, std::memory_order_relaxed);
  const Signature& signature = model->signature;
  HeapExecutor& executor = executor_for(signature.bind(inputs, symbol_values_));
  for (size_t port = 0; port < inputs.size(); ++port) {
    if (model->writes_input(port)) require_apart(inputs, port);
    attach(inputs[port], signature.position(port));
  }
  try {
    executor.run(workspace, addresses, outputs);
  } catch (const Error& error) {
    if (workspace.context.cancelled) throw Cancelled(error.what());
    throw;
  }
  for (size_t port = 0; port < inputs.size(); ++port) {
    if (addresses[signature.position(port)] != inputs[port].data() && model->writes_input(port))
      stage(inputs[port], signature.position(port), true);
  }
}

Session::Session(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

std::vector<Tensor> Session::run(std::span<const Tensor> inputs) { return impl_->run(inputs); }

void Session::run_into(std::span<const Tensor> inputs, std::span<Tensor> outputs) {
  impl_->run_into(inputs, outputs);
}

std::vector<Tensor> Session::run_named(std::span<const NamedTensor> inputs) {
  return run(inputs_in_order(impl_->model->archive.program(), impl_->model->signature, inputs));
}

}  // namespace taper
