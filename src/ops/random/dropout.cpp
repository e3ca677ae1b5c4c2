// The layers that are random while a model trains.
#include "ops/random/dropout.h"

#include <cmath>

#include "ops/ops.h"
#include "ops/random/random.h"

namespace taper {
namespace {

bool drops_any(double probability, bool train) {
  if (!(probability >= 0 && probability <= 1)) fail("the probability {} is not between 0 and 1", probability);
  return train && probability > 0;
}

Value kept_mask(const Shape& shape, double probability) {
  return unit_random(shape, DType::kFloat32) >= probability;
}

// A product, so that a dropped NaN stays one, as in PyTorch.
Value rescaled(Value x, Value kept, Scalar scale) {
  require_float(x);
  return x * where(kept, scalar(scale, x.dtype()), 0);
}

double survivor_scale(double probability) { return probability == 1 ? 0 : 1 / (1 - probability); }

// Whole channels, or single elements.
template <bool kChannels>
Value mask_for(Value x, double probability) {
  if (!kChannels) return kept_mask(x.shape(), probability);
  require_rank(x, 2, kMaxRank);
  return with_trailing_dims(kept_mask(x.shape().slice(0, 2), probability), x.rank());
}

template <bool kChannels>
Value plain_dropout(Value x, double probability, bool train) {
  if (!drops_any(probability, train)) return x;
  return rescaled(x, mask_for<kChannels>(x, probability), survivor_scale(probability));
}

// Sets dropped elements to the value at which SELU saturates, and restores the mean and the variance.
template <bool kChannels>
Value alpha_dropout(Value x, double probability, bool train) {
  if (!drops_any(probability, train)) return x;
  if (probability == 1) return x * 0;
  constexpr double kSaturation = 1.7580993408473766;
  const double scale = 1 / std::sqrt((kSaturation * kSaturation * probability + 1) * (1 - probability));
  const Value kept = mask_for<kChannels>(x, probability);
  const double shift = kSaturation * scale * probability;
  return rescaled(x, kept, scale) + where(kept, scalar(shift, x.dtype()), shift - kSaturation * scale);
}

std::array<Value, 2> native_dropout(Value x, double probability, Maybe<bool> train) {
  if (!drops_any(probability, train.value_or(true))) return {x, full(x.shape(), true, DType::kBool)};
  const Value kept = kept_mask(x.shape(), probability);
  return {rescaled(x, kept, survivor_scale(probability)), kept};
}

Value native_dropout_backward(Value gradient, Value kept, Scalar scale) { return gradient * kept * scale; }

// The result, and the slopes that it used.
std::array<Value, 2> rrelu_and_noise(Value x, Value noise, Scalar lower, Scalar upper, bool training) {
  require_float(x);
  require(lower <= upper, "the range from {} to {} is empty", lower, upper);
  if (!training) return {where(x > 0, x, x * ((lower + upper) / 2)), noise};
  const Value drawn = unit_random(x.shape(), x.dtype()) * (upper - lower) + lower;
  const Value slopes = cast(where(x <= 0, drawn, 1), x.dtype());
  return {x * slopes, slopes};
}

Value rrelu(Value x, Scalar lower, Scalar upper, bool training) {
  return rrelu_and_noise(x, x, lower, upper, training)[0];
}

Value rrelu_into_noise(Value x, Value noise, Scalar lower, Scalar upper, bool training) {
  const auto [result, slopes] = rrelu_and_noise(x, noise, lower, upper, training);
  if (training) Tracer::current().mutate(noise, slopes);
  return result;
}

}  // namespace

Value dropout(Value x, double probability, bool train) { return plain_dropout<false>(x, probability, train); }

// PyTorch's schemas do not say so, but outside training these return their very argument.
extern constexpr Operator kAtenDropout =
    def<"aten::dropout(Tensor(a) input, float p, bool train) -> Tensor(a)", dropout>();
extern constexpr Operator kAtenFeatureDropout =
    def<"aten::feature_dropout(Tensor(a) input, float p, bool train) -> Tensor(a)", plain_dropout<true>>();
extern constexpr Operator kAtenAlphaDropout =
    def<"aten::alpha_dropout(Tensor(a) input, float p, bool train) -> Tensor(a)", alpha_dropout<false>>();
extern constexpr Operator kAtenFeatureAlphaDropout =
    def<"aten::feature_alpha_dropout(Tensor(a) input, float p, bool train) -> Tensor(a)",
        alpha_dropout<true>>();

extern constexpr Operator kAtenNativeDropout =
    def<"aten::native_dropout(Tensor input, float p, bool? train) -> (Tensor, Tensor)", native_dropout>();
extern constexpr Operator kAtenNativeDropoutBackward =
    def<"aten::native_dropout_backward(Tensor grad_output, Tensor mask, float scale) -> Tensor",
        native_dropout_backward>();
extern constexpr Operator kAtenRrelu =
    def<"aten::rrelu(Tensor self, Scalar lower=0.125, Scalar upper=0.3333333333333333, bool training=False, "
        "Generator? generator=None) -> Tensor",
        rrelu>();
extern constexpr Operator kAtenRreluWithNoise =
    def<"aten::rrelu_with_noise(Tensor self, Tensor(b!) noise, Scalar lower=0.125, Scalar "
        "upper=0.3333333333333333, bool training=False, Generator? generator=None) -> Tensor",
        rrelu_into_noise>();
extern constexpr Operator kAtenRreluWithNoiseFunctional = def<
    "aten::rrelu_with_noise_functional(Tensor self, Tensor noise, Scalar lower=0.125, Scalar "
    "upper=0.3333333333333333, bool training=False, Generator? generator=None) -> (Tensor, Tensor noise_out)",
    rrelu_and_noise>();

}  // namespace taper
