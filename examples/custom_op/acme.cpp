// The two operators of export.py: one with a kernel of its own, and one made of taper's.
#include <taper/library.h>

namespace {

using namespace taper;  // NOLINT(google-build-using-namespace)

TensorType smooth_type(Value x, double /*decay*/) {
  require_rank(x, 2, 2);
  return x.type();
}

void smooth_kernel(Context& context, Dense x, double decay, Dense out) {
  const int64_t length = x.size(1);
  context.parallel_for(x.size(0), [&](int64_t row, int /*worker*/) {
    double level = 0;
    for (int64_t at = row * length; at < (row + 1) * length; ++at) {
      level = decay * level + (1 - decay) * x.as<float>()[at];
      out.as<float>()[at] = static_cast<float>(level);
    }
  });
}

constexpr Operator kSmooth = def<"acme::smooth(Tensor x, float decay) -> Tensor", smooth_type>();
constexpr Kernel kSmoothFloat32 = impl<kSmooth, smooth_kernel>(DType::kFloat32);

// The same average, from the last step to the first.
constexpr Gradient kSmoothGradient = rule(kSmooth, [](const Backward& backward) {
  backward.give(0, flip(call(kSmooth, {flip(backward.gradient(), 1), backward.arg(1)}), 1));
});

// It works within the last dimension, so ranks can share out the rows.
constexpr ShardingRule kSmoothSharding = sharding(kSmooth, shard::by_batch<1>);
constexpr Cost kSmoothCost = cost(kSmooth, [](const Node& node) { return 3 * node.result().numel(); });
constexpr Linearity kSmoothLinearity = linear_in(kSmooth, {0});

Value snake(Value x) { return x + sin(x) * sin(x); }
constexpr Operator kSnake = def<"acme::snake(Tensor x) -> Tensor", snake>();

}  // namespace

constexpr taper::Library taper_library =
    taper::library<kSmooth, kSmoothFloat32, kSmoothGradient, kSmoothSharding, kSmoothCost, kSmoothLinearity,
                   kSnake>();
