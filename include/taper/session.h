// Runs a Model.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "taper/error.h"
#include "taper/generation.h"
#include "taper/model.h"
#include "taper/tensor.h"
#include "taper/thread_pool.h"

namespace taper {

struct SessionOptions {
  int threads = 0;                   // of its own; 0 shares one for each CPU with the other sessions
  std::shared_ptr<ThreadPool> pool;  // the host's own threads, in place of `threads`
  uint64_t seed = 0;                 // of the random operators, which draw anew in each call
};

// What a call or a generation throws after Session::cancel.
class Cancelled : public Error {
 public:
  using Error::Error;
};

// Owns working memory and the buffers that the model writes. One thread uses it at a time.
class Session {
 public:
  explicit Session(const Model& model, const SessionOptions& options = {});
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  // One session for several programs of the model's archive. A buffer that any of them writes is shared by
  // all that have one of its name. The result runs the first, and program() gives the others.
  static Session for_programs(const Model& model, const std::vector<std::string>& names,
                              const SessionOptions& options = {});

  // This same session, as another of its programs. One thread at a time uses the two.
  Session program(const std::string& name) const;

  // Inputs in the order of Model::inputs(), with any strides. They are checked before anything runs. If the
  // model writes to an input, the write reaches the caller's tensor.
  std::vector<Tensor> run(std::span<const Tensor> inputs);
  std::vector<Tensor> run(std::initializer_list<Tensor> inputs) { return run(std::span(inputs)); }

  // Writes each output into the caller's tensor, which must be contiguous, have that output's dtype and
  // shape, and overlap no other. A tensor that is not defined is replaced with a new one.
  void run_into(std::span<const Tensor> inputs, std::span<Tensor> outputs);

  // Inputs by name, in any order.
  std::vector<Tensor> run_named(std::span<const NamedTensor> inputs);

  // Adds the prompt to ids(), and then the ids that the model continues them with, which it returns.
  // `on_id` gets each as it is chosen, and returns whether to go on. A later call goes on from there.
  std::vector<int64_t> generate(std::span<const int64_t> prompt, const GenerateOptions& options = {},
                                const std::function<bool(int64_t id)>& on_id = nullptr);

  // All that generate() has been given and has chosen.
  std::vector<int64_t> ids() const;

  // The buffers that the model writes, by their names in the module.
  std::vector<Port> buffers() const;

  // These copy. A value has the buffer's dtype and shape, and any strides.
  Tensor read_buffer(const std::string& name) const;
  void write_buffer(const std::string& name, const Tensor& value);

  // A new session with this one's options and a copy of its state: the buffers, the ids, and the place in
  // the random numbers.
  Session fork() const;

  // The state as a safetensors file. That of another model is refused, and the session stays as it was.
  void save_state(const std::string& path) const;
  void restore_state(const std::string& path);

  // Returns the buffers that the model writes to the values in the file, and forgets the ids.
  void reset();

  // Makes the call that is running, if there is one, throw Cancelled soon. Any thread may call
  // this. The session stays usable, but that call may have done some of its writes to buffers and inputs.
  void cancel() noexcept;

  // For taper's own use.
  struct Impl;
  explicit Session(std::unique_ptr<Impl> impl);
  Impl& impl() const { return *impl_; }

 private:
  std::unique_ptr<Impl> impl_;
};

}  // namespace taper
