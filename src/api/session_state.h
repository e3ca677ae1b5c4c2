// What the programs of one session share: threads, working memory, and all that lasts from call to call.
#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <string_view>
#include <vector>

#include "api/session_impl.h"
#include "core/sparse_memory.h"
#include "formats/stored_tensor.h"

namespace taper {

// The contiguous value of a weight that a program writes.
struct StateBuffer {
  StateBuffer(const Model::Impl& owner, int64_t place);

  std::string_view name() const { return model.archive.program().inputs[input].name; }

  // It borrows the memory.
  Tensor tensor() const;

  // To the value in the file.
  void reset();

  const Model::Impl& model;  // the first of the session's programs that writes it
  int64_t input;
  StoredTensor type;
  SparseMemory memory;
};

struct SessionState {
  // For `cached_ids`, once the buffers hold a part of a call that cannot be made again.
  static constexpr int64_t kTorn = -1;

  explicit SessionState(const SessionOptions& given);
  ~SessionState();

  // Uninitialised.
  StateBuffer& add_buffer(const Model::Impl& model, int64_t input);
  void reset();

  SessionOptions options;
  std::shared_ptr<ThreadPool> pool;
  Workspace workspace;
  std::vector<const Model::Impl*> programs;  // of one archive, so that any of them keeps all alive
  std::list<StateBuffer> buffers;

  // Generation's.
  std::vector<int64_t> ids;
  int64_t cached_ids = 0;  // how many of them the model has taken in
  std::atomic<bool> stops_generating = false;
  std::atomic<bool> finishes_calls = false;  // so that cancelling tears nothing
};

}  // namespace taper
