// The random operators: one primitive gives uniform numbers, and each distribution is a formula over those.
#include "ops/random/random.h"

#include <cmath>
#include <numbers>

#include "graph/implement.h"
#include "kernels/random/random.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/logic.h"
#include "ops/indexing/sorting.h"
#include "ops/ops.h"
#include "ops/sizes.h"

namespace taper {
namespace {

TensorType random_type(const Shape& shape, DType dtype) {
  for (const SymInt size : shape) require(size >= 0, "a tensor cannot have the size {}", size);
  return {dtype, shape};
}

template <class T>
void random_kernel(Context& context, Extents /*shape*/, DType /*dtype*/, Dense out) {
  kernels::fill_random(context, out.as<T>(), out.numel());
}

}  // namespace

extern constexpr Operator kRandom =
    def<"taper::random(SymInt[] size, ScalarType dtype) -> Tensor", random_type>(Role::kEffect);
extern constexpr Kernel kRandomFloat32 = impl<kRandom, random_kernel<float>>(DType::kFloat32);
extern constexpr Kernel kRandomFloat64 = impl<kRandom, random_kernel<double>>(DType::kFloat64);
extern constexpr Kernel kRandomInt64 = impl<kRandom, random_kernel<int64_t>>(DType::kInt64);

Value unit_random(const Shape& shape, DType dtype) {
  return call(kRandom, {shape, dtype == DType::kFloat64 ? dtype : DType::kFloat32});
}

namespace {

DType drawn_float_type(DType dtype) {
  if (!is_float(dtype)) fail("this distribution gives floating-point numbers, not {}", dtype);
  return dtype;
}

Value rand_sized(const Shape& shape, Maybe<DType> wanted) {
  const DType dtype = drawn_float_type(wanted.value_or(DType::kFloat32));
  const Value unit = unit_random(shape, dtype);
  // Rounding to a half type could give 1.
  const double steps = std::ldexp(1.0, traits_of(dtype).digits);
  return unit.dtype() == dtype ? unit : cast(floor(unit * steps) / steps, dtype);
}

// Above 0, at the precision of float64, so that a tail is not cut short.
Value standard_exponential(const Shape& shape) { return -log(unit_random(shape, DType::kFloat64) + 0x1p-55); }

// The transform of Box and Muller.
Value standard_normal(const Shape& shape, DType dtype) {
  const Value radius = sqrt(log(1 - unit_random(shape, drawn_float_type(dtype))) * -2);
  return radius * cos(unit_random(shape, dtype) * (2 * std::numbers::pi));
}

Value randn_sized(const Shape& shape, Maybe<DType> wanted) {
  const DType dtype = wanted.value_or(DType::kFloat32);
  return cast(standard_normal(shape, dtype), dtype);
}

template <Value (*kDraw)(const Shape&, Maybe<DType>)>
Value drawn_like(Value like, Maybe<DType> dtype) {
  return kDraw(like.shape(), dtype.value_or(like.dtype()));
}

Value uniform_like(Value like, Scalar from, Scalar to) {
  require(from <= to, "the range from {} to {} is empty", from, to);
  const Value drawn = rounded(rand_sized(like.shape(), like.dtype()) * (to - from) + from);
  return where(drawn == to, from, drawn);
}

Value normal_sized(Scalar mean, Scalar deviation, const Shape& shape, Maybe<DType> wanted) {
  require(deviation >= 0, "the standard deviation {} is negative", deviation);
  const DType dtype = wanted.value_or(DType::kFloat32);
  return cast(standard_normal(shape, dtype) * deviation + mean, dtype);
}

Value normal_like(Value like, Scalar mean, Scalar deviation) {
  return normal_sized(mean, deviation, like.shape(), like.dtype());
}

Value normal_around(Value mean, Value deviation) {
  const DType dtype = (mean->weak ? deviation : mean).dtype();
  const Value drawn = standard_normal(broadcast_shapes(mean.shape(), deviation.shape()), dtype);
  return cast(checked(drawn, deviation >= 0, "a standard deviation is negative") * deviation + mean, dtype);
}

Value log_normal_like(Value like, Scalar mean, Scalar deviation) {
  require(deviation > 0, "the standard deviation {} is not positive", deviation);
  return exp(normal_like(like, mean, deviation));
}

Value exponential_like(Value like, Scalar rate) {
  require(rate > 0, "the rate {} is not positive", rate);
  return cast(standard_exponential(like.shape()) / rate, drawn_float_type(like.dtype()));
}

Value cauchy_like(Value like, Scalar median, Scalar scale) {
  require(scale > 0, "the scale {} is not positive", scale);
  const Value angle = (unit_random(like.shape(), DType::kFloat64) - 0.5) * std::numbers::pi;
  return cast(sin(angle) / cos(angle) * scale + median, drawn_float_type(like.dtype()));
}

Value geometric_like(Value like, double chance) {
  if (!(chance > 0 && chance < 1)) fail("the probability {} is not between 0 and 1", chance);
  return cast(floor(standard_exponential(like.shape()) / -std::log1p(-chance)) + 1, like.dtype());
}

Value bernoulli_like(Value like, Value chance) {
  require_float(chance->weak ? cast(chance, DType::kFloat64) : chance);
  const Value unit = checked(unit_random(like.shape(), chance.dtype()), (chance >= 0) & (chance <= 1),
                             "a probability is not between 0 and 1");
  return cast(broadcast_to(unit < chance, like.shape()), like.dtype());
}

Value bernoulli_of(Value chance) { return bernoulli_like(chance, chance); }

// A remainder of 63 bits, whose bias is the range's share of 2^63.
Value integers_from(Value low, Value count, const Shape& shape, DType dtype) {
  const Value bits = call(kRandom, {shape, DType::kInt64}) & INT64_MAX;
  return cast(fmod(bits, count) + low, dtype);
}

Value randint_between(Scalar low, Scalar high, const Shape& shape, DType dtype) {
  require(low < high, "the range from {} to {} is empty", low, high);
  if (!is_float(dtype) && dtype != DType::kInt64) {
    require((low >= lowest_of(dtype)) & (high - 1 <= highest_of(dtype)), "the range from {} to {} exceeds {}",
            low, high, dtype);
  }
  int64_t count = 0;
  if (!low.is_constant() || !high.is_constant()) return integers_from(low, high - low, shape, dtype);
  if (!__builtin_sub_overflow(high.bits(), low.bits(), &count))
    return integers_from(low, count, shape, dtype);
  // More than half of all integers are in the range, and the others wrap into it.
  const Value bits = call(kRandom, {shape, DType::kInt64});
  return cast(where((bits < low) | (bits >= high), bits ^ INT64_MIN, bits), dtype);
}

Value randint_low(Scalar low, Scalar high, const Shape& shape, Maybe<DType> dtype) {
  return randint_between(low, high, shape, dtype.value_or(DType::kInt64));
}

Value randint_below(Scalar high, const Shape& shape, Maybe<DType> dtype) {
  return randint_low(0, high, shape, dtype);
}

Value randint_like_low(Value like, Scalar low, Scalar high, Maybe<DType> dtype) {
  return randint_between(low, high, like.shape(), dtype.value_or(like.dtype()));
}

Value randint_like_below(Value like, Scalar high, Maybe<DType> dtype) {
  return randint_like_low(like, 0, high, dtype);
}

Value randint_like_tensor(Value like, Value high, Maybe<DType> dtype) {
  return randint_like_below(like, item(cast(high, DType::kInt64)), dtype);
}

// Without an end, up to the last integer that the dtype holds exactly.
Value random_from(Value like, Scalar from, Maybe<Scalar> to) {
  const DType dtype = like.dtype();
  const int64_t last = is_float(dtype) ? int64_t{1} << traits_of(dtype).digits : highest_of(dtype).bits();
  return randint_like_low(like, from, to.value_or(last == INT64_MAX ? last : last + 1), dtype);
}

Value random_to(Value like, Scalar to) { return random_from(like, 0, to); }
Value random_any(Value like) { return random_from(like, 0, {}); }

Value randperm(SymInt count, Maybe<DType> dtype) {
  return cast(argsort(call(kRandom, {Shape{count}, DType::kInt64})), dtype.value_or(DType::kInt64));
}

Value multinomial(Value weights, SymInt samples, bool replacement) {
  require_rank(weights, 1, 2);
  require_float(weights);
  require(samples > 0, "cannot draw {} samples", samples);
  require(weights.size(-1) > 0, "there is no category to draw");
  weights = cast(weights, DType::kFloat64);
  weights = checked(weights, all((weights >= 0) & isfinite(weights), {-1}) & any(weights > 0, {-1}),
                    "probabilities must be finite, not negative, and not all zero");
  if (replacement || samples.is(1)) {
    const Value totals = cumsum(weights, -1);
    const Value unit = unit_random(weights.shape().with(weights.rank() - 1, samples), DType::kFloat64);
    return search_sorted(totals / slice(totals, -1, totals.size(-1) - 1, 1), unit, true);
  }
  require(samples <= weights.size(-1), "cannot draw {} of {} categories without replacement", samples,
          weights.size(-1));
  // A race in which each category arrives after an exponential time at its own rate.
  return slice(argsort(standard_exponential(weights.shape()) / abs(weights)), -1, 0, samples);
}

}  // namespace

extern constexpr Operator kAtenRand =
    def<"aten::rand(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, "
        "bool? pin_memory=None) -> Tensor",
        rand_sized>();
extern constexpr Operator kAtenRandGenerator =
    def<"aten::rand.generator(SymInt[] size, *, Generator? generator=None, ScalarType? dtype=None, Layout? "
        "layout=None, Device? device=None, bool? pin_memory=None) -> Tensor",
        rand_sized>();
extern constexpr Operator kAtenRandLike =
    def<"aten::rand_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, "
        "bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor",
        drawn_like<rand_sized>>();
extern constexpr Operator kAtenRandLikeGenerator = def<
    "aten::rand_like.generator(Tensor self, *, Generator? generator=None, ScalarType? dtype=None, Layout? "
    "layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor",
    drawn_like<rand_sized>>();
extern constexpr Operator kAtenRandn =
    def<"aten::randn(SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, "
        "bool? pin_memory=None) -> Tensor",
        randn_sized>();
extern constexpr Operator kAtenRandnGenerator =
    def<"aten::randn.generator(SymInt[] size, *, Generator? generator=None, ScalarType? dtype=None, Layout? "
        "layout=None, Device? device=None, bool? pin_memory=None) -> Tensor",
        randn_sized>();
extern constexpr Operator kAtenRandnLike =
    def<"aten::randn_like(Tensor self, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, "
        "bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor",
        drawn_like<randn_sized>>();
extern constexpr Operator kAtenRandnLikeGenerator = def<
    "aten::randn_like.generator(Tensor self, *, Generator? generator=None, ScalarType? dtype=None, Layout? "
    "layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor",
    drawn_like<randn_sized>>();
// Bounds are Scalars, since a SymInt cannot hold the lowest integers.
extern constexpr Operator kAtenRandint =
    def<"aten::randint(Scalar high, SymInt[] size, *, ScalarType? dtype=None, Layout? layout=None, Device? "
        "device=None, bool? pin_memory=None) -> Tensor",
        randint_below>();
extern constexpr Operator kAtenRandintGenerator =
    def<"aten::randint.generator(Scalar high, SymInt[] size, *, Generator? generator=None, ScalarType? "
        "dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor",
        randint_below>();
extern constexpr Operator kAtenRandintLow =
    def<"aten::randint.low(Scalar low, Scalar high, SymInt[] size, *, ScalarType? dtype=None, Layout? "
        "layout=None, Device? device=None, bool? pin_memory=None) -> Tensor",
        randint_low>();
extern constexpr Operator kAtenRandintLowGenerator =
    def<"aten::randint.low_generator(Scalar low, Scalar high, SymInt[] size, *, Generator? generator=None, "
        "ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor",
        randint_low>();
extern constexpr Operator kAtenRandintLike =
    def<"aten::randint_like(Tensor self, Scalar high, *, ScalarType? dtype=None, Layout? layout=None, "
        "Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor",
        randint_like_below>();
extern constexpr Operator kAtenRandintLikeLow = def<
    "aten::randint_like.low_dtype(Tensor self, Scalar low, Scalar high, *, ScalarType? dtype=None, Layout? "
    "layout=None, Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor",
    randint_like_low>();
extern constexpr Operator kAtenRandintLikeTensor =
    def<"aten::randint_like.Tensor(Tensor self, Tensor high, *, ScalarType? dtype=None, Layout? layout=None, "
        "Device? device=None, bool? pin_memory=None, MemoryFormat? memory_format=None) -> Tensor",
        randint_like_tensor>();
extern constexpr Operator kAtenRandperm =
    def<"aten::randperm(SymInt n, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? "
        "pin_memory=None) -> Tensor",
        randperm>();
extern constexpr Operator kAtenRandpermGenerator =
    def<"aten::randperm.generator(SymInt n, *, Generator? generator=None, ScalarType? dtype=None, Layout? "
        "layout=None, Device? device=None, bool? pin_memory=None) -> Tensor",
        randperm>();
extern constexpr Operator kAtenRandom =
    def<"aten::random(Tensor self, *, Generator? generator=None) -> Tensor", random_any>();
extern constexpr Operator kAtenRandomTo =
    def<"aten::random.to(Tensor self, Scalar to, *, Generator? generator=None) -> Tensor", random_to>();
extern constexpr Operator kAtenRandomFrom =
    def<"aten::random.from(Tensor self, Scalar from, Scalar? to, *, Generator? generator=None) -> Tensor",
        random_from>();
extern constexpr Operator kAtenUniform =
    def<"aten::uniform(Tensor self, float from=0, float to=1, *, Generator? generator=None) -> Tensor",
        uniform_like>();
extern constexpr Operator kAtenNormalFunctional = def<
    "aten::normal_functional(Tensor self, float mean=0, float std=1, *, Generator? generator=None) -> Tensor",
    normal_like>();
extern constexpr Operator kAtenNormalInPlace = def<
    "aten::normal_(Tensor(a!) self, float mean=0, float std=1, *, Generator? generator=None) -> Tensor(a!)",
    normal_like>();
extern constexpr Operator kAtenNormalTensorTensor =
    def<"aten::normal.Tensor_Tensor(Tensor mean, Tensor std, *, Generator? generator=None) -> Tensor",
        normal_around>();
extern constexpr Operator kAtenNormalTensorFloat =
    def<"aten::normal.Tensor_float(Tensor mean, float std=1, *, Generator? generator=None) -> Tensor",
        normal_around>();
extern constexpr Operator kAtenNormalFloatTensor =
    def<"aten::normal.float_Tensor(float mean, Tensor std, *, Generator? generator=None) -> Tensor",
        normal_around>();
extern constexpr Operator kAtenNormalFloatFloat =
    def<"aten::normal.float_float(float mean, float std, SymInt[] size, *, Generator? generator=None, "
        "ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor",
        normal_sized>();
extern constexpr Operator kAtenLogNormal =
    def<"aten::log_normal(Tensor self, float mean=1, float std=2, *, Generator? generator=None) -> Tensor",
        log_normal_like>();
extern constexpr Operator kAtenExponential =
    def<"aten::exponential(Tensor self, float lambd=1, *, Generator? generator=None) -> Tensor",
        exponential_like>();
extern constexpr Operator kAtenCauchy =
    def<"aten::cauchy(Tensor self, float median=0, float sigma=1, *, Generator? generator=None) -> Tensor",
        cauchy_like>();
extern constexpr Operator kAtenGeometric =
    def<"aten::geometric(Tensor self, float p, *, Generator? generator=None) -> Tensor", geometric_like>();
extern constexpr Operator kAtenBernoulli =
    def<"aten::bernoulli(Tensor self, *, Generator? generator=None) -> Tensor", bernoulli_of>();
extern constexpr Operator kAtenBernoulliFloat =
    def<"aten::bernoulli.p(Tensor self, float p, *, Generator? generator=None) -> Tensor", bernoulli_like>();
extern constexpr Operator kAtenBernoulliTensor =
    def<"aten::bernoulli.Tensor(Tensor self, Tensor p, *, Generator? generator=None) -> Tensor",
        bernoulli_like>();
extern constexpr Operator kAtenBernoulliInPlace =
    def<"aten::bernoulli_.float(Tensor(a!) self, float p=0.5, *, Generator? generator=None) -> Tensor(a!)",
        bernoulli_like>();
extern constexpr Operator kAtenMultinomial =
    def<"aten::multinomial(Tensor self, SymInt num_samples, bool replacement=False, *, Generator? "
        "generator=None) -> Tensor",
        multinomial>();

}  // namespace taper
