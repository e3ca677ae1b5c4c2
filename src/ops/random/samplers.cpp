// The random operators that are no formula over a fixed count of uniform numbers.
#include "kernels/random/samplers.h"

#include <limits>

#include "graph/implement.h"
#include "ops/ops.h"

namespace taper {
namespace {

using kernels::Sampler;

TensorType sample_type(Value parameters, Value chances, int64_t /*sampler*/) {
  return binary_type(parameters, chances);
}

Status sample_kernel(Context& context, Dense parameters, Dense chances, int64_t sampler, Dense out) {
  return kernels::sample(context, static_cast<Sampler>(sampler), parameters.as<double>(),
                         chances.as<double>(), out.as<double>(), out.numel());
}

}  // namespace

extern constexpr Operator kSample =
    def<"taper::sample(Tensor parameters, Tensor chances, int sampler) -> Tensor", sample_type>(
        Role::kEffect);
extern constexpr Kernel kSampleFloat64 = impl<kSample, sample_kernel>(DType::kFloat64);

namespace {

Value sampled(Sampler sampler, Value parameters, Value chances) {
  require_float(parameters);
  const Shape shape = broadcast_shapes(parameters.shape(), chances.shape());
  const auto wide = [&](Value x) { return broadcast_to(cast(x, DType::kFloat64), shape); };
  return call(kSample, {wide(parameters), wide(chances), static_cast<int>(sampler)});
}

// As in PyTorch, a sample never underflows to 0.
Value kept_positive(Value x, DType dtype) {
  return cast(maximum(x, dtype == DType::kFloat64 ? std::numeric_limits<double>::min()
                                                  : std::numeric_limits<float>::min()),
              dtype);
}

Value standard_gamma(Value shapes) {
  return kept_positive(sampled(Sampler::kGamma, shapes, shapes), shapes.dtype());
}

Value sample_dirichlet(Value concentrations) {
  const Value gammas =
      kept_positive(sampled(Sampler::kGamma, concentrations, concentrations), DType::kFloat64);
  const double below_one = concentrations.dtype() == DType::kFloat64 ? 1 - 0x1p-53 : 1 - 0x1p-24;
  return kept_positive(minimum(gammas / sum(gammas, {-1}, true), below_one), concentrations.dtype());
}

Value poisson(Value rates) { return cast(sampled(Sampler::kPoisson, rates, rates), rates.dtype()); }
Value binomial(Value trials, Value chances) {
  return cast(sampled(Sampler::kBinomial, trials, chances), trials.dtype());
}

}  // namespace

extern constexpr Operator kAtenStandardGamma =
    def<"aten::_standard_gamma(Tensor self, Generator? generator=None) -> Tensor", standard_gamma>();
extern constexpr Operator kAtenSampleDirichlet =
    def<"aten::_sample_dirichlet(Tensor self, Generator? generator=None) -> Tensor", sample_dirichlet>();
extern constexpr Operator kAtenPoisson =
    def<"aten::poisson(Tensor self, Generator? generator=None) -> Tensor", poisson>();
extern constexpr Operator kAtenBinomial =
    def<"aten::binomial(Tensor count, Tensor prob, Generator? generator=None) -> Tensor", binomial>();

}  // namespace taper
