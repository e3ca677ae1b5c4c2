// Layers on integer weights and on bytes agree with the float32 graphs that spell them out, at every SIMD
// level.
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <random>

#include "core/threads.h"
#include "kernels/plain_unit.h"
#include "lower/applied_rewrites.h"
#include "lower/lowered.h"
#include "lower/packing/packed.h"
#include "ops/elementwise/activations.h"
#include "ops/products/allowances.h"
#include "ops/products/recurrent_steps.h"
#include "runtime/host_cpu.h"

namespace taper {
namespace {

constexpr DType kSingle = DType::kFloat32;

// A constant of whole numbers from `low` to `high`.
Value spread(const Shape& shape, int64_t low, int64_t high, DType dtype = kSingle) {
  const Value at = iota(product(shape)) + 3;
  return reshape(cast(fmod(fmod(at * at * 7919, 100003), high - low + 1) + low, dtype), shape);
}

Value small_scales(const Shape& shape) { return spread(shape, 2, 6) / 1024; }

enum class Coding { kByChannel, kWithZeros, kByGroups, kNibbles, kNibblesWithMinima };
constexpr std::array kCodings = {Coding::kByChannel, Coding::kWithZeros, Coding::kByGroups, Coding::kNibbles,
                                 Coding::kNibblesWithMinima};

// Groups need a depth that is a multiple of 8. The codes reach both ends, so that pairs of products pass 16
// bits.
Value coded_matrix(Coding coding, int64_t rows, int64_t depth) {
  const int64_t group = std::gcd<int64_t>(depth, 64);
  const Shape grouped = {rows, depth / group, group};
  const Shape each = grouped.with(2, 1);
  // Along the depth, sums are in turn too large for 16 bits in pairs, in fours, and not at all.
  const Value narrowing = reshape(fmod(trunc_div(iota(depth), 8), 5) + 1, {1, depth});
  if (coding == Coding::kByChannel || group < 8) {
    const Value codes = trunc_div(spread({rows, depth}, -128, 127, DType::kInt64), narrowing);
    return cast(cast(codes, DType::kInt8), kSingle) * small_scales({rows, 1});
  }
  if (coding == Coding::kWithZeros)
    return rounded(spread({rows, depth}, 0, 255, DType::kUInt8) -
                   spread({rows, 1}, 100, 150, DType::kInt32)) *
           small_scales({rows, 1});
  if (coding == Coding::kByGroups) {
    const Value codes = cast(spread(grouped, -128, 127, DType::kInt8), kSingle);
    return reshape((codes - cast(spread(each, -9, 9, DType::kInt8), kSingle)) * small_scales(each),
                   {rows, depth});
  }
  const Value pairs = spread(grouped.with(2, group / 2), 0, 255, DType::kUInt8);
  const std::array halves = {rounded(pairs & 15),
                             rounded(aten("aten::__rshift__.Tensor", {pairs, Value(4)}))};
  const Value values =
      (cast(concat(halves, 2), kSingle) - 8) * cast(cast(small_scales(each) * 16, DType::kBFloat16), kSingle);
  return reshape(coding == Coding::kNibbles ? values : values + spread(each, -3, 3) / 16, {rows, depth});
}

Value coded_filters(Coding coding, int64_t filters, int64_t channels, int64_t size) {
  return permute(
      reshape(coded_matrix(coding, filters, size * size * channels), {filters, size, size, channels}),
      {0, 3, 1, 2});
}

Value to_bytes(Value x, double scale, int zero, DType dtype = DType::kUInt8) {
  const int low = dtype == DType::kInt8 ? -128 : 0;
  return cast(clamp(round(x * (1 / scale)) + zero, low, low + 255), dtype);
}

Value through_bytes(Value x, double scale, int zero, DType dtype = DType::kUInt8) {
  return (cast(to_bytes(x, scale, zero, dtype), kSingle) - zero) * scale;
}

class Quantized : public testing::Test {
 protected:
  int64_t pick(std::initializer_list<int64_t> options) { return options.begin()[engine_() % options.size()]; }

  Tensor noise(const std::vector<int64_t>& shape) {
    Tensor x = Tensor::empty(kSingle, shape);
    for (float& value : x.values<float>()) value = std::uniform_real_distribution<float>(-1, 2)(engine_);
    return x;
  }

  // `format` must be among those that it runs in. The tolerance is of the RMS error over the RMS result.
  void expect_agreement(const std::function<Value(Value)>& program, const Tensor& x, std::string_view format,
                        double tolerance, Modes modes = {}) {
    const Builder build = [&](const std::vector<Value>& in) {
      return std::vector{cast(program(in[0]), kSingle)};
    };
    std::vector<const Entry*> plain(linked_registry().begin(), linked_registry().end());
    std::erase_if(plain, [](const Entry* entry) { return is_for_quantized(*entry); });
    const Tensor want = Lowered(build, {x}, plain, {.exact = true}).run()[0];
    const kernels::CpuFeatures all = host_cpu().features();
    for (const kernels::SimdLevel* level : kernels::kCompiledLevels) {
      const kernels::CpuFeatures best = (level->needs | level->extras) & all;
      for (const auto& [features, emulates_unit] :
           std::set<std::pair<kernels::CpuFeatures, bool>>{{level->needs, false},
                                                           {best & ~kernels::cpu::kAmx, false},
                                                           {best, false},
                                                           {best, best == all}}) {
        if ((level->needs & all) != level->needs) continue;
        limit_cpu_features(features);
        host_cpu().emulated_unit = emulates_unit ? &kernels::kPlainUnit : nullptr;
        formats_.names.clear();
        current_watcher = &formats_;
        const Lowered rewritten(build, {x}, linked_registry(), modes);
        current_watcher = nullptr;
        const Tensor got = rewritten.run()[0];
        EXPECT_THAT(formats_.names, testing::HasSubstr(std::string(format)));
        EXPECT_LE(error_of(got, want), tolerance) << formats_.names << " at " << level->name;
        EXPECT_EQ(error_of(rewritten.run(threads_.get())[0], got), 0) << "the threads changed the result";
        steps_ = rewritten.steps();
        constant_bytes_ = 0;
        for (const Tensor& constant : rewritten.plan().constants) constant_bytes_ += constant.numel();
      }
    }
    limit_cpu_features(all);
    host_cpu().emulated_unit = nullptr;
  }

  static double error_of(const Tensor& got, const Tensor& want) {
    double error = 0;
    double size = 1e-30;
    for (int64_t at = 0; at < want.numel(); ++at) {
      error += std::pow(got.values<float>()[at] - want.values<float>()[at], 2);
      size += std::pow(want.values<float>()[at], 2);
    }
    return std::sqrt(error / size);
  }

  struct Formats final : Watcher {
    void found(const Entry& /*entry*/) override {}
    void leave(bool /*applied*/) override {}
    void enter(const Entry& entry, std::span<const Arg> args) override {
      if (entry.kind != Entry::Kind::kOperator) return;
      names += " " + std::string(static_cast<const Operator&>(entry).name());
      if (static_cast<const Operator&>(entry).name().starts_with("taper::packed_")) {
        const Arg& format = &entry == &kPackedProduct ? args[kFormatArg] : args.back();
        names += std::string(" ") + static_cast<const WeightFormat*>(format.pointer())->name;
      }
    }
    std::string names;
  };

  std::mt19937 engine_{7};
  Formats formats_;
  std::shared_ptr<ThreadPool> threads_ = make_thread_pool(3);
  int64_t steps_ = 0;
  int64_t constant_bytes_ = 0;
};

TEST_F(Quantized, ProductsOfEveryCodingAndKindOfActivation) {
  for (int trial = 0; trial < 60; ++trial) {
    const Coding coding = kCodings[trial % 5];
    const int kind = trial / 5 % 6;
    const int64_t rows = pick({1, 1, 2, 7, 29, 245});
    const int64_t columns = pick({kind == 1 || kind == 2 ? 9 : 1, 17, 64, 213});
    const int64_t depth = kind == 2 ? pick({32, 72}) : pick({1, 3, 16, 24, 70, 192});
    const auto program = [&](Value x) {
      Value weights = coded_matrix(coding, columns, depth);
      if (kind == 1 || kind == 2) weights = call(kind == 1 ? kWithInt8Rows : kWithInt8Groups, {weights});
      if (kind == 3) x = through_bytes(x, 1.0 / 64, -50, DType::kInt8);
      if (kind == 4)
        x = (cast(to_bytes(x, 1.0 / 64, 70), kSingle) - spread({rows, 1}, 60, 80, DType::kInt32)) *
            small_scales({rows, 1});
      if (kind == 5) x = through_bytes(x, 1.0 / 128, 0);
      const Value y = linear(x, weights, spread({columns}, -3, 3)) * spread({columns}, 1, 2);
      return trial % 2 == 0 ? hardswish(y + spread(y.shape(), 0, 4)) : y;
    };
    SCOPED_TRACE(text("trial {}: {} by {} by {}", trial, rows, columns, depth));
    const char* const format = kind == 0   ? "widened_int_dense"
                               : kind == 1 ? "pack_integers"
                               : kind == 2 ? "grouped_int_dense"
                                           : "byte_dense";
    expect_agreement(program, noise({rows, depth}), format, kind == 1 || kind == 2 ? 2e-2 : 1e-5);
  }
}

TEST_F(Quantized, ConvolutionsOfEveryCodingAndKindOfActivation) {
  for (int trial = 0; trial < 60; ++trial) {
    const int kind = trial % 4;
    const Coding coding = kCodings[trial / 4 % (kind >= 2 ? 2 : 5)];
    const int64_t groups = pick({1, 1, 2});
    const int64_t channels = pick({3, 8, 32});
    const int64_t filters = pick({5, 24, 80}) * groups;
    const int64_t size = pick({1, 3});
    const Ints stride = {pick({1, 2})};
    const Ints padding = {pick({0, 1, 2})};
    const Ints dilation = {pick({1, 1, 3})};
    const auto program = [&](Value x) {
      Value weights = coded_filters(coding, filters, channels, size);
      if (kind == 1) weights = call(kWithInt8Rows, {weights});
      if (kind >= 2) x = through_bytes(x, 1.0 / 64, 70);
      const Value y =
          aten("aten::conv2d", {x, weights, spread({filters}, -3, 3), stride, padding, dilation, groups});
      return kind == 3 ? through_bytes(relu(y + through_bytes(sin(spread(y.shape(), 0, 99)), 0.01, 100)),
                                       1.0 / 32, 5)
                       : y;
    };
    SCOPED_TRACE(trial);
    const char* const format = kind == 0 ? "widened_int_conv" : kind == 1 ? "pack_integers" : "byte_conv";
    expect_agreement(program, noise({pick({1, 2}), channels * groups, pick({7, 19}), pick({8, 17})}), format,
                     kind == 1   ? 2e-2
                     : kind == 3 ? 1e-3
                                 : 1e-5);
  }
}

TEST_F(Quantized, WholeLinesOfBytesAreConvolvedWhereTheyLie) {
  for (int trial = 0; trial < 6; ++trial) {
    const int64_t groups = pick({1, 1, 2});
    const auto program = [&](Value x) {
      const Value weights = coded_filters(kCodings[trial % 2], groups * (trial == 0 ? 70 : 9), 64, 3);
      const Value y = aten(
          "aten::conv2d",
          {through_bytes(x, 1.0 / 64, 70), weights, {}, Ints{trial % 3 / 2 + 1}, Ints{1}, Ints{1}, groups});
      return y + sin(spread(y.shape(), 0, 99));
    };
    SCOPED_TRACE(trial);
    expect_agreement(program, noise({2, 64 * groups, 5, trial % 3 == 0 ? 7 : 28}), "byte_conv", 1e-5);
  }
}

TEST_F(Quantized, RecurrentLayersMayMultiplyInBFloat16) {
  for (const auto& [batch, hidden] : {std::pair(1, 400), {3, 21}, {37, 16}}) {
    const auto weights = [hidden = hidden](int64_t gates) {
      const Value halves = cast(spread({gates * hidden, hidden}, -9, 9) / 256, DType::kBFloat16);
      return stack(std::vector(hidden > 99 ? 1 : 2, call(kWithBFloat16, {cast(halves, kSingle)})), 0);
    };
    const auto program = [&](Value x) {
      const SymInt width = x.size(3).fixed() / 4;
      const Value state = spread({x.size(2), x.size(1), width}, -1, 1);
      const Value plain = call(kRnnSteps, {slice(x, 3, 0, width), weights(1), state, false});
      const Value gated =
          call(kGruSteps, {slice(x, 3, 0, width * 3), weights(3), state, select(state, 1, 0)});
      return plain + gated +
             call_boxed(kLstmSteps, {{x, weights(4), state, state, weights(1)}}).items()[0].tensor();
    };
    expect_agreement(program, noise({3, batch, hidden > 99 ? 1 : 2, 4 * hidden}), "pack", 5e-3);
  }
}

TEST_F(Quantized, ACalibratedNetStaysInBytesFromLayerToLayer) {
  for (const int64_t channels : {12, 40}) {
    const auto conv = [](Value x, int64_t filters, int64_t size, int64_t stride, int64_t groups) {
      const Value weights = coded_filters(Coding::kByChannel, filters, x.size(1).bits() / groups, size);
      return aten("aten::conv2d", {x, weights, {}, Ints{stride}, Ints{size / 2}, Ints{1}, groups});
    };
    const auto program = [&](Value x) {
      x = through_bytes(permute(x, {0, 3, 1, 2}), 1.0 / 64, 70);
      const Value pooled = aten(
          "aten::max_pool2d", {relu(conv(x, channels, 3, 1, 1)), Ints{3}, Ints{2}, Ints{1}, Ints{1}, false});
      const Value kept = through_bytes(pooled, 1.0 / 32, 0);
      const Value mixed = through_bytes(hardswish(conv(kept, channels, 5, 1, channels)), 1.0 / 16, 6);
      const Value sum = through_bytes(conv(mixed, channels, 1, 1, 1) + kept, 1.0 / 4, 120);
      return conv(sum, channels, 3, 2, channels);
    };
    expect_agreement(program, noise({2, 61, 90, 3}), "byte_depthwise_conv", 5e-3);
    // Rounding the input, four layers and the pooling, and the result's layout.
    EXPECT_LE(steps_, 7);
  }
}

TEST_F(Quantized, DepthwiseFiltersOfAnyWindowOnBytes) {
  for (int trial = 0; trial < 40; ++trial) {
    const int64_t channels = pick({1, 8, 19, 48});
    const int64_t size = pick({2, 3, 3, 5});
    const Ints stride = {pick({1, 1, 2, 2, 4})};
    const Ints dilation = {pick({1, 1, 1, 2})};
    const auto program = [&](Value x) {
      const Value weights = coded_filters(Coding::kByChannel, channels, 1, size);
      Value y = aten("aten::conv2d", {through_bytes(x, 1.0 / 64, 70), weights, spread({channels}, -3, 3),
                                      stride, Ints{size - 1}, dilation, channels});
      if (trial % 3 == 0) y = y + spread(y.shape(), 0, 2);
      y = trial % 4 == 0 ? hardswish(y) : clamp(y, -1, 3);
      return trial % 5 == 0 ? y : through_bytes(y, 0.031, 40);
    };
    SCOPED_TRACE(trial);
    expect_agreement(program, noise({pick({1, 2}), channels, pick({3, 9}), pick({2, 5, 23})}),
                     "byte_depthwise_conv", 2e-3);
  }
}

TEST_F(Quantized, RecurrentLayersKeepTheirCodes) {
  for (const Coding coding : kCodings) {
    for (const bool rounds : {false, true}) {
      const auto weights = [&](int64_t gates) {
        const Value one = coded_matrix(coding, gates * 16, 16);
        const Value allowed = rounds ? call(kWithInt8Rows, {one}) : one;
        return stack(std::array{allowed, allowed}, 0);
      };
      const auto program = [&](Value x) {
        const Value state = spread({2, 3, 16}, -1, 1);
        const Value plain = call(kRnnSteps, {slice(x, 3, 0, 16), weights(1), state, false});
        const Value gated = call(kGruSteps, {slice(x, 3, 0, 48), weights(3), state, spread({2, 16}, 0, 1)});
        return plain + gated +
               call_boxed(kLstmSteps, {{x, weights(4), state, state, weights(1)}}).items()[0].tensor();
      };
      expect_agreement(program, noise({5, 3, 2, 64}), rounds ? "pack_integers" : "widened_int_dense",
                       rounds ? 2e-2 : 1e-5);
      EXPECT_THAT(formats_.names, testing::Not(testing::HasSubstr("taper::pack ")));
    }
  }
}

TEST_F(Quantized, OnlyTheRowsOfATableThatAreLookedUpAreWidened) {
  const auto program = [](Value x) {
    const std::array halves = {spread({20, 32}, -99, 99, DType::kInt8),
                               spread({30, 32}, -9, 9, DType::kInt8)};
    const Value table = call(kWithInt8Rows, {cast(concat(halves, 0), kSingle) * small_scales({50, 1})});
    const Value index = cast(abs(x) * 20, DType::kInt64);
    return take(table, 0, index) + aten("taper::pool_bags", {table, index, iota(2) * 9, false});
  };
  expect_agreement(program, noise({9}), "taper::gather", 1e-6);
  EXPECT_LT(constant_bytes_, 50 * 32 * 2);
}

TEST_F(Quantized, GroupsAreMultipliedWhereTheyLie) {
  for (int trial = 0; trial < 45; ++trial) {
    const int kind = trial % 3;
    const int64_t rows = pick({1, 1, 3, 4, 8});
    const int64_t columns = pick({2, 17, 213});
    const int64_t groups = pick({2, 4, 7, 18});
    const auto program = [&](Value x) {
      const Value scales = cast(cast(small_scales({columns, groups, 1}), DType::kBFloat16), kSingle);
      const Value pairs = spread({columns, groups, 16}, 0, 255, DType::kUInt8);
      const std::array halves = {rounded(pairs & 15),
                                 rounded(aten("aten::__rshift__.Tensor", {pairs, Value(4)}))};
      const Value codes = kind == 0 ? cast(concat(halves, 2), kSingle) - 8
                                    : cast(spread({columns, groups, 32}, -128, 127, DType::kInt8), kSingle);
      Value weights = reshape(codes * scales, {columns, groups * 32});
      if (kind == 0) weights = call(kWithInt8Groups, {weights});
      const DType dtype = kind == 2 ? DType::kFloat16 : kSingle;
      const Value y = cast(linear(cast(x, dtype), cast(weights, dtype), {}), kSingle);
      return trial % 2 == 0 ? hardswish(y * spread({columns}, 1, 2) + spread(y.shape(), 0, 4)) : y;
    };
    SCOPED_TRACE(text("trial {}: {} by {} by {} groups", trial, rows, columns, groups));
    constexpr std::array kFormats = {"int4_rows", "int8_rows", "int8_rows_in_int16"};
    constexpr std::array kTolerances = {2e-2, 1e-5, 2e-3};
    expect_agreement(program, noise({rows, groups * 32}), kFormats[kind], kTolerances[kind]);
  }
}

TEST_F(Quantized, IntegerProductsAreExact) {
  for (const DType dtype : {DType::kInt8, DType::kUInt8}) {
    const auto program = [&](Value x) {
      const Value sums = aten(
          "aten::_int_mm", {to_bytes(x, 0.005, 0, dtype), spread({x.size(1), 37}, -128, 127, DType::kInt8)});
      return fmod(sums, 1009);
    };
    expect_agreement(program, noise({5, 3001}), "byte_dense", 0);
  }
}

TEST_F(Quantized, EachRowHasAScaleOfItsOwnAndWhatIsNotFiniteGivesNaN) {
  const Tensor x = Tensor::of<float>({0, 0, 1e-20F, 1e-20F, 1e20F, -1e20F, 1, NAN, -INFINITY, 1}, {5, 2});
  const Builder build = [](const std::vector<Value>& in) {
    return std::vector{linear(in[0], reshape(3 - cast(iota(2), kSingle) * 3, {1, 2}), {})};
  };
  const Tensor y = Lowered(build, {x}, linked_registry(), {.int8 = true}).run()[0];
  EXPECT_THAT(y.values<float>(),
              testing::ElementsAre(0, testing::FloatNear(3e-20F, 3e-22F), testing::FloatNear(3e20F, 3e18F),
                                   testing::IsNan(), testing::IsNan()));
}

}  // namespace
}  // namespace taper
