// Gradients of reductions and running totals.
#include <cmath>

#include "grad/rule.h"
#include "ops/ops.h"

namespace taper {

extern const Operator kCumprod, kLogCumsumExp, kAtenMax, kAtenMin, kAtenMaxDim, kAtenMinDim, kAtenLogsumexp;

namespace {

// Zeros are counted, so that nothing is divided by one.
void prod_gradient(const Backward& b) {
  const Ints dims = b.arg(1).integers();
  const Value is_zero = b.operand() == 0;
  const Value factors = where(is_zero, 1, b.operand());
  const Value zeros = sum(cast(is_zero, factors.dtype()), dims, true);
  b.give(0, where(zeros == is_zero, b.gradient() * (prod(factors, dims, true) / factors), 0));
}

void share_among(const Backward& b, Value winners, const Ints& dims) {
  winners = cast(winners, b.operand().dtype());
  b.give(0, b.gradient() / sum(winners, dims, true) * winners);
}

void extreme_gradient(const Backward& b) { share_among(b, b.operand() == b.result(), b.arg(1).integers()); }

void overall_extreme_gradient(const Backward& b) {
  share_among(b, (b.operand() == b.result()) | isnan(b.operand()), {});
}

// The one that the indices name gets it all.
void chosen_extreme_gradient(const Backward& b) {
  const Value x = b.operand();
  if (x.rank() == 0) return b.give(0, b.gradient());
  const int64_t dim = wrap_dim(b.arg(1).integer(), x.rank());
  const auto kept = [&](Value reduced) { return reshape(reduced, x.shape().with(dim, 1)); };
  b.give(0, where(along(iota(x.size(dim)), dim, x.rank()) == kept(b.result(1)), kept(b.gradient()), 0));
}

void logsumexp_gradient(const Backward& b) {
  const Value x = b.operand();
  const Shape kept = sum(x, b.arg(1).integers(), true).shape();
  b.give(0, reshape(b.gradient(), kept) * exp(x - reshape(b.result(), kept)));
}

Value scan_backwards(const Operator& scan, Value x) { return flip(call(scan, {flip(x, -1)}), -1); }

// Factors after the first zero change nothing.
void cumprod_gradient(const Backward& b) {
  const Value x = b.operand();
  const Value zeros = cumsum(cast(x == 0, DType::kInt64), -1);
  const Value first_zero = (zeros == 1) & (x == 0);
  const Value before = scan_backwards(kCumsum, b.gradient() * b.result()) / x;
  const Value at_zero = scan_backwards(kCumsum, b.gradient() * call(kCumprod, {where(first_zero, 1, x)}));
  b.give(0, where(zeros == 0, before, where(first_zero, at_zero, 0)));
}

// The gradient's two signs are summed apart, as logarithms.
void log_cumsum_exp_gradient(const Backward& b) {
  const auto part = [&](Value g) {
    return exp(b.operand() + scan_backwards(kLogCumsumExp, where(g <= 0, -INFINITY, log(g) - b.result())));
  };
  b.give(0, part(b.gradient()) - part(-b.gradient()));
}

}  // namespace

extern constexpr Gradient kSumGradient =
    rule(kSum, [](const Backward& b) { b.give(0, broadcast_to(b.gradient(), b.operand().shape())); });
extern constexpr Gradient kProdGradient = rule(kProd, prod_gradient);
extern constexpr Gradient kAmaxGradient = rule(kAmax, extreme_gradient);
extern constexpr Gradient kAminGradient = rule(kAmin, extreme_gradient);
extern constexpr Gradient kAtenMaxGradient = rule(kAtenMax, overall_extreme_gradient);
extern constexpr Gradient kAtenMinGradient = rule(kAtenMin, overall_extreme_gradient);
extern constexpr Gradient kAtenMaxDimGradient = rule(kAtenMaxDim, chosen_extreme_gradient);
extern constexpr Gradient kAtenMinDimGradient = rule(kAtenMinDim, chosen_extreme_gradient);
extern constexpr Gradient kAtenLogsumexpGradient = rule(kAtenLogsumexp, logsumexp_gradient);
extern constexpr Gradient kCumsumGradient =
    rule(kCumsum, [](const Backward& b) { b.give(0, scan_backwards(kCumsum, b.gradient())); });
extern constexpr Gradient kCumprodGradient = rule(kCumprod, cumprod_gradient);
extern constexpr Gradient kLogCumsumExpGradient = rule(kLogCumsumExp, log_cumsum_exp_gradient);

}  // namespace taper
