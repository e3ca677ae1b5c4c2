// Puts a Plan together, step by step, and removes the copies that it turns out not to need.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "graph/layout.h"
#include "runtime/plan.h"

namespace taper {

// Where a tensor is.
struct Place {
  int64_t buffer = 0;
  Layout layout;
};

class PlanWriter {
 public:
  PlanWriter();
  ~PlanWriter();

  Plan& plan() { return *plan_; }

  // What the next steps are attributed to.
  void set_origin(const Origin* origin) { origin_ = origin; }

  // A buffer that the tensor fills, with its dimensions in `order`.
  Place add_buffer(const TensorType& type, const Ints& order = {}, Buffer::Kind kind = Buffer::Kind::kArena,
                   int64_t index = 0);

  // A step's operands are those that are added before the next step.
  void begin_step(KernelFunction* run);
  void add_operand(Operand::Kind kind, int64_t first = 0, int64_t count = 0, const void* pointer = nullptr);
  void add_tensor(const TensorType& type, const Place& place);
  void add_number(SymInt number);
  void add_bytes(std::string_view bytes);

  // The buffer lives at least until the current step.
  int64_t add_view(const TensorType& type, const Place& place);

  void copy(const TensorType& type, const Place& from, const Place& to);

  // A copy into a new buffer or an output. It costs nothing if `from` can become that buffer.
  void move(const TensorType& type, const Place& from, const Place& to);

  // The same into an input. Updates on the way there may then happen in the input itself.
  void write_back(const TensorType& type, const Place& from, const Place& input);

  // The steps from here on wait for `symbol` to be read from the view.
  void begin_stage(int64_t symbol, int64_t view);

  std::unique_ptr<Plan> finish();

 private:
  struct Move {
    int64_t step;
    int64_t from;
    int64_t to;
  };

  void remove_moves();

  std::unique_ptr<Plan> plan_;
  const Origin* origin_ = nullptr;
  std::vector<Move> moves_;
};

}  // namespace taper
