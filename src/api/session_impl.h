// What a Session is made of, for the trainer and the tools.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "api/model_impl.h"
#include "runtime/heap_executor.h"
#include "taper/session.h"

namespace taper {

struct SessionState;

std::shared_ptr<ThreadPool> pool_for(const SessionOptions& options);

struct Session::Impl {
  // Only for calls, as trainers and tailored runners make them. It has no `state`, and links none of its
  // code.
  Impl(std::shared_ptr<const Model::Impl> loaded, const SessionOptions& options);

  // Nothing is planned, and no buffer has an address yet: see joined() in api/programs.h. Without a
  // workspace to share, it uses its own.
  Impl(std::shared_ptr<const Model::Impl> loaded, std::shared_ptr<ThreadPool> threads, Workspace* shared);
  ~Impl();

  std::vector<Tensor> run(std::span<const Tensor> inputs);
  void run_into(std::span<const Tensor> inputs, std::span<Tensor> outputs);
  void execute(std::span<const Tensor> inputs, std::span<Tensor> outputs);  // the same, but they may overlap

  // Bound to these values of the signature's symbols.
  HeapExecutor& executor_for(std::span<const int64_t> sizes);

  // Copies a tensor to the contiguous memory that this session keeps for an input, or back from it.
  void stage(const Tensor& tensor, int64_t input, bool back = false);

  std::shared_ptr<const Model::Impl> model;
  std::shared_ptr<const Variant> variant;
  std::shared_ptr<SessionState> state;
  std::shared_ptr<ThreadPool> pool;
  Workspace& workspace;
  std::vector<void*> addresses;  // of each of the model's inputs; run() sets those of its ports

 private:
  struct Runner;

  void attach(const Tensor& input, int64_t position);
  void require_apart(std::span<const Tensor> inputs, size_t port) const;
  void require_room(std::span<const Tensor> inputs, std::span<const Tensor> outputs) const;

  Workspace own_workspace_;
  std::vector<Memory> staged_;  // copies of strided inputs, and without a `state` the written weights
  std::vector<int64_t> symbol_values_;
  std::array<std::unique_ptr<Runner>, 8> runners_;
  size_t runners_made_ = 0;
};

}  // namespace taper
