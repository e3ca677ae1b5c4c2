// A lowered model: steps, buffers and size expressions. It holds nothing of graphs, schemas or files.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/symbols.h"
#include "runtime/kernel_arg.h"
#include "taper/tensor.h"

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

  Kind kind = Kind::kArena;
  int64_t index = 0;  // among the inputs, outputs or constants; for a literal, its bits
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
  enum class Kind : uint8_t { kNone, kViews, kNumbers, kBytes, kPointer };

  Kind kind = Kind::kNone;
  int64_t first = 0;
  int64_t count = 0;
  const void* pointer = nullptr;
};

struct Step {
  KernelFunction* run = nullptr;  // null for a step that planning has removed
  int64_t operands = 0;
  Origin origin;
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

struct Plan {
  std::vector<Expr> exprs;  // begins with the symbols that the inputs bind
  std::vector<Assumption> assumptions;
  std::vector<SymInt> numbers;
  std::vector<Buffer> buffers;
  std::vector<PlannedView> views;
  std::vector<Operand> operands;
  std::string bytes;  // strings and instructions, each aligned to 8 from the start
  std::vector<Step> steps;
  std::vector<Stage> stages;          // with one more that marks the end
  std::vector<int64_t> outputs;       // the view of each, or -1 for None
  std::vector<int64_t> constant_ids;  // what each constant is, to whoever made the plan
  std::vector<Tensor> constants;
  std::shared_ptr<const void> owned;  // what its operands point to
};

}  // namespace taper
