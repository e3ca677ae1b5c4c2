// Runs a Model.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

#include "taper/error.h"
#include "taper/model.h"
#include "taper/tensor.h"
#include "taper/thread_pool.h"

namespace taper {

struct SessionOptions {
  int threads = 0;                   // 0: as many as the CPUs that this process may use
  std::shared_ptr<ThreadPool> pool;  // the host's own threads, in place of `threads`
  uint64_t seed = 0;                 // of the random operators, which draw anew in each call
};

// What a call throws after Session::cancel.
class Cancelled : public Error {
 public:
  using Error::Error;
};

// Owns working memory, threads, and the buffers that the model writes. One thread uses it at a time.
class Session {
 public:
  explicit Session(const Model& model, const SessionOptions& options = {});
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  // Inputs in the order of Model::inputs(), with any strides. They are checked before anything runs. If the
  // model writes to an input, the write reaches the caller's tensor.
  std::vector<Tensor> run(std::span<const Tensor> inputs);
  std::vector<Tensor> run(std::initializer_list<Tensor> inputs) { return run(std::span(inputs)); }

  // Writes each output into the caller's tensor, which must be contiguous, have that output's dtype and
  // shape, and overlap no other. A tensor that is not defined is replaced with a new one.
  void run_into(std::span<const Tensor> inputs, std::span<Tensor> outputs);

  // Inputs by name, in any order.
  std::vector<Tensor> run_named(std::span<const NamedTensor> inputs);

  // Returns the buffers that the model writes to the values in the file.
  void reset();

  // Makes the call that is running, if there is one, throw Cancelled soon. Any thread may call
  // this. The session stays usable, but that call may have done some of its writes to buffers and inputs.
  void cancel() noexcept;

  // For taper's own use.
  struct Impl;
  Impl& impl() const { return *impl_; }

 private:
  std::unique_ptr<Impl> impl_;
};

}  // namespace taper
