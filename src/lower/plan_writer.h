// Puts a Plan together, step by step, and removes the copies that it turns out not to need.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "graph/layout.h"
#include "runtime/heap_executor.h"

namespace taper {

// Where a tensor is.
struct Place {
  int64_t buffer = 0;
  Layout layout;
};

// A table that grows. All are strings, so that they share their code.
template <class Row>
struct GrowingTable {
  std::string bytes;

  int64_t size() const { return static_cast<int64_t>(bytes.size() / sizeof(Row)); }
  Row* begin() { return reinterpret_cast<Row*>(bytes.data()); }
  Row* end() { return begin() + size(); }
  Row& operator[](int64_t at) { return begin()[at]; }
  void push_back(const Row& row) { bytes.append(reinterpret_cast<const char*>(&row), sizeof(Row)); }
};

// The tables of a Plan and of its links, while they are written.
struct PlanDraft {
  GrowingTable<SymInt> numbers;
  GrowingTable<Buffer> buffers;
  GrowingTable<PlannedView> views;
  GrowingTable<Operand> operands;
  GrowingTable<Step> steps;
  GrowingTable<Stage> stages;
  GrowingTable<int64_t> outputs;
  GrowingTable<KernelFunction*> kernels;
  GrowingTable<taper::kernels::AnyLoop> loops;
  GrowingTable<const void*> objects;
  GrowingTable<int64_t> constant_ids;
  GrowingTable<Origin> origins;
  std::string bytes;
};

class PlanWriter {
 public:
  PlanWriter();
  ~PlanWriter();

  PlanDraft& plan() { return plan_; }

  // What the next steps are attributed to.
  void set_origin(const Origin* origin) { origin_ = origin; }

  // A buffer that the tensor fills, with its dimensions in `order`.
  Place add_buffer(const TensorType& type, const Ints& order = {}, Buffer::Kind kind = Buffer::Kind::kArena,
                   int64_t index = 0);

  // A step's operands are those that are added before the next step.
  void begin_step(KernelFunction* run, bool takes_scratch = false);
  void add_operand(Operand::Kind kind, int64_t first = 0, int64_t count = 0);
  void add_tensor(const TensorType& type, const Place& place);
  void add_number(SymInt number);
  void add_bytes(std::string_view bytes);
  void add_object(const void* object);

  // Its place among the plan's loops.
  uint16_t link(const kernels::AnyLoop& loop);

  // The buffer lives at least until the current step.
  int64_t add_view(const TensorType& type, const Place& place);

  void copy(const TensorType& type, const Place& from, const Place& to);

  // A copy into a new buffer or an output. It costs nothing if `from` can become that buffer.
  void move(const TensorType& type, const Place& from, const Place& to);

  // The current step may write `to` over `from`, which is all that it reads of that buffer. It does if the
  // buffer can be spared.
  void may_overwrite(const TensorType& type, const Place& from, const Place& to);

  // A move into an input. Updates on the way there may then happen in the input itself.
  void write_back(const TensorType& type, const Place& from, const Place& input);

  // The steps from here on wait for `symbol` to be read from the view.
  void begin_stage(int64_t symbol, int64_t view);

  std::unique_ptr<HeapPlan> finish();

 private:
  struct Move {
    int64_t step;
    int64_t from;
    int64_t to;
    bool is_copy;
  };

  int64_t store_bytes(std::string_view bytes);
  bool lie_alike(const TensorType& type, const Place& a, const Place& b);
  void remove_moves();

  PlanDraft plan_;
  const Origin* origin_ = nullptr;
  GrowingTable<Move> moves_;
};

}  // namespace taper
