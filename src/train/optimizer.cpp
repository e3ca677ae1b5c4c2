#include "train/optimizer.h"

#include <cmath>
#include <numbers>

#include "grad/anew.h"
#include "grad/reverse.h"
#include "ops/ops.h"

namespace taper {
namespace {

constexpr double kSecondBeta = 0.999;
constexpr double kAdamEpsilon = 1e-8;

enum StepNumber { kStepSize, kDecayFactor, kRootOfSecondBias };

}  // namespace

// As transformers' schedules with a warm-up.
double learning_rate_at(const TrainerOptions& options, int64_t step) {
  const auto done = static_cast<double>(step - 1);
  const auto warmup = static_cast<double>(options.warmup_steps);
  if (done < warmup) return options.learning_rate * (done / warmup);
  if (options.decay == Decay::kNone) return options.learning_rate;
  const double progress =
      std::min((done - warmup) / (static_cast<double>(options.total_steps) - warmup), 1.0);
  return options.learning_rate *
         (options.decay == Decay::kLinear ? 1 - progress : (1 + std::cos(std::numbers::pi * progress)) / 2);
}

StepNumbers step_numbers(const TrainerOptions& options, int64_t step) {
  const double rate = learning_rate_at(options, step);
  if (options.optimizer == Optimizer::kSgd) return {rate, 1, 1};
  const auto count = static_cast<double>(step);
  return {rate / (1 - std::pow(options.momentum, count)), 1 - rate * options.weight_decay,
          std::sqrt(1 - std::pow(kSecondBeta, count))};
}

Value step_numbers(const TrainerOptions& options, Value learning_rate, std::span<Value, 2> corrections) {
  if (options.optimizer == Optimizer::kSgd)
    return broadcast_to(learning_rate, {std::tuple_size_v<StepNumbers>});
  corrections[0] = corrections[0] * options.momentum + (1 - options.momentum);
  corrections[1] = corrections[1] * kSecondBeta + (1 - kSecondBeta);
  return stack(std::array{learning_rate / corrections[0], 1 - learning_rate * options.weight_decay,
                          sqrt(corrections[1])},
               0);
}

Value is_finite_number(Value x) { return roughly(x - x) == 0; }

Value clip_gradients(std::span<Value> gradients, double max_norm) {
  // A plain sum is finite only if its terms are, and it costs one reading.
  Value total;
  for (const Value gradient : gradients) {
    if (gradient.defined()) accumulate(total, sum(max_norm > 0 ? gradient * gradient : gradient, {}));
  }
  if (max_norm > 0) {
    const Value factor = minimum(max_norm / (sqrt(total) + 1e-6), 1);
    for (Value& gradient : gradients) {
      if (gradient.defined()) gradient = gradient * cast(factor, gradient.dtype());
    }
  }
  return is_finite_number(total);
}

void update_weight(const LiveWeight& weight, Value gradient, Value numbers, Value proceed,
                   const TrainerOptions& options, std::span<Value> state) {
  const auto number = [&](StepNumber at) {
    return cast(select(numbers, 0, static_cast<int>(at)), gradient.dtype());
  };
  const auto store = [&](int64_t place, Value value) {
    return state[place] = where(proceed, value, state[place]);
  };
  const DType dtype = state[weight.value].dtype();
  Value x = cast(state[weight.value], gradient.dtype());
  // The master counts only while it rounds to the weight, which the model or the caller may have written.
  if (weight.master >= 0)
    x = where(cast(cast(state[weight.master], dtype), x.dtype()) == x, state[weight.master], x);

  Value step = gradient;
  if (options.optimizer == Optimizer::kSgd) {
    if (options.weight_decay != 0) step = x * options.weight_decay + step;
    if (weight.momentum >= 0) step = store(weight.momentum, state[weight.momentum] * options.momentum + step);
  } else {
    if (weight.momentum >= 0)
      step =
          store(weight.momentum, state[weight.momentum] * options.momentum + step * (1 - options.momentum));
    const Value second = store(weight.second_moment, state[weight.second_moment] * kSecondBeta +
                                                         gradient * (1 - kSecondBeta) * gradient);
    step = step / (sqrt(second) / number(kRootOfSecondBias) + kAdamEpsilon);
    if (options.weight_decay != 0) x = x * number(kDecayFactor);
  }
  x = x - step * number(kStepSize);
  store(weight.value, cast(weight.master >= 0 ? store(weight.master, x) : x, dtype));
}

}  // namespace taper
