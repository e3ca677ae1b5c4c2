// The table behind SymInt: each distinct expression once, what is known of its range, and what lowering has
// assumed along the way.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/index.h"
#include "core/region.h"
#include "core/sizes/expr.h"

namespace taper {

// A bound of ±INT64_MAX is none.
struct Range {
  int64_t min = -INT64_MAX;
  int64_t max = INT64_MAX;
};

// No dimension is larger. A finite bound lets a slice's "to the end", INT64_MAX, be proved to lie beyond it.
inline constexpr int64_t kMaxSize = int64_t{1} << 56;

// Polynomials have coefficients up to this size. A larger number is an expression of its own.
inline constexpr int64_t kMaxCoefficient = int64_t{1} << 62;
inline bool is_coefficient(int64_t number) { return number >= -kMaxCoefficient && number <= kMaxCoefficient; }

struct Assumption {
  SymInt condition;
  int64_t known_after;  // the row of the last symbol that it needs from data, or -1
  std::string message;  // for one that depends on data: the error when it fails
};

// While it lives, it is the table of every SymInt operation on this thread.
class Symbols {
 public:
  struct Facts {
    Range range;
    int64_t hint = 0;          // the value at the sizes being lowered for; a guess if it depends on data
    int64_t known_after = -1;  // as in Assumption
    std::string_view name;     // of a symbol
  };

  Symbols();
  Symbols(const Symbols&) = delete;
  Symbols& operator=(const Symbols&) = delete;
  ~Symbols();

  static Symbols& current();

  // A new symbol that an input's size binds, and its value at the sizes being lowered for.
  SymInt declare(std::string_view name, Range range, int64_t hint);

  // A new symbol whose value depends on data. They are named u0, u1, ...
  SymInt declare_from_data(Range range);

  // The row for an expression as written, or its value if only one is possible. It does no algebra.
  SymInt intern(ExprOp op, SymInt a, SymInt b = 0);

  // The same as an atom, which polynomials do not look into.
  SymInt intern_atom(ExprOp op, SymInt a, SymInt b) { return intern(ExprOp::kOpaque, intern(op, a, b)); }

  // Records that `condition` holds, and narrows ranges to match.
  void assume(SymBool condition, std::string message = {});

  Facts facts(SymInt size) const;
  const Expr& expr(SymInt size) const { return table_[size.row()]; }
  const std::vector<Expr>& table() const { return table_; }
  const std::vector<Assumption>& assumptions() const { return assumptions_; }

 private:
  friend class BodyScope;

  SymInt add_row(const Expr& expr, const Facts& facts);
  void narrow(SymInt size, Range range);

  Symbols* outer_;
  int64_t data_symbols_ = 0;
  Region names_;
  Index rows_;
  std::vector<Expr> table_;
  std::vector<Facts> facts_;
  std::vector<int64_t> hints_;  // those of facts_, as compute_row() takes them
  std::vector<Assumption> assumptions_;
};

}  // namespace taper
