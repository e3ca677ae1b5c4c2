// The law of every rewrite: on zeros, ties, infinities and extreme magnitudes, it agrees with the graph that
// it replaces.
#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "graph/rules.h"
#include "lower/applied_rewrites.h"
#include "lower/lowered.h"
#include "ops/elementwise/activations.h"
#include "ops/products/matmul.h"

namespace taper {
namespace {

using Operands = std::vector<Value>;

// A constant of whole numbers from -2 to 2, so that sums are exact in any order.
Value small_weights(const Shape& shape) {
  return reshape(cast(fmod(fmod(iota(product(shape)) * 7919, 23) - 11, 3), DType::kFloat32), shape);
}

Value convolved(Value x, Value filters, int64_t groups = 1) {
  return aten("aten::conv2d", {x, filters, {}, Ints{1}, Ints{filters.size(2).bits() / 2}, Ints{1}, groups});
}

Value dense(Value x) { return linear(x, small_weights({19, 12}), {}); }
Value in_half(Value x) { return cast(x, DType::kBFloat16); }

// Each takes [1, 16, 12, 12].
const std::vector<Value (*)(Value)> kPrograms = {
    [](Value x) { return dense(x) * 1e30 * 1e-30; },
    [](Value x) { return dense(x) * 1e-30 * 1e-30 * 1e38; },
    [](Value x) { return dense(x) * (1 / small_weights({19})); },
    [](Value x) { return dense(x) * 0 + 1; },
    [](Value x) { return dense(x) + 0.5 + 12582912.0 + -12582912.0; },
    [](Value x) { return (dense(x) + small_weights({19})) * 0.1 + 1e8 + dense(x * 2); },
    [](Value x) { return clamp(dense(x), 3, -3) + clamp(dense(-x), -3, 3); },
    [](Value x) { return hardswish(dense(x)); },
    [](Value x) { return aten("aten::silu", {dense(x)}); },
    [](Value x) {
      return aten("aten::gelu", {dense(x), std::string_view("none")});
    },
    [](Value x) {
      return relu(convolved(x, small_weights({5, 16, 1, 1})) * INFINITY);
    },
    [](Value x) {
      return convolved(x, small_weights({16, 1, 3, 3}) + 3, 16) * 0.3 + x;
    },
    [](Value x) {
      return floor(convolved(x, small_weights({16, 16, 3, 3})));
    },
    [](Value x) {
      return cast(relu(convolved(x, small_weights({16, 16, 3, 3}))) > 0, DType::kFloat32);
    },
    [](Value x) {
      return cast(linear(in_half(x), in_half(small_weights({19, 12})), {}), DType::kFloat32);
    },
    [](Value x) {
      return cast(convolved(in_half(x), in_half(small_weights({5, 16, 3, 3}))), DType::kFloat32);
    },
    [](Value x) {
      const Value ends = cast(iota(2) * 100 + 50, DType::kInt32);
      return aten("aten::_grouped_mm", {reshape(x, {192, 12}), small_weights({2, 12, 7}), ends, {}, {}});
    },
};

// It alone may round otherwise.
Value smooth_convolution(Value x) { return convolved(x, small_weights({16, 16, 3, 3})); }

// Mostly zeros, and otherwise small multiples of `unit`.
Tensor awkward_image(float unit, bool with_infinities) {
  std::mt19937 engine(5);
  Tensor image = Tensor::empty(DType::kFloat32, std::vector<int64_t>{1, 16, 12, 12});
  for (int64_t at = 0; at < image.numel(); ++at) {
    const bool is_blank = at % 12 < 5 || engine() % 3 != 0;
    image.values<float>()[at] = is_blank ? 0 : unit * static_cast<float>(static_cast<int>(engine() % 5) - 2);
  }
  for (const float odd : {INFINITY, -INFINITY, NAN, INFINITY}) {
    if (with_infinities) image.values<float>()[engine() % image.numel()] = odd;
  }
  return image;
}

bool replaces_a_graph(const Entry& entry) {
  // Packing is the only way to run a primitive that has it, and int8 is asked for.
  return entry.is_rewrite() && !entry.is_for_int8() && !is_for_quantized(entry) &&
         !(entry.kind == Entry::Kind::kPacking && entry.op->primitive);
}

void expect_law(Value (*program)(Value), float slack, AppliedRewrites& applied) {
  std::vector<const Entry*> plain(linked_registry().begin(), linked_registry().end());
  std::erase_if(plain, [](const Entry* entry) { return replaces_a_graph(*entry); });
  const Builder build = [&](const Operands& in) -> Operands { return {program(in[0])}; };
  for (const float unit : {1.0F, 0x1p-100F, 0x1p118F}) {
    for (const bool with_infinities : {false, true}) {
      const std::vector<Tensor> inputs = {awkward_image(unit, with_infinities)};
      current_watcher = &applied;
      const Lowered rewritten(build, inputs);
      current_watcher = nullptr;
      const Tensor got = rewritten.run()[0];
      const Tensor want = Lowered(build, inputs, plain).run()[0];
      ASSERT_THAT(got.values<float>(),
                  testing::Pointwise(testing::NanSensitiveFloatNear(slack * unit), want.values<float>()))
          << "in units of " << unit;
    }
  }
}

TEST(Rewrites, EachAgreesWithTheGraphThatItReplaces) {
  AppliedRewrites applied;
  for (size_t at = 0; at < kPrograms.size(); ++at) {
    SCOPED_TRACE(at);
    expect_law(kPrograms[at], 0, applied);
  }
  expect_law(smooth_convolution, 1e-3F, applied);
  for (const Entry* entry : linked_registry()) {
    EXPECT_TRUE(!replaces_a_graph(*entry) || applied.entries.contains(entry))
        << "no program here tries a rewrite of " << entry->op->name();
  }
}

TEST(Rewrites, AnExactModelChangesNoMoreThanTheOrderOfItsSums) {
  const Builder build = [](const Operands& in) -> Operands { return {smooth_convolution(in[0])}; };
  const auto is_whole = [&](Modes modes) {
    const Tensor sums = Lowered(build, {awkward_image(1, false)}, linked_registry(), modes).run()[0];
    return std::ranges::all_of(sums.values<float>(), [](float sum) { return sum == std::round(sum); });
  };
  EXPECT_TRUE(is_whole({.exact = true}));
  EXPECT_FALSE(is_whole({}));
}

template <int kNumber>
Arg give(const Node& node) {
  return full(node.result().shape(), kNumber, DType::kFloat32);
}

TEST(Rewrites, TheHighestPriorityWinsAndATieIsRefused) {
  constexpr Entry::Kind kKind = Entry::Kind::kSpecialPath;
  static constexpr Rewrite kLow = rewrite(kKind, kExp, give<1>, 1);
  static constexpr Rewrite kHigh = rewrite(kKind, kExp, give<2>, 2);
  static constexpr Rewrite kTied = rewrite(kKind, kExp, give<3>, 2);
  const auto result_with = [](std::vector<const Entry*> entries) {
    entries.insert(entries.end(), linked_registry().begin(), linked_registry().end());
    const Builder build = [](const Operands& in) -> Operands { return {exp(in[0])}; };
    return Lowered(build, {Tensor::of<float>({0}, {1})}, entries).run()[0].values<float>()[0];
  };
  EXPECT_EQ(result_with({&kLow, &kHigh}), 2);
  EXPECT_EQ(result_with({&kHigh, &kLow}), 2);
  const auto with_a_tie = [&] { result_with({&kHigh, &kLow, &kTied}); };
  EXPECT_THAT(with_a_tie, testing::ThrowsMessage<Error>(testing::HasSubstr("two rewrites of taper::exp")));
}

}  // namespace
}  // namespace taper
