// Sizes that may depend on a model's inputs, and conditions on them. A symbolic one belongs to the thread's
// current Symbols table; constants need no table.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <span>
#include <string>

#include "core/sizes/dims.h"
#include "core/text.h"

namespace taper {

// One word: a constant, or a row of the table.
class SymInt {
 public:
  SymInt() = default;

  // Constants below -2^62 are raised to it, which no size or index can tell.
  template <std::integral T>
  constexpr SymInt(T constant) : bits_(std::max(static_cast<int64_t>(constant), kLowest)) {}

  static SymInt of_row(int64_t row) { return from_bits(INT64_MIN + row); }
  static SymInt from_bits(int64_t bits) {
    SymInt size;
    size.bits_ = bits;
    return size;
  }

  bool is_constant() const { return bits_ >= kLowest; }
  int64_t bits() const { return bits_; }  // the value, for a constant
  int64_t row() const { return bits_ - INT64_MIN; }

  // Whether the two are written alike. Unlike ==, this assumes nothing.
  bool is(SymInt other) const { return bits_ == other.bits_; }

  // The value at the sizes being lowered for. The plan then serves only calls where it is the same.
  int64_t fixed() const;

  // A likely value, for choices that affect only speed.
  int64_t estimate() const;

 private:
  static constexpr int64_t kLowest = INT64_MIN / 2;
  int64_t bits_;
};

class SymBool {
 public:
  explicit SymBool(SymInt zero_or_one) : truth_(zero_or_one) {}
  SymBool(bool constant) : truth_(constant) {}

  SymInt as_int() const { return truth_; }

  // Branches on the condition. If it cannot be proved, it is decided at the sizes being lowered for, and the
  // plan records that assumption. A condition that depends on data is an Error.
  explicit operator bool() const;

 private:
  SymInt truth_;
};

// Whether the condition is proved for all sizes.
inline bool known(SymBool condition) { return condition.as_int().is(1); }

// Branches as `if (condition)` does, but gives false where the answer depends on data.
bool decided_true(SymBool condition);

// An Error unless the condition holds. One that depends on data is checked as the model runs.
void require_with(SymBool condition, const char* pattern, std::initializer_list<Piece> pieces);
template <class... Args>
[[gnu::always_inline]] inline void require(SymBool condition, const char* pattern, const Args&... args) {
  require_with(condition, pattern, {Piece(args)...});
}

SymInt operator+(SymInt a, SymInt b);
SymInt operator-(SymInt a, SymInt b);
SymInt operator-(SymInt a);
SymInt operator*(SymInt a, SymInt b);
SymInt operator/(SymInt a, SymInt b);  // rounds down, as Python's // does
SymInt operator%(SymInt a, SymInt b);
SymInt ceil_div(SymInt a, SymInt b);

// These branch where they can, which keeps sizes simple, and stay symbolic where the answer depends on data.
SymInt min(SymInt a, SymInt b);
SymInt max(SymInt a, SymInt b);

// These never branch.
SymInt symbolic_min(SymInt a, SymInt b);
SymInt symbolic_max(SymInt a, SymInt b);

SymBool operator==(SymInt a, SymInt b);
SymBool operator!=(SymInt a, SymInt b);
SymBool operator<(SymInt a, SymInt b);
SymBool operator<=(SymInt a, SymInt b);
SymBool operator>(SymInt a, SymInt b);
SymBool operator>=(SymInt a, SymInt b);
SymBool operator!(SymBool a);
SymBool operator&(SymBool a, SymBool b);
SymBool operator|(SymBool a, SymBool b);

using Shape = Dims<SymInt>;

SymInt product(std::span<const SymInt> sizes);

// Whether the two are written alike.
bool identical(std::span<const SymInt> a, std::span<const SymInt> b);

void append_text(std::string& out, SymInt size);
void append_text(std::string& out, std::span<const SymInt> shape);

}  // namespace taper
