// A lowered model: steps, buffers and size expressions. It is one block of plain data, which names code and
// memory by index, and means the same wherever it is copied to.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "core/sizes/expr.h"
#include "kernels/elementwise/loop.h"
#include "runtime/kernel_arg.h"

namespace taper {

// The exported node that something came from, for errors and profiles.
struct Origin {
  std::string_view node;
  std::string_view target;
  std::string_view source;
  std::string_view module;
};

// "aten::add.Tensor (node add_1, model.py:41)"
void append_text(std::string& out, const Origin& origin);

struct Buffer {
  enum class Kind : uint8_t { kUnused, kArena, kInput, kOutput, kConstant, kLiteral };

  static constexpr int64_t kRounds = 4;

  Kind kind = Kind::kArena;
  // Among the inputs, outputs or constants; for a literal, its bits. The arena's are placed in rounds, those
  // with the highest first, and within a round in the order of their first steps.
  int64_t index = 0;
  SymInt bytes = 0;
  int64_t first_step = -1;
  int64_t last_step = -1;
};

// A tensor in a buffer. From `numbers` on, Plan::numbers has its offset, its sizes and its strides.
struct PlannedView {
  int64_t buffer = 0;
  int64_t numbers = 0;
  int32_t rank = 0;
  DType dtype = DType::kFloat32;
};

// Becomes a KernelArg.
struct Operand {
  enum class Kind : uint8_t { kNone, kViews, kNumbers, kBytes, kObject, kLoops };

  Kind kind = Kind::kNone;
  int64_t first = 0;  // in the table of its kind
  int64_t count = 0;
};

struct Step {
  static constexpr int32_t kRemoved = -1;

  int32_t kernel = kRemoved;
  bool takes_scratch = false;
  int64_t operands = 0;
};

// An Assumption of lowering's.
struct Check {
  SymInt condition = 1;
  int64_t known_after = -1;
  int64_t message = 0;  // in Plan::bytes
};

// A run of steps whose sizes are all known when it starts. Each stage but the first begins by reading one
// number that the stage before it computed. It begins at these places, and ends where the next one begins.
struct Stage {
  int64_t steps = 0;
  int64_t buffers = 0;
  int64_t views = 0;
  int64_t numbers = 0;
  int64_t symbol = -1;  // the row that takes the number
  int64_t source = -1;  // the view that holds it
};

// Rows that lie `offset` bytes after it, in the same block.
template <class Row>
struct Table {
  static_assert(std::is_trivially_copyable_v<Row>);

  int64_t offset;
  int64_t count;

  ptrdiff_t size() const { return static_cast<ptrdiff_t>(count); }
  Row* begin() { return reinterpret_cast<Row*>(reinterpret_cast<std::byte*>(this) + offset); }
  Row* end() { return begin() + count; }
  Row& operator[](int64_t at) { return begin()[at]; }
  const Row* begin() const { return const_cast<Table*>(this)->begin(); }
  const Row* end() const { return begin() + count; }
  const Row& operator[](int64_t at) const { return begin()[at]; }
};

// The head of the block, and of no use without the rest.
struct Plan {
  int64_t block_bytes;
  int64_t body_state_bytes;  // what the executors of its branches and loops keep
  Table<Expr> exprs;
  Table<int64_t> symbols;  // the rows of `exprs` that are symbols, beginning with those that the inputs bind
  Table<Check> checks;
  Table<SymInt> numbers;
  Table<Buffer> buffers;
  Table<PlannedView> views;
  Table<Operand> operands;
  Table<char> bytes;  // strings and instructions, each aligned to 8 and followed by a zero
  Table<Step> steps;
  Table<Stage> stages;     // with one more that marks the end
  Table<int64_t> outputs;  // the view of each, or -1 for None
};

static_assert(std::has_unique_object_representations_v<Plan>);

// A plan, with what its indices stand for in this process.
struct LinkedPlan {
  const Plan* plan = nullptr;
  std::span<KernelFunction* const> kernels;
  std::span<const taper::kernels::AnyLoop> loops;
  std::span<const void* const>
      objects;  // arguments of type Any, such as a weight format or a body's LinkedPlan
  std::span<const void*> constant_data;
  Evaluate* evaluate = nullptr;
  std::span<const Origin> origins;  // of each step, for messages. The executor does without them.
};

}  // namespace taper
