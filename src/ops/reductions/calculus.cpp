// Differences, derivatives and integrals of sampled functions. Narrow integers wrap in sums and differences
// of neighbours, as they do in PyTorch.
#include <vector>

#include "ops/ops.h"

namespace taper {
namespace {

// All but the last sample, and all but the first.
std::array<Value, 2> neighbouring_samples(Value x, int64_t dim) {
  const SymInt pairs = max(x.size(dim) - 1, 0);
  return {slice(x, dim, 0, pairs), slice(x, dim, 1, pairs)};
}

Value differences(Value x, int64_t dim) {
  const auto [before, after] = neighbouring_samples(x, dim);
  return x.dtype() == DType::kBool ? after ^ before : rounded(after - before);
}

Value neighbour_sums(Value x, int64_t dim) {
  const auto [before, after] = neighbouring_samples(x, dim);
  return rounded(before + after);
}

Value diff(Value x, int64_t times, int64_t dim, Maybe<Value> head, Maybe<Value> tail) {
  if (times < 0) fail("n must not be negative");
  if (times == 0) return x;
  const DType dtype = result_type({head.value_or(x), x, tail.value_or(x)});
  x = cast(x, dtype);
  if (head) x = concat({cast(*head, dtype), x}, dim);
  if (tail) x = concat({x, cast(*tail, dtype)}, dim);
  if (decided_true(x.size(dim) <= times)) return slice(x, dim, 0, 0);
  for (times = piece_count(times); times > 0; --times) x = differences(x, dim);
  return x;
}

// `count` samples from `start` on, which counts from the end if it is negative.
Value samples(Value x, int64_t dim, int64_t start, SymInt count = 1) {
  return slice(x, dim, wrap_position(start, x.size(dim)), count);
}

Value even_derivative(Value y, int64_t dim, Scalar step, int64_t edge_order) {
  const auto at = [&](int64_t position) { return samples(y, dim, position); };
  const SymInt inner = y.size(dim) - 2;
  const Value middle = rounded(samples(y, dim, 2, inner) - samples(y, dim, 0, inner)) / 2;
  const Value first = edge_order == 1 ? rounded(at(1) - at(0)) : at(0) * -1.5 + at(1) * 2.0 - at(2) * 0.5;
  const Value last = edge_order == 1 ? rounded(at(-1) - at(-2)) : at(-3) * 0.5 - at(-2) * 2.0 + at(-1) * 1.5;
  return concat({to_float(first), middle, to_float(last)}, dim) / step;
}

Value uneven_derivative(Value y, int64_t dim, Value coordinates, int64_t edge_order) {
  require_same_shape(coordinates.shape(), {y.size(dim)});
  const Value steps = along(differences(coordinates, 0), dim, y.rank());
  const Value slopes = differences(y, dim) / steps;
  if (decided_true(y.size(dim) == 2)) return concat({slopes, slopes}, dim);
  // The parabola through three neighbours has these slopes halfway along each step, and bends evenly.
  const auto [left_step, right_step] = neighbouring_samples(cast(steps, slopes.dtype()), dim);
  const auto [left_slope, right_slope] = neighbouring_samples(slopes, dim);
  const Value bend = (right_slope - left_slope) / (left_step + right_step);
  Value first = samples(slopes, dim, 0);
  Value last = samples(slopes, dim, -1);
  if (edge_order == 2) {
    first = first - samples(bend * left_step, dim, 0);
    last = last + samples(bend * right_step, dim, -1);
  }
  return concat({first, left_slope + bend * left_step, last}, dim);
}

// Each spacing is a number, or a vector of coordinates.
std::vector<Value> gradient(Value y, Values spacings, const Ints& dims, int64_t edge_order) {
  if (edge_order != 1 && edge_order != 2) fail("edge_order must be 1 or 2");
  if (std::ssize(spacings) != dims.size())
    fail("there must be one spacing for each of {} dimensions", dims.size());
  std::vector<Value> derivatives;
  for (const int64_t dim : dims) {
    require(y.size(dim) > edge_order, "dimension {} of {} is too short for a gradient", dim, y);
    const Value spacing = spacings[derivatives.size()];
    derivatives.push_back(spacing->weak ? even_derivative(y, dim, *number_in(spacing), edge_order)
                                        : uneven_derivative(y, dim, spacing, edge_order));
  }
  return derivatives;
}

Ints one_or_all_dims(Value y, Maybe<int64_t> dim) { return dim ? Ints{*dim} : identity_order(y.rank()); }

std::vector<Value> gradient_along(Value y, Values spacings, Maybe<int64_t> dim, int64_t edge_order) {
  return gradient(y, spacings, one_or_all_dims(y, dim), edge_order);
}

std::vector<Value> gradient_by_steps(Value y, const Dims<double>& steps, const Ints& dims,
                                     int64_t edge_order) {
  return gradient(y, std::vector<Value>(steps.begin(), steps.end()), dims, edge_order);
}

std::vector<Value> gradient_by_steps_along(Value y, const Dims<double>& steps, Maybe<int64_t> dim,
                                           int64_t edge_order) {
  return gradient_by_steps(y, steps, one_or_all_dims(y, dim), edge_order);
}

std::vector<Value> gradient_by_step(Value y, Value step, const Ints& dims, int64_t edge_order) {
  return gradient(y, std::vector<Value>(dims.size(), step), dims, edge_order);
}

std::vector<Value> gradient_by_step_along(Value y, Maybe<Value> step, Maybe<int64_t> dim,
                                          int64_t edge_order) {
  return gradient_by_step(y, step.value_or(1), one_or_all_dims(y, dim), edge_order);
}

std::vector<Value> gradient_by_ones(Value y, const Ints& dims, int64_t edge_order) {
  return gradient_by_step(y, 1, dims, edge_order);
}

// `spacing` is a number, or coordinates.
Value trapezoid_areas(Value y, Value spacing, int64_t dim) {
  const Value heights = neighbour_sums(y, dim);
  if (spacing->weak) return to_float(heights) * spacing / 2;
  dim = wrap_dim(dim, y.rank());
  if (spacing.rank() == 1) {
    require_same_shape(spacing.shape(), {y.size(dim)});
    spacing = along(spacing, dim, y.rank());
  }
  while (spacing.rank() < y.rank()) spacing = unsqueeze(spacing, 0);
  return rounded(heights * differences(spacing, dim)) / 2;
}

Value trapezoid(Value y, Value spacing, int64_t dim) {
  dim = wrap_dim(dim, y.rank());
  if (decided_true(y.size(dim) == 0)) return sum(y, {dim});
  if (!spacing->weak) return sum(trapezoid_areas(y, spacing, dim), {dim});
  const Value ends = rounded(select(y, dim, 0) + select(y, dim, -1));
  return (sum(accumulating(y, {}), {dim}) - ends * 0.5) * spacing;
}

Value cumulative_trapezoid(Value y, Value spacing, int64_t dim) {
  return cumsum(trapezoid_areas(y, spacing, dim), wrap_dim(dim, y.rank()));
}

}  // namespace

extern constexpr Operator kAtenDiff =
    def<"aten::diff(Tensor self, int n=1, int dim=-1, Tensor? prepend=None, Tensor? append=None) -> Tensor",
        diff>();
extern constexpr Operator kAtenGradientTensorsDims = def<
    "aten::gradient.tensorarray(Tensor self, *, Tensor[] spacing, int[] dim, int edge_order=1) -> Tensor[]",
    gradient>();
extern constexpr Operator kAtenGradientTensors =
    def<"aten::gradient.tensorarrayint(Tensor self, *, Tensor[] spacing, int? dim=None, int edge_order=1) -> "
        "Tensor[]",
        gradient_along>();
extern constexpr Operator kAtenGradientScalarsDims =
    def<"aten::gradient.scalarrayarray(Tensor self, *, Scalar[] spacing, int[] dim, int edge_order=1) -> "
        "Tensor[]",
        gradient_by_steps>();
extern constexpr Operator kAtenGradientScalars =
    def<"aten::gradient.scalarrayint(Tensor self, *, Scalar[] spacing, int? dim=None, int edge_order=1) -> "
        "Tensor[]",
        gradient_by_steps_along>();
extern constexpr Operator kAtenGradientScalarDims =
    def<"aten::gradient.scalararray(Tensor self, *, Scalar spacing, int[] dim, int edge_order=1) -> Tensor[]",
        gradient_by_step>();
extern constexpr Operator kAtenGradientScalar =
    def<"aten::gradient.scalarint(Tensor self, *, Scalar? spacing=None, int? dim=None, int edge_order=1) -> "
        "Tensor[]",
        gradient_by_step_along>();
extern constexpr Operator kAtenGradientDims =
    def<"aten::gradient.array(Tensor self, *, int[] dim, int edge_order=1) -> Tensor[]", gradient_by_ones>();
extern constexpr Operator kAtenTrapezoidX =
    def<"aten::trapezoid.x(Tensor y, Tensor x, *, int dim=-1) -> Tensor", trapezoid>();
extern constexpr Operator kAtenTrapezoidDx =
    def<"aten::trapezoid.dx(Tensor y, *, Scalar dx=1, int dim=-1) -> Tensor", trapezoid>();
extern constexpr Operator kAtenTrapzX =
    def<"aten::trapz.x(Tensor y, Tensor x, *, int dim=-1) -> Tensor", trapezoid>();
extern constexpr Operator kAtenTrapzDx =
    def<"aten::trapz.dx(Tensor y, *, float dx=1.0, int dim=-1) -> Tensor", trapezoid>();
extern constexpr Operator kAtenCumulativeTrapezoidX =
    def<"aten::cumulative_trapezoid.x(Tensor y, Tensor x, *, int dim=-1) -> Tensor", cumulative_trapezoid>();
extern constexpr Operator kAtenCumulativeTrapezoidDx =
    def<"aten::cumulative_trapezoid.dx(Tensor y, *, Scalar dx=1, int dim=-1) -> Tensor",
        cumulative_trapezoid>();

}  // namespace taper
