// The pass that rewrites every primitive on complex values into primitives on their parts.
#include <algorithm>
#include <utility>
#include <vector>

#include "graph/rules.h"
#include "ops/elementwise/complex.h"
#include "ops/elementwise/elementary.h"
#include "ops/elementwise/float_parts.h"
#include "ops/ops.h"
#include "ops/products/matmul.h"
#include "ops/sizes.h"

namespace taper {
namespace {

// A real operand that was promoted, which need not cost a complex one's arithmetic.
bool has_no_imag(const Complex& z) {
  const Maybe<Scalar> imag = number_in(z.imag);
  return imag && imag->is(0);
}

Complex complex_product(const Operator& op, const Complex& a, const Complex& b) {
  const auto times = [&](Value x, Value y) { return call(op, {x, y}); };
  if (has_no_imag(a)) return {times(a.real, b.real), times(a.real, b.imag)};
  if (has_no_imag(b)) return {times(a.real, b.real), times(a.imag, b.real)};
  return {times(a.real, b.real) - times(a.imag, b.imag), times(a.real, b.imag) + times(a.imag, b.real)};
}

// The divisor is scaled first, so that its square does not overflow.
Complex complex_quotient(const Complex& a, const Complex& b) {
  if (has_no_imag(b)) return {a.real / b.real, a.imag / b.real};
  const Value scale = maximum(abs(b.real), abs(b.imag));
  const Complex unit{where(scale == 0, 1, b.real / scale), where(scale == 0, 0, -b.imag / scale)};
  const Value divisor = (unit.real * unit.real + unit.imag * unit.imag) * scale;
  const Complex dividend = complex_product(kMul, a, unit);
  return {dividend.real / divisor, dividend.imag / divisor};
}

Complex complex_exp(const Complex& z) {
  const Value size = exp(z.real);
  return {size * cos(z.imag), where((z.imag == 0) & !(size < INFINITY), z.imag, size * sin(z.imag))};
}

Complex complex_log(const Complex& z) { return {log(hypot(z.real, z.imag)), atan2(z.imag, z.real)}; }

Complex complex_sqrt(const Complex& z) {
  const Value larger = sqrt(hypot(z.real, z.imag) / 2 + abs(z.real) / 2);
  const Value smaller = where(larger == 0, 0, abs(z.imag) / (2 * larger));
  return {where(z.real < 0, smaller, larger), copysign(where(z.real < 0, larger, smaller), z.imag)};
}

Complex complex_power(const Complex& base, const Complex& exponent) {
  const Complex power = complex_exp(complex_product(kMul, complex_log(base), exponent));
  const Value trivial = (exponent.imag == 0) & ((exponent.real == 0) | ((base.real == 0) & (base.imag == 0)));
  return {where(trivial, pow(0, where(trivial, exponent.real, 0)), power.real),
          where(trivial, 0, power.imag)};
}

// Item `at` of a last dimension that was stacked from two parts, or nothing.
Value stacked_part(Value pairs, SymInt at) {
  const Node& node = pairs.node();
  if (node.op != &kConcat || node.args[1].integer() != pairs.rank() - 1 || node.args[0].items().size() != 2)
    return {};
  if (!pairs.size(-1).is(2) || !(at.is(0) || at.is(1))) return {};
  const Value part = node.args[0].items()[at.bits()].tensor();
  return part.size(-1).is(1) ? part : Value();
}

Complex unpaired(Value pairs) {
  const auto part = [&](int at) {
    const Value stacked = stacked_part(pairs, at);
    return stacked.defined() ? drop_dim(stacked, -1) : select(pairs, -1, at);
  };
  return {part(0), part(1)};
}

class ComplexSplitter {
 public:
  void run() {
    Tracer& tracer = Tracer::current();
    Graph& graph = tracer.graph();
    for (Node* const node : std::exchange(graph.nodes, {})) {
      tracer.set_origin(node->origin);
      try {
        visit(*node);
      } catch (const Error& error) {
        fail("{}\n  in {}", error.what(), *node->origin);
      }
    }
    for (int64_t at = 0; at < std::ssize(graph.outputs); ++at) {
      Value& output = graph.outputs[at];
      if (!output.defined()) continue;
      if (is_complex(output.dtype())) graph.complex_outputs.push_back(at);
      output = in_memory(output);
    }
    for (Graph::Write& write : graph.writes) write = {in_memory(write.input), in_memory(write.content)};
  }

 private:
  struct Split {
    Complex parts;
    Value pairs;
  };

  static Value current(Value x) { return x->replacement != nullptr ? Value(*x->replacement) : x; }

  Complex parts(Value z) const { return is_complex(z.dtype()) ? splits_[z->note.split].parts : parts_of(z); }

  // A complex tensor lies in memory as its pairs.
  Value in_memory(Value x) const {
    x = current(x);
    if (!is_complex(x.dtype())) return x;
    const Split& split = splits_[x->note.split];
    return split.pairs.defined() ? split.pairs : as_pairs(split.parts);
  }

  // What a complex value is read from, if it is.
  static Value pairs_behind(const Node& node) {
    if (node.op == &kAsComplex) return node.operand(0);
    if (node.op != &kInput && node.op != &kConstant) return {};
    TensorType type{real_type(node.result_dtype()), node.result().shape()};
    type.shape.push_back(2);
    return source(*node.op, node.args[0].integer(), type);
  }

  void split(const Node& node) {
    const Value pairs = pairs_behind(node);
    node.result()->note.split = std::ssize(splits_);
    splits_.push_back({pairs.defined() ? unpaired(pairs) : complex_result(node), pairs});
  }

  void visit(Node& node) {
    bool complex = is_complex(node.result_dtype());
    node.for_each_operand([&](Arg& operand) {
      operand = current(operand.tensor());
      complex = complex || is_complex(operand.tensor().dtype());
    });
    for (Value& meaning : node.expansion) meaning = current(meaning);
    if (!complex) {
      const bool takes_part = node.op == &kSlice && node.args[1].integer() == node.result().rank() - 1 &&
                              node.args[3].size().is(1);
      const Value part = takes_part ? stacked_part(node.operand(0), node.args[2].size()) : Value();
      if (part.defined()) node.result()->replacement = part.operator->();
      if (!part.defined()) Tracer::current().append(node);
    } else if (!node.expansion.empty()) {
      // Fused kernels are real, so only the decomposition remains.
      for (size_t at = 0; at < node.results.size(); ++at)
        node.results[at]->replacement = node.expansion[at].operator->();
    } else if (node.results.size() != 1) {
      refuse();
    } else if (is_complex(node.result_dtype())) {
      split(node);
    } else {
      node.result()->replacement = real_result(node).operator->();
    }
  }

  [[noreturn]] static void refuse() { fail("taper cannot apply this operator to complex numbers"); }

  Value real_result(const Node& node) const {
    const Complex z = parts(node.operand(0));
    if (node.op == &kAsPairs) return in_memory(node.operand(0));
    if (node.op == &kAbs) return hypot(z.real, z.imag);
    // A cast to a real dtype may come from a decomposition that expects none, so it must not drop a part.
    if (node.op == &kCast && node.result_dtype() == DType::kBool) return (z.real != 0) | (z.imag != 0);
    if (node.op != &kEqual) refuse();
    const Complex other = parts(node.operand(1));
    return (z.real == other.real) & (z.imag == other.imag);
  }

  Value apply_to_part(const Node& node, Value Complex::*part) const {
    Tracer& tracer = Tracer::current();
    Node copy = node;
    copy.args = tracer.region().copy<Arg>(node.args);
    for (Arg& arg : copy.args) {
      if (arg.kind() != Arg::Kind::kList) continue;
      const Arg own = Arg::list(arg.items().size());
      std::ranges::copy(arg.items(), own.items().begin());
      arg = own;
    }
    copy.for_each_operand([&](Arg& operand) {
      if (is_complex(operand.tensor().dtype())) operand = parts(operand.tensor()).*part;
    });
    return call_boxed(*node.op, copy.args).tensor();
  }

  Complex complex_result(const Node& node) const {
    const Operator* const op = node.op;
    const DType dtype = real_type(node.result_dtype());
    if (op == &kScalar) return parts_of(scalar(node.args[0].number(), dtype));
    // Like any Python number, it keeps its precision until it has its final dtype.
    const Node& given = op == &kCast ? node.operand(0).node() : node;
    if (given.op == &kComplexNumber)
      return {scalar(given.args[0].number(), dtype), scalar(given.args[1].number(), dtype)};
    if (op != &kConjugate && is_linear(node, [](Value x) { return is_complex(x.dtype()); }))
      return {apply_to_part(node, &Complex::real), apply_to_part(node, &Complex::imag)};
    if (node.args[0].kind() != Arg::Kind::kTensor) refuse();

    const Complex z = parts(node.operand(0));
    if (op == &kCast)
      return {cast(z.real, dtype), has_no_imag(z) ? full(z.imag.shape(), 0, dtype) : cast(z.imag, dtype)};
    if (op == &kConjugate) return {z.real, -z.imag};
    if (op == &kMul || op == &kMatmul) return complex_product(*op, z, parts(node.operand(1)));
    if (op == &kDiv) return complex_quotient(z, parts(node.operand(1)));
    if (op == &kPow) return complex_power(z, parts(node.operand(1)));
    if (op == &kExp) return complex_exp(z);
    if (op == &kLog) return complex_log(z);
    if (op != &kSqrt) refuse();
    return complex_sqrt(z);
  }

  std::vector<Split> splits_;  // by Note::split
};

void split_complex() { ComplexSplitter().run(); }

}  // namespace

// The fake pass runs it where there are complex values.
extern constexpr Pass kSplitComplex = {
    {Entry::Kind::kPass, std::nullopt, nullptr}, "taper::split_complex", split_complex};

}  // namespace taper
