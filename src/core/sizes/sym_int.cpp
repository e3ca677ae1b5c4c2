// Keeps each SymInt in one normal form, so that equal polynomials are the same row of the table:
//   sum = term | term + sum        term = constant | product | constant * product
//   product = atom | atom * product
// Terms and atoms are ordered by row, and a constant term comes last. Anything but kAdd and kMul is an atom.
#include "core/sizes/sym_int.h"

#include <numeric>

#include "core/fail.h"
#include "core/sizes/symbols.h"

namespace taper {
namespace {

struct Term {
  int64_t coefficient;
  SymInt product;  // 1 in the constant term
};
using Terms = Dims<Term>;

SymInt intern(ExprOp op, SymInt a, SymInt b = 0) {
  if (a.is_constant() && b.is_constant()) return compute(op, a.bits(), b.bits());
  return Symbols::current().intern(op, a, b);
}

// Splits `size` into its two operands if it is an `op`.
bool split(ExprOp op, SymInt size, SymInt& a, SymInt& b) {
  if (size.is_constant()) return false;
  const Expr& expr = Symbols::current().expr(size);
  if (expr.op != op) return false;
  a = expr.a;
  b = expr.b;
  return true;
}

// The operands of a chain a op (b op (c ...)).
Shape operands(ExprOp op, SymInt size) {
  Shape parts;
  for (SymInt first; split(op, size, first, size);) parts.push_back(first);
  parts.push_back(size);
  return parts;
}

Terms terms_of(SymInt size) {
  Terms terms;
  for (const SymInt term : operands(ExprOp::kAdd, size)) {
    SymInt coefficient;
    SymInt product;
    if (term.is_constant()) {
      terms.push_back({term.bits(), 1});
    } else if (split(ExprOp::kMul, term, coefficient, product) && coefficient.is_constant()) {
      terms.push_back({coefficient.bits(), product});
    } else {
      terms.push_back({1, term});
    }
  }
  return terms;
}

// Tells whether the coefficients are still exact.
bool add_term(Terms& terms, Term term) {
  // A product whose range has narrowed to one value has become a constant.
  if (term.product.is_constant()) term = {compute(ExprOp::kMul, term.coefficient, term.product.bits()), 1};
  int64_t at = 0;
  while (at < terms.size() && terms[at].product.bits() < term.product.bits()) ++at;
  if (at < terms.size() && terms[at].product.is(term.product)) {
    terms[at].coefficient = compute(ExprOp::kAdd, terms[at].coefficient, term.coefficient);
  } else {
    terms.insert(at, term);
  }
  return is_coefficient(term.coefficient) && is_coefficient(terms[at].coefficient);
}

SymInt sum_of(const Terms& terms) {
  SymInt sum = 0;
  for (int64_t at = terms.size() - 1; at >= 0; --at) {
    const auto [coefficient, product] = terms[at];
    if (coefficient == 0) continue;
    const SymInt term = coefficient == 1 ? product : intern(ExprOp::kMul, coefficient, product);
    sum = sum.is(0) ? term : intern(ExprOp::kAdd, term, sum);
  }
  return sum;
}

SymInt product_of(const Shape& atoms) {
  SymInt product = 1;
  for (int64_t at = atoms.size() - 1; at >= 0; --at) {
    product = product.is(1) ? atoms[at] : intern(ExprOp::kMul, atoms[at], product);
  }
  return product;
}

Shape atoms_of(SymInt product) { return product.is(1) ? Shape{} : operands(ExprOp::kMul, product); }

// An expression that outgrows the inline lists goes on as one atom: still exact, only less simplified.
SymInt opaque(SymInt size) { return intern(ExprOp::kOpaque, size); }

SymInt multiply_products(SymInt a, SymInt b) {
  Shape atoms = atoms_of(a);
  const Shape others = atoms_of(b);
  if (atoms.size() + others.size() >= kMaxRank) return multiply_products(opaque(a), opaque(b));
  for (const SymInt atom : others) {
    int64_t at = 0;
    while (at < atoms.size() && atoms[at].bits() < atom.bits()) ++at;
    atoms.insert(at, atom);
  }
  return product_of(atoms);
}

// Replaces `term` by its exact quotient, if there is one.
bool divide_term(Term& term, Term divisor) {
  if (divisor.coefficient <= 0 || term.coefficient % divisor.coefficient != 0) return false;
  Shape atoms = atoms_of(term.product);
  for (const SymInt atom : atoms_of(divisor.product)) {
    int64_t at = 0;
    while (at < atoms.size() && !atoms[at].is(atom)) ++at;
    if (at == atoms.size()) return false;
    atoms.erase(at);
  }
  term = {term.coefficient / divisor.coefficient, product_of(atoms)};
  return true;
}

SymInt divide_by_constant(SymInt a, int64_t divisor) {
  Terms whole;
  Terms rest;
  int64_t common = divisor;
  for (Term term : terms_of(a)) {
    if (term.product.is(1) || term.coefficient % divisor == 0) {
      add_term(whole, {compute(ExprOp::kFloorDiv, term.coefficient, divisor), term.product});
      term.coefficient %= divisor;
      if (term.coefficient < 0) term.coefficient += divisor;
    } else {
      common = std::gcd(common, term.coefficient % divisor);
    }
    if (term.coefficient != 0) rest.push_back(term);
  }
  // A factor common to the divisor and the symbolic terms cancels; the constant's remainder cannot matter.
  for (Term& term : rest) term.coefficient /= common;
  divisor /= common;
  // (x // c + k) // d is (x + k * c) // (c * d), which keeps the sizes after many strided layers short.
  SymInt inner;
  SymInt inner_divisor;
  if (!rest.empty() && rest[0].coefficient == 1 && (rest.size() == 1 || rest[1].product.is(1)) &&
      split(ExprOp::kFloorDiv, rest[0].product, inner, inner_divisor) && inner_divisor.is_constant() &&
      inner_divisor.bits() < kMaxSize / divisor) {
    const int64_t shift = rest.size() == 1 ? 0 : rest[1].coefficient;
    return sum_of(whole) + (inner + inner_divisor * shift) / (inner_divisor * divisor);
  }
  return sum_of(whole) + intern(ExprOp::kFloorDiv, sum_of(rest), divisor);
}

SymInt extremum(ExprOp op, SymInt a, SymInt b) {
  if (known(a <= b)) return op == ExprOp::kMin ? a : b;
  if (known(b <= a)) return op == ExprOp::kMin ? b : a;
  return a.bits() < b.bits() ? intern(op, a, b) : intern(op, b, a);
}

}  // namespace

SymInt operator+(SymInt a, SymInt b) {
  if (a.is_constant() && b.is_constant()) return intern(ExprOp::kAdd, a, b);
  Terms terms = terms_of(a);
  const Terms others = terms_of(b);
  if (terms.size() + others.size() > kMaxRank) return opaque(a) + opaque(b);
  for (const Term term : others) {
    if (!add_term(terms, term)) return Symbols::current().intern_atom(ExprOp::kAdd, a, b);
  }
  return sum_of(terms);
}

SymInt operator*(SymInt a, SymInt b) {
  if (a.is_constant() && b.is_constant()) return intern(ExprOp::kMul, a, b);
  const Terms left = terms_of(a);
  const Terms right = terms_of(b);
  if (left.size() * right.size() > kMaxRank) return opaque(a) * opaque(b);
  Terms terms;
  for (const Term x : left) {
    for (const Term y : right) {
      const Term term{compute(ExprOp::kMul, x.coefficient, y.coefficient),
                      multiply_products(x.product, y.product)};
      if (!add_term(terms, term)) return Symbols::current().intern_atom(ExprOp::kMul, a, b);
    }
  }
  return sum_of(terms);
}

SymInt operator/(SymInt a, SymInt b) {
  if (b.is(0)) fail("a size is divided by zero");
  if (b.is_constant()) {
    if (a.is_constant()) return intern(ExprOp::kFloorDiv, a, b);
    return b.bits() > 0 ? divide_by_constant(a, b.bits()) : -a / -b;
  }
  // The quotient is exact if dividing by one of the divisor's terms leaves something that multiplies back.
  const Term lead = terms_of(b)[0];
  Terms quotient;
  for (Term term : terms_of(a)) {
    if (!divide_term(term, lead)) continue;
    add_term(quotient, term);
    for (const SymInt candidate : {sum_of({term}), sum_of(quotient)}) {
      if ((candidate * b).is(a)) return candidate;
    }
  }
  return intern(ExprOp::kFloorDiv, a, b);
}

SymInt operator-(SymInt a) { return a * -1; }
SymInt operator-(SymInt a, SymInt b) { return a + -b; }
SymInt operator%(SymInt a, SymInt b) { return a - a / b * b; }
SymInt ceil_div(SymInt a, SymInt b) { return (a + b - 1) / b; }
SymInt symbolic_min(SymInt a, SymInt b) { return extremum(ExprOp::kMin, a, b); }
SymInt symbolic_max(SymInt a, SymInt b) { return extremum(ExprOp::kMax, a, b); }

SymBool operator==(SymInt a, SymInt b) {
  if (a.is(b) || (a.is_constant() && b.is_constant())) return a.is(b);
  const SymInt difference = a - b;
  return SymBool(intern(ExprOp::kIsZero, terms_of(difference)[0].coefficient < 0 ? -difference : difference));
}

SymBool operator>=(SymInt a, SymInt b) {
  if (a.is_constant() && b.is_constant()) return a.bits() >= b.bits();
  return SymBool(intern(ExprOp::kIsNonNegative, a - b));
}

SymBool operator!=(SymInt a, SymInt b) { return !(a == b); }
SymBool operator<=(SymInt a, SymInt b) { return b >= a; }
SymBool operator>(SymInt a, SymInt b) { return b < a; }
SymBool operator<(SymInt a, SymInt b) {
  if (a.is_constant() && b.is_constant()) return a.bits() < b.bits();
  return b - a >= 1;
}

SymBool operator!(SymBool a) { return SymBool(intern(ExprOp::kIsZero, a.as_int())); }
SymBool operator&(SymBool a, SymBool b) { return SymBool(symbolic_min(a.as_int(), b.as_int())); }
SymBool operator|(SymBool a, SymBool b) { return SymBool(symbolic_max(a.as_int(), b.as_int())); }

SymInt product(std::span<const SymInt> sizes) {
  SymInt result = 1;
  for (const SymInt size : sizes) result = result * size;
  return result;
}

bool identical(std::span<const SymInt> a, std::span<const SymInt> b) {
  return std::ranges::equal(a, b, [](SymInt x, SymInt y) { return x.is(y); });
}

}  // namespace taper
