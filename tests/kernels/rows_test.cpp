#include "kernels/reductions/rows.h"

#include <gmock/gmock.h>

#include <cmath>

#include "kernels/support.h"

namespace taper::kernels {
namespace {

constexpr float kRowEpsilon = 1e-5F;

void bare_layer_norm(Context& context, const View& x, const View& out) {
  layer_norm_rows(context, x, nullptr, nullptr, kRowEpsilon, out);
}

std::vector<float> normalised_by(decltype(softmax_rows) kernel, const Tensor& x, ThreadPool* pool = nullptr) {
  const Tensor out = Random().tensor({x.shape()[0], x.shape()[1]});
  HeapContext context(pool);
  kernel(context, view_of(x), view_of(out));
  return elements(out);
}

struct PlainRows {
  explicit PlainRows(const Tensor& x) {
    const std::vector<float> values = elements(x);
    const int64_t width = x.shape()[1];
    for (int64_t first = 0; first < x.numel(); first += width) add(std::span(values).subspan(first, width));
  }

  void add(std::span<const float> row) {
    const double peak = *std::max_element(row.begin(), row.end());
    double total = 0;
    double mean = 0;
    double variance = 0;
    for (const double x : row) total += std::exp(x - peak);
    for (const double x : row) mean += x / row.size();
    for (const double x : row) variance += (x - mean) * (x - mean) / row.size();
    for (const double x : row) {
      softmax.push_back(std::exp(x - peak) / total);
      log_softmax.push_back(x - peak - std::log(total));
      layer_norm.push_back((x - mean) / std::sqrt(variance + kRowEpsilon));
    }
  }

  std::vector<double> softmax, log_softmax, layer_norm;
};

void expect_plain_rows(const Tensor& x) {
  SCOPED_TRACE(testing::PrintToString(x.shape()));
  const PlainRows plain(x);
  for_each_simd_level([&] {
    EXPECT_TRUE(all_close(normalised_by(softmax_rows, x), plain.softmax, 2e-6, 0));
    EXPECT_TRUE(all_close(normalised_by(log_softmax_rows, x), plain.log_softmax, 3e-7, 5e-7));
    EXPECT_TRUE(all_close(normalised_by(bare_layer_norm, x), plain.layer_norm, 1e-6, 5e-7));
  });
}

TEST(Rows, EqualPlainLoopsAtAnyWidthAndStride) {
  Random random;
  for (const int64_t width : {0, 1, 2, 3, 4, 7, 8, 15, 16, 17, 33, 64, 100, 257, 1025}) {
    const Tensor x = random.tensor({19, width + 3});
    for (float& value : x.values<float>()) value *= 8;
    expect_plain_rows(random.tensor({3, width}));
    expect_plain_rows(random.tensor({0, width}));
    expect_plain_rows(strided(x, {19, width}, {-width - 3, 1}, 18 * (width + 3)));
    expect_plain_rows(strided(x, {2, width}, {0, 1}));
  }
}

TEST(Rows, StayAccurateFarFromZeroAndWhenVeryWide) {
  for (const int64_t width : {37, 100003}) {
    const Tensor x = Random().tensor({1, width});
    for (float& value : x.values<float>()) value += 10000;
    expect_plain_rows(x);
  }
}

TEST(Rows, TreatSpecialValuesAsPyTorchDoes) {
  for (const float special : {kNaN, kInf, -kInf}) {
    const Tensor x = Random().tensor({22, 21});
    for (int64_t i = 0; i < 21; ++i) x.values<float>()[i * 22] = special;
    expect_plain_rows(x);
    expect_plain_rows(Tensor::of(std::vector<float>(21, special), {1, 21}));
  }
}

TEST(Rows, LayerNormOfAConstantRowIsZero) {
  const Tensor x = Tensor::of(std::vector<float>(77, 1000.1F), {1, 77});
  for_each_simd_level([&] { EXPECT_THAT(normalised_by(bare_layer_norm, x), testing::Each(0.0F)); });
}

TEST(Rows, LayerNormAppliesWeightAndBiasIfGiven) {
  Random random;
  const Tensor x = random.tensor({3, 37});
  const std::vector<float> affine = elements(random.tensor({2, 37}));
  for (const float* weight : {affine.data(), static_cast<const float*>(nullptr)}) {
    for (const float* bias : {affine.data() + 37, static_cast<const float*>(nullptr)}) {
      std::vector<double> expected = PlainRows(x).layer_norm;
      for (size_t i = 0; i < expected.size(); ++i) {
        expected[i] =
            expected[i] * (weight != nullptr ? weight[i % 37] : 1) + (bias != nullptr ? bias[i % 37] : 0);
      }
      for_each_simd_level([&] {
        const Tensor out = random.tensor({3, 37});
        HeapContext context;
        layer_norm_rows(context, view_of(x), weight, bias, kRowEpsilon, view_of(out));
        EXPECT_TRUE(all_close(elements(out), expected, 1e-6, 5e-7));
      });
    }
  }
}

TEST(Rows, GiveTheSameBitsOnAnyThreads) {
  const Tensor x = Random().tensor({401, 101});
  for_each_simd_level([&] {
    for (auto* kernel : {softmax_rows, log_softmax_rows, bare_layer_norm}) {
      EXPECT_EQ(normalised_by(kernel, x, three_threads()), normalised_by(kernel, x));
    }
  });
}

}  // namespace
}  // namespace taper::kernels
