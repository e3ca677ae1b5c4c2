#include "kernels/images/resample.h"

#include "kernels/support.h"

namespace taper::kernels {
namespace {

// Along dimension 1 of three, with taps that mostly rise as a resize's do.
struct Resize {
  Resize(Random& random, DType dtype)
      : shape({random.pick({1, 5, 16, 70}), random.pick({1, 7, 40, 700}), random.pick({1, 1, 3, 13, 90})}),
        outputs(random.pick({1, 9, 300})),
        count(random.pick({1, 2, 9})),
        x(random.tensor(shape, dtype)) {
    const bool scatters = random.integer(0, 5) == 0;
    for (int64_t at = 0; at < outputs * count; ++at) {
      const int64_t near = std::min(at / count * shape[1] / outputs + at % count, shape[1] - 1);
      taps.push_back(random.integer(0, 9) == 0 ? -1 : scatters ? random.integer(0, shape[1] - 1) : near);
      weights.push_back(random.integer(-300, 1000));
    }
  }

  template <class T>
  std::vector<double> sums() const {
    const std::vector<T> values = elements<T>(x);
    std::vector<double> sums(shape[0] * outputs * shape[2]);
    for (int64_t at = 0; at < std::ssize(sums); ++at) {
      const int64_t line = at / shape[2];
      for (int64_t tap = line % outputs * count; tap < (line % outputs + 1) * count; ++tap) {
        if (taps[tap] < 0) continue;
        sums[at] += static_cast<double>(weights[tap]) *
                    values[(line / outputs * shape[1] + taps[tap]) * shape[2] + at % shape[2]];
      }
    }
    return sums;
  }

  Shape shape;
  int64_t outputs;
  int64_t count;
  Tensor x;
  std::vector<int64_t> taps;
  std::vector<int64_t> weights;
};

TEST(Resample, EqualsThePlainLoopOnFloatsInAnyLayout) {
  Random random;
  for (int trial = 0; trial < 60; ++trial) {
    const Resize resize(random, DType::kFloat32);
    const Shape table = {resize.outputs, resize.count};
    const Tensor x = trial % 4 == 0 ? random.relayout(resize.x) : resize.x;
    const Tensor taps = Tensor::of(resize.taps, table);
    const Tensor weights =
        Tensor::of(std::vector<float>(resize.weights.begin(), resize.weights.end()), table);
    const std::vector<double> sums = resize.sums<float>();
    for_each_simd_level([&] {
      HeapContext context(trial % 2 == 0 ? three_threads() : nullptr);
      const Tensor out = random.tensor({resize.shape[0], resize.outputs, resize.shape[2]});
      ASSERT_TRUE(resample(context, view_of(x), 1, view_of(taps), view_of(weights), view_of(out)).ok());
      ASSERT_TRUE(all_close(elements(out), sums, 1e-6, 1e-3)) << trial;
    });
  }
}

TEST(Resample, RoundsAndSaturatesBytesExactly) {
  constexpr int64_t kUnit = 2048;
  Random random;
  for (int trial = 0; trial < 60; ++trial) {
    const Resize resize(random, DType::kUInt8);
    const Shape table = {resize.outputs, resize.count};
    const Tensor x = trial % 4 == 0 ? random.relayout(resize.x) : resize.x;
    const Tensor taps = Tensor::of(resize.taps, table);
    const Tensor weights = Tensor::of(resize.weights, table);
    const Tensor unit = Tensor::scalar(kUnit);
    std::vector<uint8_t> wanted;
    for (const double sum : resize.sums<uint8_t>())
      wanted.push_back(static_cast<uint8_t>(std::clamp(std::floor(sum / kUnit + 0.5), 0.0, 255.0)));
    for_each_simd_level([&] {
      HeapContext context(trial % 2 == 0 ? three_threads() : nullptr);
      const Tensor out = random.tensor({resize.shape[0], resize.outputs, resize.shape[2]}, DType::kUInt8);
      ASSERT_TRUE(
          resample_bytes(context, view_of(x), 1, view_of(taps), view_of(weights), view_of(unit), view_of(out))
              .ok());
      ASSERT_EQ(bytes_of(out), wanted) << trial;
    });
  }
}

TEST(Resample, RefusesATapPastTheEnd) {
  HeapContext context;
  const Tensor x = Tensor::of<float>({1, 2}, {2});
  const Tensor taps = Tensor::of<int64_t>({2}, {1, 1});
  const Tensor one = Tensor::of<float>({1}, {1, 1});
  const Tensor out = Tensor::of<float>({0}, {1});
  EXPECT_FALSE(resample(context, view_of(x), 0, view_of(taps), view_of(one), view_of(out)).ok());
}

}  // namespace
}  // namespace taper::kernels
