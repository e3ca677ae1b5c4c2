// Layer, group and RMS normalisation.
#include "ops/reductions/normalization.h"

#include "graph/implement.h"
#include "graph/layout.h"
#include "kernels/reductions/rows.h"
#include "ops/ops.h"

namespace taper {
namespace {

Value inverse_deviation(Value x, const Ints& dims, double epsilon) {
  return rsqrt(variance(x, dims, 0, true) + epsilon);
}

Value layer_norm_parts(Value rows, Maybe<Value> weight, Maybe<Value> bias, double epsilon) {
  // The parts would broadcast these, but the kernel does not.
  for (const Maybe<Value>& vector : {weight, bias}) {
    if (vector) require_same_shape(vector->shape(), {rows.size(1)});
  }
  return scale_and_shift((rows - mean(rows, {1}, true)) * inverse_deviation(rows, {1}, epsilon), weight,
                         bias);
}

void layer_norm_kernel(Context& context, Rows x, Maybe<Dense> weight, Maybe<Dense> bias, double epsilon,
                       Dense out) {
  kernels::layer_norm_rows(context, x, elements_of<float>(weight), elements_of<float>(bias),
                           static_cast<float>(epsilon), out);
}

}  // namespace

extern constexpr Operator kLayerNorm =
    def<"taper::layer_norm(Tensor rows, Tensor? weight, Tensor? bias, float eps) -> Tensor",
        layer_norm_parts>();
extern constexpr Kernel kLayerNormFloat32 = impl<kLayerNorm, layer_norm_kernel>(DType::kFloat32);

Value scale_and_shift(Value x, Maybe<Value> weight, Maybe<Value> bias) {
  if (weight) x = x * *weight;
  return bias ? x + *bias : x;
}

Maybe<Value> per_channel(Maybe<Value> vector, Value x) {
  if (!vector) return vector;
  require(vector->numel() == x.size(1), "{} does not have one value for each channel of {}", *vector, x);
  return along(cast(*vector, compute_type(x.dtype())), 1, x.rank());
}

namespace {

// Whether the planner will find `x` with its channels innermost. An elementwise result lies as its operands
// do.
bool lies_channels_last(Value x) {
  for (int steps = 0; steps < 32 && x.rank() > 2; ++steps) {
    const auto [root, layout] = view_source(x);
    if (!layout.strides.back().is(1) || root.rank() != x.rank()) return layout.strides[1].is(1);
    const Role role = root.node().op->role;
    if (role != Role::kPointwise && role != Role::kConcat) return false;
    x = root.node().args[0].flat()[0].tensor();
  }
  return false;
}

}  // namespace

Value normalize_groups(Value x, SymInt groups, double epsilon) {
  const SymInt size = product(x.shape().slice(1)) / symbolic_max(groups, 1);
  if (!lies_channels_last(x))
    return reshape(call(kLayerNorm, {reshape(x, {x.size(0) * groups, size}), {}, {}, epsilon}), x.shape());
  // Making rows of it would take two transpositions. Each channel is summed where it lies, and then each
  // group.
  const SymInt width = x.size(1) / symbolic_max(groups, 1);
  const auto group_means = [&](Value terms) {
    const Value sums = sum(terms, identity_order(x.rank()).slice(2), true);
    const Value means = sum(reshape(sums, {x.size(0), groups, width}), {2}, true) / size;
    return reshape(broadcast_to(means, {x.size(0), groups, width}), sums.shape());
  };
  const Value deviations = x - group_means(x);
  return deviations * rsqrt(group_means(deviations * deviations) + epsilon);
}

namespace {

// The trailing dimensions of `x`, which must have these sizes.
Ints normalized_dims(Value x, const Shape& sizes) {
  if (sizes.empty()) fail("normalized_shape is empty");
  require_rank(x, sizes.size(), kMaxRank);
  require_same_shape(x.shape().slice(x.rank() - sizes.size()), sizes);
  return identity_order(x.rank()).slice(x.rank() - sizes.size());
}

// Half-precision inputs may come with float32 parameters, so this works in the compute type.
Value layer_norm(Value x, const Shape& sizes, Maybe<Value> weight, Maybe<Value> bias, double epsilon,
                 bool /*cudnn*/) {
  normalized_dims(x, sizes);
  const DType wide = compute_type(x.dtype());
  for (Maybe<Value>* parameter : {&weight, &bias}) {
    if (*parameter) *parameter = cast(reshape(**parameter, {product(sizes)}), wide);
  }
  const Value rows = call(kLayerNorm, {as_matrix(cast(x, wide), -sizes.size()), weight, bias, epsilon});
  return cast(reshape(rows, x.shape()), x.dtype());
}

std::array<Value, 3> native_layer_norm(Value x, const Shape& sizes, Maybe<Value> weight, Maybe<Value> bias,
                                       double epsilon) {
  const Ints dims = normalized_dims(x, sizes);
  const Value values = cast(x, weight.value_or(x).dtype());
  return {layer_norm(x, sizes, weight, bias, epsilon, false), mean(values, dims, true),
          inverse_deviation(values, dims, epsilon)};
}

Value rms_norm(Value x, const Shape& sizes, Maybe<Value> weight, Maybe<double> epsilon) {
  const double smallest = x.dtype() == DType::kFloat64 ? 0x1p-52 : 0x1p-23;
  const Value normalized =
      x * rsqrt(mean(x * x, normalized_dims(x, sizes), true) + epsilon.value_or(smallest));
  return cast(scale_and_shift(normalized, weight, {}), x.dtype());
}

Value channel_groups(Value x, int64_t groups) {
  require(groups > 0 && x.size(1) % groups == 0, "{} groups do not divide the channels of {}", groups, x);
  return reshape(x, {x.size(0), groups, product(x.shape().slice(1)) / groups});
}

Value group_norm(Value x, int64_t groups, Maybe<Value> weight, Maybe<Value> bias, double epsilon,
                 bool /*cudnn*/) {
  channel_groups(x, groups);
  const Value normalized = normalize_groups(cast(x, compute_type(x.dtype())), groups, epsilon);
  return cast(scale_and_shift(normalized, per_channel(weight, x), per_channel(bias, x)), x.dtype());
}

std::array<Value, 3> native_group_norm(Value x, Maybe<Value> weight, Maybe<Value> bias, SymInt /*batch*/,
                                       SymInt /*channels*/, SymInt /*pixels*/, int64_t groups,
                                       double epsilon) {
  const Value grouped = channel_groups(cast(x, weight.value_or(x).dtype()), groups);
  return {group_norm(x, groups, weight, bias, epsilon, false), mean(grouped, {2}),
          drop_dim(inverse_deviation(grouped, {2}, epsilon), 2)};
}

}  // namespace

extern constexpr Operator kAtenLayerNorm =
    def<"aten::layer_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, Tensor? bias=None, "
        "float eps=1e-05, bool cudnn_enable=True) -> Tensor",
        layer_norm>();
extern constexpr Operator kAtenNativeLayerNorm =
    def<"aten::native_layer_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight, Tensor? bias, "
        "float eps) -> (Tensor, Tensor, Tensor)",
        native_layer_norm>();
extern constexpr Operator kAtenRmsNorm = def<
    "aten::rms_norm(Tensor input, SymInt[] normalized_shape, Tensor? weight=None, float? eps=None) -> Tensor",
    rms_norm>();
extern constexpr Operator kAtenGroupNorm =
    def<"aten::group_norm(Tensor input, int num_groups, Tensor? weight=None, Tensor? bias=None, float "
        "eps=1e-05, bool cudnn_enabled=True) -> Tensor",
        group_norm>();
extern constexpr Operator kAtenNativeGroupNorm =
    def<"aten::native_group_norm(Tensor input, Tensor? weight, Tensor? bias, SymInt N, SymInt C, SymInt HxW, "
        "int group, float eps) -> (Tensor, Tensor, Tensor)",
        native_group_norm>();

}  // namespace taper
