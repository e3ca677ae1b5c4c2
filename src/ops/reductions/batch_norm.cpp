// Batch and instance normalisation, which may keep running statistics.
#include "ops/ops.h"
#include "ops/reductions/normalization.h"

namespace taper {
namespace {

struct BatchNorm {
  Value output;
  Value centre;  // this and the next are the batch's, and empty outside training
  Value inverse_deviation;
  Maybe<Value> running_mean;  // after the batch
  Maybe<Value> running_variance;
};

// One multiplication and one addition for each channel, which fold into a convolution before them.
Value normalize_channels(Value x, Maybe<Value> weight, Maybe<Value> bias, Value centre, Value spread,
                         double epsilon) {
  const Value scale = scale_and_shift(rsqrt(*per_channel(spread, x) + epsilon), per_channel(weight, x), {});
  const Value shift = scale_and_shift(-*per_channel(centre, x), scale, per_channel(bias, x));
  return cast(x * scale + shift, x.dtype());
}

Maybe<Value> moved_towards(Maybe<Value> running, Value current, double momentum) {
  if (!running) return running;
  require_same_shape(running->shape(), current.shape());
  // No gradient passes through running statistics. Only the gradients' registry has this operator.
  const Operator* const detach = Tracer::current().catalog().find_operator("taper::detach");
  if (detach != nullptr) current = call(*detach, {current});
  return cast(*running * (1 - momentum) + current * momentum, running->dtype());
}

BatchNorm normalize_batch(Value x, Maybe<Value> weight, Maybe<Value> bias, Maybe<Value> running_mean,
                          Maybe<Value> running_variance, bool training, double momentum, double epsilon) {
  require_float(x);
  const DType saved = weight.value_or(bias.value_or(running_mean.value_or(x))).dtype();
  if (!training) {
    if (!running_mean || !running_variance) fail("batch norm needs running statistics outside training");
    const Value nothing = full({0}, 0, saved);
    return {normalize_channels(x, weight, bias, *running_mean, *running_variance, epsilon), nothing, nothing,
            running_mean, running_variance};
  }
  const Ints dims = dims_outside({1}, x.rank());
  const Value values = cast(x, compute_type(x.dtype()));
  // The NaN that is the mean of nothing would reach the weight's gradient.
  const bool is_empty = decided_true(x.numel() == 0);
  const Value centre = is_empty ? sum(values, dims) : mean(values, dims);
  const Value spread = is_empty ? centre : variance(values, dims, 0);
  BatchNorm result{normalize_channels(x, weight, bias, centre, spread, epsilon), cast(centre, saved),
                   cast(rsqrt(spread + epsilon), saved), running_mean, running_variance};
  if (!running_mean || is_empty) return result;
  result.running_mean = moved_towards(running_mean, centre, momentum);
  result.running_variance = moved_towards(running_variance, variance(values, dims, 1), momentum);
  return result;
}

void keep_statistic(Maybe<Value> running, Maybe<Value> updated) {
  if (running && updated && !running->is(*updated)) Tracer::current().mutate(*running, *updated);
}

std::array<Value, 3> native_batch_norm(Value x, Maybe<Value> weight, Maybe<Value> bias,
                                       Maybe<Value> running_mean, Maybe<Value> running_variance,
                                       bool training, double momentum, double epsilon) {
  const BatchNorm norm =
      normalize_batch(x, weight, bias, running_mean, running_variance, training, momentum, epsilon);
  keep_statistic(running_mean, norm.running_mean);
  keep_statistic(running_variance, norm.running_variance);
  return {norm.output, norm.centre, norm.inverse_deviation};
}

Value batch_norm(Value x, Maybe<Value> weight, Maybe<Value> bias, Maybe<Value> running_mean,
                 Maybe<Value> running_variance, bool training, double momentum, double epsilon,
                 bool /*cudnn*/) {
  if (known(x.numel() == 0)) return x;
  return native_batch_norm(x, weight, bias, running_mean, running_variance, training, momentum, epsilon)[0];
}

std::array<Value, 3> batch_norm_legit(Value x, Maybe<Value> weight, Maybe<Value> bias, Value running_mean,
                                      Value running_variance, bool training, double momentum,
                                      double epsilon) {
  return native_batch_norm(x, weight, bias, running_mean, running_variance, training, momentum, epsilon);
}

std::array<Value, 3> batch_norm_no_stats(Value x, Maybe<Value> weight, Maybe<Value> bias, bool training,
                                         double momentum, double epsilon) {
  return native_batch_norm(x, weight, bias, {}, {}, training, momentum, epsilon);
}

std::array<Value, 3> batch_norm_no_training(Value x, Maybe<Value> weight, Maybe<Value> bias,
                                            Value running_mean, Value running_variance, double momentum,
                                            double epsilon) {
  return native_batch_norm(x, weight, bias, running_mean, running_variance, false, momentum, epsilon);
}

std::array<Value, 5> batch_norm_functional(Value x, Maybe<Value> weight, Maybe<Value> bias,
                                           Value running_mean, Value running_variance, bool training,
                                           double momentum, double epsilon) {
  const BatchNorm norm =
      normalize_batch(x, weight, bias, running_mean, running_variance, training, momentum, epsilon);
  // An export records these two in the dtype that they were computed in, and then casts them.
  const DType wide = compute_type(x.dtype());
  return {norm.output, norm.centre, norm.inverse_deviation, cast(*norm.running_mean, wide),
          cast(*norm.running_variance, wide)};
}

// The fourth result of the next three is cuDNN's workspace.
Value no_workspace() { return full({0}, 0, DType::kUInt8); }

std::array<Value, 4> batch_norm_with_update(Value x, Maybe<Value> weight, Maybe<Value> bias,
                                            Value running_mean, Value running_variance, double momentum,
                                            double epsilon) {
  const auto parts =
      native_batch_norm(x, weight, bias, running_mean, running_variance, true, momentum, epsilon);
  return {parts[0], parts[1], parts[2], no_workspace()};
}

std::array<Value, 4> batch_norm_no_update(Value x, Maybe<Value> weight, Maybe<Value> bias,
                                          Maybe<Value> running_mean, Maybe<Value> running_variance,
                                          double momentum, double epsilon) {
  const auto parts =
      native_batch_norm(x, weight, bias, running_mean, running_variance, false, momentum, epsilon);
  return {parts[0], parts[1], parts[2], no_workspace()};
}

std::array<Value, 6> batch_norm_with_update_functional(Value x, Maybe<Value> weight, Maybe<Value> bias,
                                                       Value running_mean, Value running_variance,
                                                       double momentum, double epsilon) {
  const auto parts =
      batch_norm_functional(x, weight, bias, running_mean, running_variance, true, momentum, epsilon);
  return {parts[0], parts[1], parts[2], no_workspace(), parts[3], parts[4]};
}

Value instance_norm(Value x, Maybe<Value> weight, Maybe<Value> bias, Maybe<Value> running_mean,
                    Maybe<Value> running_variance, bool own_statistics, double momentum, double epsilon,
                    bool cudnn) {
  if (!own_statistics)
    return batch_norm(x, weight, bias, running_mean, running_variance, false, momentum, epsilon, cudnn);
  const Value planes = flatten(cast(x, compute_type(x.dtype())), 2);
  keep_statistic(running_mean, moved_towards(running_mean, mean(planes, {0, 2}), momentum));
  keep_statistic(running_variance,
                 moved_towards(running_variance, mean(variance(planes, {2}, 1), {0}), momentum));
  const Value normalized = normalize_groups(cast(x, planes.dtype()), x.size(1), epsilon);
  return cast(scale_and_shift(normalized, per_channel(weight, x), per_channel(bias, x)), x.dtype());
}

}  // namespace

// PyTorch's schemas for these three do not mark the running statistics as written, but training writes them.
extern constexpr Operator kAtenBatchNorm =
    def<"aten::batch_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor(a!)? running_mean, Tensor(b!)? "
        "running_var, bool training, float momentum, float eps, bool cudnn_enabled) -> Tensor",
        batch_norm>();
extern constexpr Operator kAtenNativeBatchNorm =
    def<"aten::native_batch_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor(a!)? running_mean, "
        "Tensor(b!)? running_var, bool training, float momentum, float eps) -> (Tensor, Tensor, Tensor)",
        native_batch_norm>();
extern constexpr Operator kAtenInstanceNorm = def<
    "aten::instance_norm(Tensor input, Tensor? weight, Tensor? bias, Tensor(a!)? running_mean, Tensor(b!)? "
    "running_var, bool use_input_stats, float momentum, float eps, bool cudnn_enabled) -> Tensor",
    instance_norm>();

extern constexpr Operator kAtenNativeBatchNormLegit =
    def<"aten::_native_batch_norm_legit(Tensor input, Tensor? weight, Tensor? bias, Tensor(a!) running_mean, "
        "Tensor(b!) running_var, bool training, float momentum, float eps) -> (Tensor, Tensor, Tensor)",
        batch_norm_legit>();
extern constexpr Operator kAtenNativeBatchNormLegitNoStats =
    def<"aten::_native_batch_norm_legit.no_stats(Tensor input, Tensor? weight, Tensor? bias, bool training, "
        "float momentum, float eps) -> (Tensor, Tensor, Tensor)",
        batch_norm_no_stats>();
extern constexpr Operator kAtenNativeBatchNormLegitNoTraining =
    def<"aten::_native_batch_norm_legit_no_training(Tensor input, Tensor? weight, Tensor? bias, Tensor "
        "running_mean, Tensor running_var, float momentum, float eps) -> (Tensor, Tensor, Tensor)",
        batch_norm_no_training>();
extern constexpr Operator kAtenNativeBatchNormLegitFunctional =
    def<"aten::_native_batch_norm_legit_functional(Tensor input, Tensor? weight, Tensor? bias, Tensor "
        "running_mean, Tensor running_var, bool training, float momentum, float eps) -> (Tensor, Tensor, "
        "Tensor, Tensor running_mean_out, Tensor running_var_out)",
        batch_norm_functional>();
extern constexpr Operator kAtenBatchNormWithUpdate =
    def<"aten::_batch_norm_with_update(Tensor input, Tensor? weight, Tensor? bias, Tensor(a!) running_mean, "
        "Tensor(b!) running_var, float momentum, float eps) -> (Tensor, Tensor, Tensor, Tensor)",
        batch_norm_with_update>();
extern constexpr Operator kAtenBatchNormNoUpdate =
    def<"aten::_batch_norm_no_update(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, "
        "Tensor? running_var, float momentum, float eps) -> (Tensor, Tensor, Tensor, Tensor)",
        batch_norm_no_update>();
extern constexpr Operator kAtenBatchNormWithUpdateFunctional =
    def<"aten::_batch_norm_with_update_functional(Tensor input, Tensor? weight, Tensor? bias, Tensor "
        "running_mean, Tensor running_var, float momentum, float eps) -> (Tensor, Tensor, Tensor, Tensor, "
        "Tensor running_mean_out, Tensor running_var_out)",
        batch_norm_with_update_functional>();

}  // namespace taper
