// What a model costs in memory.
#pragma once

#include <optional>
#include <span>

#include "formats/pt2.h"
#include "graph/graph.h"
#include "taper/check.h"

namespace taper {

// Tied weights count once.
int64_t weight_bytes(const Pt2& archive);

struct ArenaUse {
  struct Lifetime {
    int64_t bytes;
    int64_t first_step;
    int64_t last_step;
  };

  int64_t bytes = 0;
  std::vector<Report::Held> peak;  // in the largest stage
  std::vector<Lifetime> buffers;
};

// `symbols` has a value, or nothing, for each of the plan's symbols in turn. There is no answer if a buffer's
// size needs one that is missing.
std::optional<ArenaUse> arena_use(const LinkedPlan& linked, std::span<const std::optional<int64_t>> symbols);

// Evaluates a table in which some symbols have no value, and neither has whatever uses them.
class PartialValues {
 public:
  void add_symbol(std::optional<int64_t> value) { values_.push_back(value); }
  void add_expression(const Expr& expr);

  // Nothing for a row that is yet to be added.
  std::optional<int64_t> operator[](SymInt size) const;

 private:
  std::vector<std::optional<int64_t>> values_;
};

}  // namespace taper
