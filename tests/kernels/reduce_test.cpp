#include "kernels/reductions/reduce.h"

#include <cmath>

#include "kernels/support.h"

namespace taper::kernels {
namespace {

using Reducer = void(Context&, const View&, const View&);

template <class T = float>
std::vector<T> reduced_by(Reducer* reducer, const Tensor& x, const Shape& shape, ThreadPool* pool = nullptr) {
  Random random(x.numel());
  const Tensor out = random.relayout(random.tensor(shape, x.dtype()));
  HeapContext context(pool);
  reducer(context, view_of(x), view_of(out));
  return elements<T>(out);
}

template <class T, class Total, class Fold>
std::vector<Total> plainly_reduced(const Tensor& x, const Shape& shape, Total identity, Fold fold) {
  std::vector<Total> totals(Tensor::empty(DType::kBool, shape).numel(), identity);
  const std::vector<T> values = elements<T>(x);
  for (int64_t i = 0; i < x.numel(); ++i) {
    int64_t at = 0;
    for (int64_t dim = std::ssize(shape) - 1, rest = i, step = 1; dim >= 0; --dim) {
      at += rest % x.shape()[dim] % shape[dim] * step;
      rest /= x.shape()[dim];
      step *= shape[dim];
    }
    totals[at] = fold(totals[at], static_cast<Total>(values[i]));
  }
  return totals;
}

Shape with_some_reduced(Random& random, Shape shape) {
  for (int64_t& size : shape) size = random.pick({int64_t{1}, size});
  return shape;
}

double larger(double a, double b) { return std::isnan(b) ? b : std::max(a, b); }
double smaller(double a, double b) { return std::isnan(b) ? b : std::min(a, b); }

void expect_float_reductions(const Tensor& x, const Shape& shape) {
  SCOPED_TRACE(testing::PrintToString(x.shape()) + " to " + testing::PrintToString(shape));
  const auto sums = plainly_reduced<float>(x, shape, 0.0, std::plus());
  const auto products = plainly_reduced<float>(x, shape, 1.0, std::multiplies());
  const auto maxima = plainly_reduced<float, double>(x, shape, -kInf, larger);
  const auto minima = plainly_reduced<float, double>(x, shape, kInf, smaller);
  const double terms = static_cast<double>(x.numel()) / std::max<double>(sums.size(), 1);
  for_each_simd_level([&] {
    EXPECT_TRUE(all_close(reduced_by(reduce_sum<float>, x, shape), sums, 1e-6, 1e-7 * terms));
    EXPECT_TRUE(all_close(reduced_by(reduce_product<float>, x, shape), products, 1e-7 * terms, 1e-37));
    EXPECT_TRUE(all_close(reduced_by(reduce_max<float>, x, shape), maxima, 0, 0));
    EXPECT_TRUE(all_close(reduced_by(reduce_min<float>, x, shape), minima, 0, 0));
  });
}

TEST(Reduce, EqualsPlainLoopsOnFloatsInAnyLayout) {
  Random random;
  for (int trial = 0; trial < 200; ++trial) {
    const Shape shape = random.shape(4, 5000);
    const Tensor x = random.tensor(shape);
    // Next to 1, so that long products do not vanish.
    if (trial % 2 == 0) {
      for (float& value : x.values<float>()) value = 1 + value / 16;
    }
    expect_float_reductions(trial % 4 == 1 ? random.operand(shape) : random.relayout(x),
                            with_some_reduced(random, shape));
  }
}

TEST(Reduce, ReadsOverlappingWindows) {
  const Tensor image = Random().tensor({20, 70});
  expect_float_reductions(strided(image, {18, 68, 3, 3}, {70, 1, 70, 1}), {18, 68, 1, 1});
  expect_float_reductions(strided(image, {9, 34, 3, 3}, {140, 2, 70, 1}), {9, 34, 1, 1});
  expect_float_reductions(strided(image, {5, 60}, {1, 1}), {5, 1});
}

TEST(Reduce, SeesSpecialValuesInBodyAndTail) {
  for (const float special : {kNaN, kInf, -kInf}) {
    const Tensor x = Tensor::of(std::vector<float>(83 * 83, 1), {83, 83});
    for (int64_t i = 1; i < 83; ++i) x.values<float>()[i * 84] = special;
    expect_float_reductions(x, {83, 1});
    expect_float_reductions(x, {1, 83});
  }
}

TEST(Reduce, GivesTheIdentityForNothing) {
  expect_float_reductions(Random().tensor({3, 0, 2}), {3, 1, 2});
  const Tensor none = Random().tensor({0}, DType::kInt64);
  EXPECT_EQ(reduced_by<int64_t>(reduce_max<int64_t>, none, {1})[0], INT64_MIN);
  EXPECT_EQ(reduced_by<int64_t>(reduce_min<int64_t>, none, {1})[0], INT64_MAX);
}

TEST(Reduce, WrapsIntegers) {
  Random random;
  for (int trial = 0; trial < 60; ++trial) {
    const Shape from = random.shape(4, 3000);
    const Shape to = with_some_reduced(random, from);
    const Tensor x = random.operand(from, DType::kInt64);
    EXPECT_EQ(reduced_by<uint64_t>(reduce_sum<int64_t>, x, to),
              plainly_reduced<int64_t>(x, to, uint64_t{0}, std::plus()));
    EXPECT_EQ(reduced_by<uint64_t>(reduce_product<int64_t>, x, to),
              plainly_reduced<int64_t>(x, to, uint64_t{1}, std::multiplies()));
    EXPECT_EQ(reduced_by<int64_t>(reduce_max<int64_t>, x, to),
              plainly_reduced<int64_t>(x, to, INT64_MIN, std::ranges::max));
    EXPECT_EQ(reduced_by<int64_t>(reduce_min<int64_t>, x, to),
              plainly_reduced<int64_t>(x, to, INT64_MAX, std::ranges::min));
  }
}

TEST(Reduce, TakesBytesAsTheyAre) {
  Random random;
  for (const Shape& shape : {Shape{3, 5000}, Shape{700, 70}, Shape{37, 9}}) {
    const Tensor x = random.tensor(shape, DType::kUInt8);
    const std::vector<uint8_t> bytes = bytes_of(x);
    for (const int kept : {0, 1}) {
      const Shape reduced = kept == 0 ? Shape{shape[0], 1} : Shape{1, shape[1]};
      std::vector<int64_t> sums(shape[kept]);
      std::vector<uint8_t> largest(shape[kept]);
      for (int64_t at = 0; at < x.numel(); ++at) {
        const int64_t result = kept == 0 ? at / shape[1] : at % shape[1];
        sums[result] += bytes[at];
        largest[result] = std::max(largest[result], bytes[at]);
      }
      for (const Tensor& layout : {x, random.relayout(x)}) {
        HeapContext context(three_threads());
        const Tensor totals = Tensor::empty(DType::kInt64, reduced);
        sum_widely<uint8_t, int64_t>(context, view_of(layout), view_of(totals));
        EXPECT_EQ(elements<int64_t>(totals), sums);
        const Tensor peaks = Tensor::empty(DType::kUInt8, reduced);
        reduce_max<uint8_t>(context, view_of(layout), view_of(peaks));
        EXPECT_EQ(bytes_of(peaks), largest);
      }
    }
  }
}

TEST(Reduce, KeepsThePrecisionOfDoubles) {
  using Doubles = std::vector<double>;
  const Tensor x = Tensor::of(Doubles{1, 0x1p-40, 0x1p600, -0x1p600}, {2, 2});
  EXPECT_EQ(reduced_by<double>(reduce_sum<double>, x, {2, 1}), (Doubles{1 + 0x1p-40, 0}));
  EXPECT_EQ(reduced_by<double>(reduce_product<double>, x, {1, 2}), (Doubles{0x1p600, -0x1p560}));
  EXPECT_EQ(reduced_by<double>(reduce_max<double>, x, {1, 2}), (Doubles{0x1p600, 0x1p-40}));
  EXPECT_TRUE(
      std::isnan(reduced_by<double>(reduce_min<double>, Tensor::of(Doubles{1, kNaN, 0}, {3}), {1})[0]));
}

// Equal terms are the hard case: their rounding errors all lean one way. Summing in order is 1% off.
TEST(Reduce, SumsAMillionFloatsAccurately) {
  const Tensor x = Tensor::of(std::vector<float>(2000000, 0.1F), {1000000, 2});
  const double sum = 1e6 * 0.1F;
  for_each_simd_level([&] {
    EXPECT_TRUE(all_close(reduced_by(reduce_sum<float>, x, {1, 1}), {2 * sum}, 2.5e-7, 0));
    EXPECT_TRUE(all_close(reduced_by(reduce_sum<float>, x, {1, 2}), {sum, sum}, 1e-6, 0));
    EXPECT_TRUE(all_close(reduced_by(reduce_sum<float>, strided(x, {1000000}, {2}), {1}), {sum}, 1e-6, 0));
  });
}

TEST(Reduce, GivesTheSameBitsOnAnyThreads) {
  const Tensor x = Random().tensor({3, 300, 301});
  for (const Shape& shape :
       {Shape{1, 1, 1}, Shape{3, 1, 1}, Shape{1, 1, 301}, Shape{3, 300, 1}, Shape{1, 300, 301}}) {
    const auto sums = plainly_reduced<float>(x, shape, 0.0, std::plus());
    for_each_simd_level([&] {
      const std::vector<float> alone = reduced_by(reduce_sum<float>, x, shape);
      EXPECT_TRUE(all_close(alone, sums, 0, 2e-4));
      EXPECT_EQ(reduced_by(reduce_sum<float>, x, shape, three_threads()), alone);
    });
  }
}

}  // namespace
}  // namespace taper::kernels
