#include "ops/elementwise/promotion.h"

#include "ops/ops.h"

namespace taper {
namespace {

TensorType cast_type(Value x, DType dtype) { return {dtype, x.shape()}; }

SymInt broadcast_size(SymInt a, SymInt b, const Shape& left, const Shape& right) {
  if (known(b == 1)) return a;
  if (known(a == 1)) return b;
  if (!decided_true(a == b)) {
    if (decided_true(b == 1)) return a;
    if (decided_true(a == 1)) return b;
    require(a == b, "the shapes {} and {} do not broadcast", left, right);
  }
  return b.is_constant() ? b : a;
}

}  // namespace

extern constexpr Operator kCast =
    def<"taper::cast(Tensor self, ScalarType dtype) -> Tensor", cast_type>(Role::kPointwise);

DType result_type(Values operands) {
  // Python numbers, zero-dimensional tensors, and the rest. A lower class counts only if its category is
  // higher.
  std::array<Maybe<DType>, 3> classes;
  for (const Value x : operands) {
    Maybe<DType>& found = classes[x->weak ? 0 : 1 + std::min<int64_t>(x.rank(), 1)];
    found = promote(found.value_or(x.dtype()), x.dtype());
  }
  DType result = DType::kBool;
  for (const Maybe<DType>& found : classes) {
    if (!found || category(*found) < category(result)) continue;
    result = is_complex(result) ? complex_type(*found) : *found;
  }
  return result;
}

Value cast(Value x, DType dtype) {
  if (x->weak) return scalar(x.node().args[0].number(), dtype);
  return x.dtype() == dtype ? x : call(kCast, {x, dtype});
}

Value rounded(Value x) { return call(kCast, {x, x.dtype()}); }

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape shape = a.size() >= b.size() ? a : b;
  for (int64_t back = std::min(a.size(), b.size()); back > 0; --back) {
    shape[shape.size() - back] = broadcast_size(a[a.size() - back], b[b.size() - back], a, b);
  }
  return shape;
}

void require_same_dtype(Value a, Value b) {
  if (a.dtype() != b.dtype()) fail("the dtypes {} and {} must be the same", a.dtype(), b.dtype());
}

void require_same_shape(const Shape& a, const Shape& b) {
  constexpr const char* kMessage = "the shapes {} and {} must be the same";
  if (a.size() != b.size()) fail(kMessage, a, b);
  for (int64_t dim = 0; dim < a.size(); ++dim) require(a[dim] == b[dim], kMessage, a, b);
}

void require_rank(Value x, int64_t lowest, int64_t highest) {
  if (x.rank() >= lowest && x.rank() <= highest) return;
  fail(lowest == highest ? "{} must have {} dimensions" : "{} must have {} to {} dimensions", x, lowest,
       highest);
}

void require_float(Value x) {
  if (!is_float(x.dtype())) fail("{} must have a floating-point dtype", x);
}

}  // namespace taper
