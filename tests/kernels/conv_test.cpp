// Convolution and pooling, which slide the same windows.
#include <cmath>

#include "kernels/images/pool.h"
#include "kernels/images/sliding.h"
#include "kernels/products.h"
#include "kernels/products/half_gemm.h"

namespace taper::kernels {
namespace {

Window random_window(Random& random) {
  Window window;
  for (int dim = 0; dim < 2; ++dim) {
    window.size[dim] = random.pick({1, 2, 3, 3, 5, 7});
    window.stride[dim] = random.pick({1, 1, 2, 2, 9});
    window.dilation[dim] = random.pick({1, 1, 1, 3});
    window.padding[dim] = random.pick({0, 0, 1, 2, 4});
  }
  return window;
}

// With about the same padding on the far side, and at least one output.
Shape windowed_shape(Random& random, const Window& window, const Shape& input, int64_t channels) {
  Shape shape = {input[0], 0, 0, channels};
  for (int dim = 0; dim < 2; ++dim) {
    const int64_t extent = input[dim + 1] + 2 * window.padding[dim] + random.pick({0, 0, 0, 1});
    const int64_t span = (window.size[dim] - 1) * window.dilation[dim] + 1;
    shape[dim + 1] = std::max<int64_t>(extent - span, 0) / window.stride[dim] + 1;
  }
  return shape;
}

// Calls visit(output pixel, tap, input pixel) for each tap that is not in the padding.
template <class Visit>
void for_each_tap(const Window& window, const Shape& input, const Shape& output, const Visit& visit) {
  for (int64_t pixel = 0; pixel < output[0] * output[1] * output[2]; ++pixel) {
    for (int64_t tap = 0; tap < window.size[0] * window.size[1]; ++tap) {
      const int64_t y = pixel / output[2] % output[1] * window.stride[0] +
                        tap / window.size[1] * window.dilation[0] - window.padding[0];
      const int64_t x = pixel % output[2] * window.stride[1] + tap % window.size[1] * window.dilation[1] -
                        window.padding[1];
      if (y < 0 || y >= input[1] || x < 0 || x >= input[2]) continue;
      visit(pixel, tap, (pixel / output[2] / output[1] * input[1] + y) * input[2] + x);
    }
  }
}

void check_conv(Random& random, const WeightFormat& format, const Window& window, const Shape& input,
                int64_t out_channels, int64_t groups = 1, bool with_infinities = false,
                DType stored = DType::kFloat32) {
  const Shape output = windowed_shape(random, window, input, out_channels);
  SCOPED_TRACE(testing::PrintToString(
      std::tuple(input, output, groups, window.size, window.stride, window.dilation, window.padding)));
  const int64_t depth = input[3] / groups;
  const int64_t taps = window.size[0] * window.size[1];
  const Tensor x = random.tensor(input);
  for (int left = with_infinities ? 3 : 0; left > 0; --left)
    floats_of(x)[random.integer(0, x.numel() - 1)] = random.pick({kInf, -kInf, kNaN});
  const Tensor dense = random.tensor({out_channels, depth, window.size[0], window.size[1]});
  if (stored != DType::kFloat32) {
    for (const Tensor& operand : {x, dense}) round_to_half(operand, stored);
  }
  const Tensor weights = random.pick({true, false}) ? dense : random.relayout(dense);
  const RandomEpilogue epilogue(random, output);
  std::vector<double> sums(output[0] * output[1] * output[2] * out_channels);
  const float* pixels = floats_of(x);
  const float* filters = floats_of(dense);
  for_each_tap(window, input, output, [&](int64_t pixel, int64_t tap, int64_t source) {
    for (int64_t c = 0; c < out_channels && depth > 0; ++c) {
      const float* channels = pixels + source * input[3] + c / (out_channels / groups) * depth;
      sums[pixel * out_channels + c] += dot_product(channels, filters + c * depth * taps + tap, depth, taps);
    }
  });
  const double typical = std::sqrt(static_cast<double>(depth * taps)) / 3;
  const bool has_large_tiles = &format == &kLargeWinogradFilters || &format == &kBFloat16OrLargeWinograd;
  const double tolerance = has_large_tiles ? 1e-4 * typical : 5e-5;
  if (&format == &kBFloat16OrLargeWinograd || &format == &kBFloat16OrSmallWinograd) stored = DType::kFloat32;
  for_each_simd_level([&] {
    expect_layer(format, {input[3], out_channels, groups, window}, x, weights, epilogue.steps(), output,
                 epilogue.applied_to(sums), tolerance, stored);
  });
}

Shape random_image(Random& random, int64_t channels) {
  return {random.pick({0, 1, 1, 1, 1, 2, 2}), random.pick({0, 1, 1, 2, 5, 6}), random.integer(0, 19),
          channels};
}

TEST(DirectConv, EqualsThePlainLoopForAnyWindow) {
  Random random;
  for (int trial = 0; trial < 200; ++trial) {
    const int64_t groups = random.pick({1, 1, 2, 3});
    const Window window = trial % 8 == 0 ? Window{} : random_window(random);
    const Shape input = random_image(random, groups * random.pick({0, 1, 3, 3, 8}));
    check_conv(random, kDirectFilters, window, input, groups * random.pick({0, 1, 2, 8, 19}), groups);
  }
}

TEST(DirectConv, EqualsThePlainLoopAcrossBlocksAndTasks) {
  Random random;
  check_conv(random, kDirectFilters, {.size = {7, 7}, .stride = {2, 2}, .padding = {3, 3}}, {2, 25, 27, 3},
             21);
  check_conv(random, kDirectFilters, {.size = {16, 16}, .stride = {16, 16}}, {1, 32, 48, 3}, 140);
  check_conv(random, kDirectFilters, {.size = {3, 3}, .padding = {1, 1}}, {1, 4, 4, 180}, 70);
  check_conv(random, kDirectFilters, {.size = {1, 3}, .padding = {0, 1}}, {1, 1, 300, 40}, 36, 2);
  check_conv(random, kDirectFilters, {}, {2, 17, 17, 24}, 72);
}

TEST(DirectConv, EqualsThePlainLoopOnHalfPrecisionFilters) {
  Random random;
  for (int trial = 0; trial < 60; ++trial) {
    const int64_t groups = random.pick({1, 1, 2, 3});
    const bool is_large = trial < 2;
    const Window window = is_large         ? Window{.size = {3, 3}, .padding = {1, 1}}
                          : trial % 4 == 0 ? Window{}
                                           : random_window(random);
    const Shape input = is_large ? Shape{1, 5, 6, groups * 130}
                                 : random_image(random, groups * random.pick({0, 2, 3, 6, 18}));
    const int64_t columns = groups * (is_large ? 70 : random.pick({0, 1, 8, 19, 35}));
    check_conv(random, kHalfFilters, window, input, columns, groups, false, DType::kFloat16);
    in_each_bfloat16_way([&] {
      check_conv(random, kBFloat16Filters, window, input, columns, groups, false, DType::kBFloat16);
    });
  }
}

TEST(DirectConv, RoundsEachBlockOfATallImageByItself) {
  Random random;
  in_each_bfloat16_way([&] {
    for (const Window& window : {Window{}, Window{.padding = {1, 0}}, Window{.stride = {1, 2}}})
      check_conv(random, kBFloat16Filters, window, {2, 19, 17, 34}, 21, 1, false, DType::kBFloat16);
  });
}

TEST(DirectConv, AMatrixUnitReadsWholeLinesOfChannelsInPlace) {
  Random random;
  for (int trial = 0; trial < 12; ++trial) {
    const int64_t groups = random.pick({1, 1, 2});
    const int64_t stride = random.pick({1, 1, 2});
    const Window window = {{random.pick({1, 3}), 3}, {stride, stride}, {1, random.pick({1, 1, 2})}, {1, 1}};
    const Shape input = {random.pick({1, 2}), random.integer(1, 6), random.pick({7, 14, 27, 56}),
                         32 * groups};
    in_each_bfloat16_way([&] {
      check_conv(random, kBFloat16Filters, window, input, groups * (trial == 0 ? 70 : 9), groups, false,
                 DType::kBFloat16);
    });
  }
}

TEST(DirectConv, TakesWinogradsPlaceOnAMatrixUnit) {
  Random random;
  in_each_bfloat16_way([&] {
    for (const WeightFormat* format : {&kBFloat16OrLargeWinograd, &kBFloat16OrSmallWinograd})
      check_conv(random, *format, {.size = {3, 3}, .padding = {1, 1}}, {1, 15, 18, 16}, 80, 1, false,
                 DType::kBFloat16);
  });
}

TEST(DirectConv, TakesNoMemoryForPaddingThatItSkips) {
  Random random;
  constexpr int64_t kFar = 1 << 24;
  check_conv(random, kDirectFilters, {.size = {3, 3}, .dilation = {kFar, kFar}, .padding = {kFar, kFar}},
             {1, 4, 5, 3}, 4);
  check_conv(random, kDirectFilters, {.size = {2, 2}, .stride = {kFar, kFar}, .padding = {kFar, kFar}},
             {1, 4, 5, 3}, 4);
}

TEST(TapwiseConv, EqualsThePlainLoopForAnyWindow) {
  Random random;
  for (int trial = 0; trial < 100; ++trial) {
    const Shape input = random_image(random, random.pick({1, 3, 8}));
    check_conv(random, kTapwiseFilters, random_window(random), input, random.pick({0, 1, 8, 19}));
  }
  check_conv(random, kTapwiseFilters, {.size = {3, 3}, .dilation = {12, 12}, .padding = {12, 12}},
             {1, 20, 20, 70}, 40, 1, true);
  check_conv(random, kTapwiseFilters, {.size = {3, 3}, .padding = {1, 1}}, {1, 4, 4, 600}, 150);
}

TEST(DepthwiseConv, EqualsThePlainLoopForAnyWindow) {
  Random random;
  for (int trial = 0; trial < 250; ++trial) {
    const int64_t channels = random.pick({1, 3, 8, 16, 21, 40});
    const Window window = random_window(random);
    check_conv(random, kDepthwiseFilters, window, random_image(random, channels), channels, channels);
  }
  check_conv(random, kDepthwiseFilters, {.size = {3, 3}, .padding = {1, 1}}, {1, 3, 300, 24}, 24, 24);
}

TEST(DepthwiseConv, EqualsThePlainLoopForUnrolledWindows) {
  Random random;
  for (int trial = 0; trial < 160; ++trial) {
    const int64_t channels = random.pick({5, 16, 27});
    const int64_t taps = random.pick({3, 3, 5, 7});
    const Window window = {{random.integer(1, taps == 3 ? 3 : 4), taps},
                           {random.integer(1, 2), taps == 3 ? random.integer(1, 2) : 1},
                           {random.integer(1, 2), 1},
                           {random.integer(0, 3), random.integer(0, 4)}};
    ASSERT_EQ(unrolled_taps(window), taps);
    const WeightFormat& format = taps == 3   ? kDepthwiseThrees
                                 : taps == 5 ? kDepthwiseFives
                                             : kDepthwiseSevens;
    check_conv(random, format, window, {1, random.integer(7, 9), random.integer(taps, 4 * taps), channels},
               channels, channels);
  }
  check_conv(random, kDepthwiseThrees, {.size = {3, 3}, .padding = {1, 1}}, {1, 3, 300, 24}, 24, 24);
}

constexpr std::array kWinogradFormats = {&kSmallWinogradFilters, &kLargeWinogradFilters};

TEST(WinogradConv, EqualsThePlainLoopAtEveryEdge) {
  Random random;
  for (int trial = 0; trial < 40; ++trial) {
    const Window window{.size = {3, 3}, .padding = {random.integer(0, 2), random.integer(0, 2)}};
    const Shape input = random_image(random, random.pick({16, 32}));
    check_conv(random, *kWinogradFormats[trial % 2], window, input, random.pick({16, 48}));
  }
}

TEST(WinogradConv, EqualsThePlainLoopAcrossBlocksAndTasks) {
  Random random;
  for (const WeightFormat* format : kWinogradFormats) {
    check_conv(random, *format, {.size = {3, 3}, .padding = {1, 1}}, {2, 17, 14, 16}, 80);
    check_conv(random, *format, {.size = {3, 3}, .padding = {1, 1}}, {1, 5, 5, 528}, 16);
  }
}

TEST(WinogradConv, KeepsAnInfinityToTheOutputsThatReadIt) {
  Random random;
  for (int trial = 0; trial < 8; ++trial)
    check_conv(random, *kWinogradFormats[trial % 2], {.size = {3, 3}, .padding = {1, 1}}, {1, 11, 13, 16}, 80,
               1, true);
}

TEST(Pool, EqualsThePlainLoopForAnyWindowAndKeepsNaN) {
  Random random;
  for (int trial = 0; trial < 150; ++trial) {
    const int64_t channels = random.pick({0, 1, 3, 8, 16, 21, 40});
    const Window window = trial == 0 ? Window{.size = {3, 3}} : random_window(random);
    const Shape input = trial == 0 ? Shape{2, 6, 270, 19} : random_image(random, channels);
    const Shape output = windowed_shape(random, window, input, input[3]);
    SCOPED_TRACE(trial);
    const Tensor x = random.tensor(input);
    float* pixels = floats_of(x);
    for (int i = 0; i < x.numel() / 50; ++i)
      pixels[random.integer(0, x.numel() - 1)] = random.pick({kNaN, kInf, -kInf});
    std::vector<double> sums(output[0] * output[1] * output[2] * output[3]);
    std::vector<double> maxima(sums.size(), -kInf);
    for_each_tap(window, input, output, [&](int64_t pixel, int64_t, int64_t source) {
      for (int64_t c = 0; c < input[3]; ++c) {
        const float value = pixels[source * input[3] + c];
        const int64_t at = pixel * input[3] + c;
        sums[at] += value;
        if (value > maxima[at] || std::isnan(value)) maxima[at] = value;
      }
    });
    for_each_simd_level([&] {
      expect_result(output, maxima, 0,
                    [&](Context& context, const View& out) { max_pool(context, window, view_of(x), out); });
      expect_result(output, sums, 1e-5,
                    [&](Context& context, const View& out) { sum_pool(context, window, view_of(x), out); });
    });
  }
}

}  // namespace
}  // namespace taper::kernels
