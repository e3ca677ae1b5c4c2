// Runs branches and loops. Each body is a Plan, with an Executor that the session's Context keeps.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/view.h"
#include "runtime/plan.h"

namespace taper {

// A step that runs bodies. Their plans have no constants and no outputs: their inputs are the step's results
// and then its operands, all contiguous.
struct Flow : std::enable_shared_from_this<Flow> {
  enum class Kind : uint8_t { kCond, kWhile, kScan };

  // In Assumption::known_after: checked whenever the body starts.
  static constexpr int64_t kOnEntry = -2;

  struct Part {
    std::unique_ptr<Plan> plan;
    std::vector<int64_t> kept;  // the views of the outputs that stay in its arena
  };

  Kind kind = Kind::kCond;
  std::array<Part, 2> parts;  // the two branches; a loop's condition and its step; or only the step
  std::vector<int64_t> symbol_rows;
  int64_t height = 0;  // above that of any flow inside it
  int64_t results = 0;
  int64_t carried = 0;  // the first results, which start as the first operands
  int64_t sliced = 0;   // the operands after those. A cond's predicate is its first.
};

// `symbols` are the values of Flow::symbol_rows. Each of `results` has one View.
void run_flow(Context& context, const Flow& flow, std::span<const View> operands, Extents symbols,
              const KernelArg* results);

// Copies what the branch that ran last has kept.
void copy_branch_output(Context& context, int64_t index, const View& out);

}  // namespace taper
