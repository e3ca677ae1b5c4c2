// A plan as tables that can be edited, and written out again as words.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/plan.h"

namespace taper::compile {

// A block that grows by tables, in which padding is zero.
class WordBlock {
 public:
  int64_t size() const { return std::ssize(words); }

  // Points the Table at the word `head` to what is added from here on.
  void begin_table(int64_t head, size_t rows);
  void add(std::initializer_list<int64_t> row) { words.insert(words.end(), row); }

  std::vector<int64_t> words;
};

struct PlanRows {
  PlanRows() = default;
  explicit PlanRows(const Plan& plan);

  SymInt add_expr(ExprOp op, SymInt a, SymInt b = 0);
  void add_check(SymInt condition, std::string_view message);

  // Lowering leaves many that nothing reads.
  void drop_unused_exprs();

  // Puts them in the order of their first use, and forgets what the executor does not read of them. Equal
  // layers then look alike.
  void tidy_buffers();

  void append_to(WordBlock& block) const;

  int64_t body_state_bytes = 0;
  std::vector<Expr> exprs;
  std::vector<int64_t> symbols;
  std::vector<Check> checks;
  std::vector<SymInt> numbers;
  std::vector<Buffer> buffers;
  std::vector<PlannedView> views;
  std::vector<Operand> operands;
  std::string bytes;
  std::vector<Step> steps;
  std::vector<Stage> stages;
  std::vector<int64_t> outputs;
};

}  // namespace taper::compile
