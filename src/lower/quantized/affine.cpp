#include "lower/quantized/affine.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph/layout.h"
#include "graph/sources.h"
#include "ops/elementwise/logic.h"
#include "ops/ops.h"
#include "ops/products/allowances.h"
#include "ops/sizes.h"

// NOLINTBEGIN(misc-no-recursion): each walk has a number of steps
namespace taper {
namespace {

constexpr int kAffineSteps = 96;

bool is_byte(DType dtype) { return dtype == DType::kInt8 || dtype == DType::kUInt8; }
bool is_half(DType dtype) { return dtype == DType::kFloat16 || dtype == DType::kBFloat16; }
bool moves_elements(const Operator* op) {
  return op == &kReshape || op == &kPermute || op == &kExpand || op == &kSlice;
}

Range range_of_dtype(DType dtype) {
  if (dtype == DType::kUInt8) return {0, UINT8_MAX};
  if (dtype == DType::kInt8) return {INT8_MIN, INT8_MAX};
  if (dtype == DType::kInt16) return {INT16_MIN, INT16_MAX};
  return dtype == DType::kInt32 ? Range{INT32_MIN, INT32_MAX} : Range{};
}

bool lies_within(Range inner, DType dtype) {
  const Range outer = range_of_dtype(dtype);
  const bool is_known = outer.max != INT64_MAX || dtype == DType::kInt64;
  return is_known && inner.min >= outer.min && inner.max <= outer.max;
}

Range bounds_of(Value x, int& steps) {
  const Node& node = x.node();
  const Operator* const op = node.op;
  const Range any = range_of_dtype(x.dtype());
  if (--steps < 0 || !is_integer(x.dtype())) return any;
  if (const Maybe<double> number = literal_in(x); number && std::abs(*number) < 0x1p40)
    return {static_cast<int64_t>(*number), static_cast<int64_t>(*number)};
  if (op == &kConcat) {
    Range all{any.max, any.min};
    for (const Arg& part : node.args[0].items()) {
      const Range own = bounds_of(part.tensor(), steps);
      all = {std::min(all.min, own.min), std::max(all.max, own.max)};
    }
    return all;
  }
  if (moves_elements(op) || op == &kCheck || op == &kGather) return bounds_of(node.operand(0), steps);
  if (op == &kCast) {
    const Range before = is_integer(node.dtype()) ? bounds_of(node.operand(0), steps) : Range{};
    return before.max != INT64_MAX && lies_within(before, x.dtype()) ? before : any;
  }
  if (op != &kBitAnd && op != &kShiftRight && op != &kMaximum && op != &kMinimum && op != &kAdd &&
      op != &kSub)
    return any;
  const Range a = bounds_of(node.operand(0), steps);
  const Range b = bounds_of(node.operand(1), steps);
  if (op == &kMaximum) return {std::max(a.min, b.min), std::max(a.max, b.max)};
  if (op == &kMinimum) return {std::min(a.min, b.min), std::min(a.max, b.max)};
  if (op == &kBitAnd) return b.min >= 0 ? Range{0, b.max} : any;
  if (std::max({-a.min, a.max, -b.min, b.max}) > int64_t{1} << 48) return any;
  if (op == &kAdd || op == &kSub) {
    const Range sum = op == &kAdd ? Range{a.min + b.min, a.max + b.max} : Range{a.min - b.max, a.max - b.min};
    return lies_within(sum, x.dtype()) ? sum : any;
  }
  return b.min == b.max && b.min >= 0 && b.min < 48 ? Range{a.min >> b.min, a.max >> b.min} : any;
}

bool holds_whole_numbers(Value x) {
  if (const Maybe<double> number = literal_in(x))
    return *number == std::trunc(*number) && std::abs(*number) < 0x1p20;
  while (is_float(x.dtype()) && (moves_elements(x.node().op) || x.node().op == &kCast))
    x = x.node().operand(0);
  return !is_float(x.dtype()) || x.node().op == &kRound;
}

Value filled(Value like, double number) { return full(like.shape(), number, DType::kFloat32); }

// A cast comes before the views, so that it does not write out what they repeat.
Value in_single(Value x) {
  if (x.dtype() == DType::kFloat32) return x;
  if (const Maybe<double> number = literal_in(x)) return filled(x, *number);
  return x.node().op == &kExpand ? replay(x.node(), cast(x.node().operand(0), DType::kFloat32))
                                 : cast(x, DType::kFloat32);
}

void raise_zero(Affine& affine, Value amount, double sign) {
  affine.has_whole_zero = affine.has_whole_zero && holds_whole_numbers(amount);
  const Maybe<double> old = affine.zero.defined() ? literal_in(affine.zero) : 0;
  const Maybe<double> number = literal_in(amount);
  if (old && number) {
    affine.zero = filled(affine.codes, *old + sign * *number);
  } else {
    const Value term = sign > 0 ? in_single(amount) : -in_single(amount);
    affine.zero = affine.zero.defined() ? affine.zero + term : term;
  }
}

class AffineWalk {
 public:
  Maybe<Affine> of(Value x) {
    if (--steps_ < 0) return std::nullopt;
    if (Maybe<Affine> found = through(x.node())) return found;
    return is_byte(x.dtype()) ? Maybe<Affine>({x, integer_range(x)}) : std::nullopt;
  }

 private:
  Maybe<Affine> through(const Node& node) {
    const Operator* const op = node.op;
    if (op == &kDequantize) return Affine{node.operand(0), {0, UINT8_MAX}, node.operand(2), node.operand(1)};
    if (op == &kConcat) return is_float(node.dtype()) ? joined(node) : std::nullopt;
    // Arithmetic on bytes wraps, so its result is taken for the codes.
    if (op == &kAdd || op == &kSub || op == &kMul)
      return is_byte(node.dtype()) ? std::nullopt : combined(node);
    const bool is_allowance = op == &kWithInt8Rows || op == &kWithInt8Groups;
    if (!is_allowance && !moves_elements(op) && !(op == &kCast && keeps_values(node))) return std::nullopt;
    Maybe<Affine> affine = of(node.operand(0));
    if (!affine) return affine;
    if (is_allowance) affine->allowance = op;
    if (op == &kCast && is_half(node.result_dtype()) && (affine->scale.defined() || affine->zero.defined()))
      affine->is_rounded = true;
    for (Value* part : {&affine->codes, &affine->zero, &affine->scale, &affine->minimum}) {
      if (moves_elements(op) && part->defined()) *part = replay(node, *part);
    }
    return affine;
  }

  static bool keeps_values(const Node& cast) {
    const DType to = cast.result_dtype();
    if (is_float(to)) return element_size(to) > 1;
    return is_integer(cast.dtype()) &&
           (to == DType::kInt64 || to == DType::kInt32 || lies_within(integer_range(cast.operand(0)), to));
  }

  Maybe<Affine> combined(const Node& node) {
    Value other = node.operand(1);
    Maybe<Affine> affine = of(node.operand(0));
    if (!affine && node.op != &kSub) {
      other = node.operand(0);
      affine = of(node.operand(1));
    }
    if (!affine || affine->minimum.defined() || (node.op == &kMul && !is_float(node.dtype())))
      return std::nullopt;
    if (node.op == &kMul) {
      if (affine->scale.defined()) return std::nullopt;
      affine->scale = in_single(other);
    } else if (affine->scale.defined()) {
      affine->minimum = node.op == &kAdd ? in_single(other) : -in_single(other);
    } else {
      raise_zero(*affine, other, node.op == &kSub ? 1 : -1);
    }
    return affine;
  }

  Maybe<Affine> joined(const Node& node) {
    std::vector<Affine> parts;
    for (const Arg& item : node.args[0].items()) {
      const Maybe<Affine> part = of(item.tensor());
      if (!part || part->codes.dtype() != (parts.empty() ? *part : parts[0]).codes.dtype())
        return std::nullopt;
      parts.push_back(*part);
    }
    if (parts.empty()) return std::nullopt;
    Affine all = parts[0];
    for (const Affine& part : parts) {
      all.range = {std::min(all.range.min, part.range.min), std::max(all.range.max, part.range.max)};
      all.has_whole_zero = all.has_whole_zero && part.has_whole_zero;
      all.is_rounded = all.is_rounded || part.is_rounded;
      if (part.allowance != all.allowance)
        all.allowance = part.allowance != nullptr && all.allowance != nullptr ? &kWithInt8Groups : nullptr;
    }
    for (Value Affine::*member : {&Affine::codes, &Affine::zero, &Affine::scale, &Affine::minimum})
      all.*member = joined_member(node, parts, member);
    return all;
  }

  static Value joined_member(const Node& node, const std::vector<Affine>& parts, Value Affine::*member) {
    if (std::ranges::none_of(parts, &Value::defined, member)) return {};
    std::vector<Value> pieces;
    pieces.reserve(parts.size());
    for (const Affine& part : parts)
      pieces.push_back((part.*member).defined() ? part.*member
                                                : filled(part.codes, member == &Affine::scale ? 1 : 0));
    const Maybe<double> first = literal_in(pieces[0]);
    if (first && is_float(pieces[0].dtype()) &&
        std::ranges::all_of(pieces, [&](Value x) { return literal_in(x) == first; }))
      return filled(node.result(), *first);
    return call(kConcat, {pieces, node.args[1]});
  }

  int steps_ = kAffineSteps;
};

SymInt common_run(SymInt a, SymInt b) {
  if (a.is_constant() && b.is_constant()) return std::gcd(a.bits(), b.bits());
  if (known(b > 0) && known(a % b == 0)) return b;
  return known(a > 0) && known(b % a == 0) ? a : 1;
}

bool is_whole_of(const ViewSource& source, Value x) {
  return known(source.root.numel() == x.numel()) &&
         same_strides(x.shape(), source.layout, dense_layout(x.shape()));
}

SymInt run_within(Value x, int& steps);

SymInt run_of_result(const Node& node, int& steps) {
  if (node.op == &kReshape) return run_within(node.operand(0), steps);
  if (node.op != &kConcat && node.op->role != Role::kPointwise) return 1;
  SymInt run = node.result().numel();
  node.for_each_operand([&](const Arg& operand) {
    run = common_run(run, run_within(operand.tensor(), steps));
    if (node.op == &kConcat)
      run = common_run(run, product(operand.tensor().shape().slice(node.args[1].integer())));
  });
  return run;
}

SymInt run_within(Value x, int& steps) {
  if (--steps < 0) return 1;
  const ViewSource source = view_source(x);
  SymInt run = 1;
  int64_t dim = x.rank() - 1;
  for (; dim >= 0 && (x.size(dim).is(1) || source.layout.strides[dim].is(0)); --dim) run = run * x.size(dim);
  if (dim < 0 || !source.layout.strides[dim].is(1)) return run;
  SymInt inner = run_of_result(source.root.node(), steps);
  if (is_whole_of(source, x)) return inner;
  inner = common_run(common_run(inner, x.size(dim)), source.layout.offset);
  for (const SymInt stride : source.layout.strides.slice(0, dim)) inner = common_run(inner, stride);
  return inner * run;
}

Maybe<double> literal_within(Value x, int depth) {
  while (moves_elements(x.node().op)) x = x.node().operand(0);
  const Node& node = x.node();
  Maybe<double> number;
  if (node.op == &kScalar && node.args[0].number().is_constant()) number = node.args[0].number().real();
  if (depth > 0 && (node.op == &kCast || node.op == &kDiv))
    number = literal_within(node.operand(0), depth - 1);
  if (number && node.op == &kDiv) {
    const Maybe<double> divisor = literal_within(node.operand(1), depth - 1);
    number = divisor && *divisor != 0 ? Maybe<double>(*number / *divisor) : std::nullopt;
  }
  if (!number || x.dtype() == DType::kFloat64) return number;
  if (!(std::abs(*number) < 0x1p62)) return std::nullopt;
  if (x.dtype() == DType::kFloat32) return static_cast<float>(*number);
  const auto whole = static_cast<int64_t>(*number);
  return is_integer(x.dtype()) && lies_within({whole, whole}, x.dtype()) ? Maybe<double>(whole)
                                                                         : std::nullopt;
}

}  // namespace

Maybe<Affine> affine_of(Value x) { return AffineWalk().of(x); }

Maybe<Affine> unsigned_affine_of(Value x) {
  Maybe<Affine> affine = affine_of(x);
  if (!affine || !affine->has_whole_zero || affine->minimum.defined()) return std::nullopt;
  if (affine->codes.dtype() == DType::kInt8) {
    affine->codes = cast(cast(affine->codes, DType::kInt64) + 128, DType::kUInt8);
    raise_zero(*affine, filled(x, 128), 1);
  }
  if (!affine->zero.defined()) affine->zero = filled(x, 0);
  if (!affine->scale.defined()) affine->scale = filled(x, 1);
  return affine;
}

Range integer_range(Value x) {
  int steps = kAffineSteps;
  return bounds_of(x, steps);
}

Maybe<double> literal_in(Value x) { return literal_within(x, 6); }

SymInt equal_run(Value x) {
  int steps = kAffineSteps;
  return run_within(x, steps);
}

Value run_starts(Value x, SymInt length) {
  const SymInt runs = x.numel() / length;
  if (const Maybe<double> number = literal_in(x)) return full({runs}, *number, x.dtype());
  // A reshape that would write out what a broadcast repeats is left behind.
  for (ViewSource source = view_source(x); source.root.node().op == &kReshape && is_whole_of(source, x);
       source = view_source(x)) {
    x = source.root.node().operand(0);
  }
  return flatten(slice(reshape(x, {runs, length}), 1, 0, 1));
}

Value coding_by_runs(Value scale, Value zero, SymInt length) {
  const SymInt all = scale.numel();
  if (!known(all > 0)) return {};
  const auto divides = [&](SymInt run) {
    return std::ranges::all_of(std::array{scale, zero}, [&](Value x) {
      const SymInt own = equal_run(x);
      return known(own == all) || known(own % run == 0);
    });
  };
  if (divides(all)) length = all;
  return divides(length) ? stack(std::array{run_starts(scale, length), run_starts(zero, length)}, 1)
                         : Value();
}

}  // namespace taper
// NOLINTEND(misc-no-recursion)
