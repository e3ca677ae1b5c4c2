// The law of every rewrite: on zeros, ties, infinities and extreme magnitudes, it agrees with the graph that
// it replaces.
#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "graph/rules.h"
#include "kernels/products/half_tiles.h"
#include "lower/applied_rewrites.h"
#include "lower/lowered.h"
#include "ops/elementwise/activations.h"
#include "ops/products/allowances.h"
#include "ops/products/matmul.h"
#include "ops/products/recurrent_steps.h"
#include "ops/reductions/softmax.h"
#include "runtime/host_cpu.h"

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

Value attended(Value query, Value key, Value value) {
  return aten("aten::scaled_dot_product_attention", {query, key, value, {}, 0.0, false, {}, false});
}

template <DType kHalf>
Value half_layers(Value x) {
  const auto half = [](Value y) { return cast(y, kHalf); };
  const Value image = rounded(convolved(half(x), half(small_weights({5, 16, 3, 3}))));
  const Value rows = rounded(linear(half(x), half(small_weights({12, 12})), half(small_weights({12}))));
  const Value one_head = broadcast_to(slice(rows, 1, 0, 1), rows.shape());
  return cast(concat({image, rows, attended(rows, rows, rows), attended(rows, one_head, one_head)}, 1),
              DType::kFloat32);
}

Value in_bfloat16(Value weights) {
  return call(kWithBFloat16, {cast(cast(weights, DType::kBFloat16), DType::kFloat32)});
}

// One step, since the states after it would be rounded.
Value recurrent_step(Value x) {
  const Value state = reshape(x, {2, 96, 12});
  const auto inputs = [](int64_t gates) { return small_weights({1, 96, 2, gates * 12}); };
  const auto weights = [](int64_t gates) { return in_bfloat16(small_weights({2, gates * 12, 12})); };
  return concat({call(kRnnSteps, {inputs(1), weights(1), state, true}),
                 call(kGruSteps, {inputs(3), weights(3), state, small_weights({2, 12})}),
                 call_boxed(kLstmSteps, {{inputs(4), weights(4), state, state, {}}}).items()[0].tensor()},
                0);
}

// Every key is zero, so that the weights are equal and exact.
template <bool kSpeltOut>
Value over_a_cache(Value x) {
  const Value values = concat({slice(x, 2, 0, 1), slice(x, 2, 7, 1)}, 2);
  const Value keys = values * 0;
  return kSpeltOut ? matmul(softmax(matmul(x, transpose(keys, 2, 3)), -1), values)
                   : attended(x, keys, values);
}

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
    [](Value x) { return tanh(dense(x)); },
    [](Value x) { return aten("aten::sigmoid", {dense(x)}); },
    [](Value x) { return matmul(slice(x, 3, 7, 1), slice(transpose(x, 2, 3), 2, 9, 1)); },
    [](Value x) {
      return mean(convolved(x, small_weights({300, 16, 1, 1})), {2, 3});
    },
    [](Value x) {
      return convolved(x, small_weights({16, 1, 1, 1}), 16);
    },
    [](Value x) {
      return convolved(x, small_weights({16, 1, 5, 5}) + 3, 16);
    },
    [](Value x) {
      return convolved(x, small_weights({16, 1, 7, 7}) + 3, 16);
    },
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
    half_layers<DType::kFloat16>,
    half_layers<DType::kBFloat16>,
    [](Value x) {
      return floor(convolved(x, in_bfloat16(small_weights({16, 16, 3, 3}))));
    },
    recurrent_step,
    [](Value x) {
      return linear(reshape(x, {8, 288}),
                    cast(cast(small_weights({21, 288}), DType::kFloat16), DType::kFloat32), {});
    },
    [](Value x) {
      return convolved(concat({x, x, x, x}, 1), small_weights({5, 64, 7, 7})) * 0.5 + 1;
    },
    [](Value x) {
      return aten("aten::silu", {convolved(x, small_weights({12, 4, 3, 3}), 4)});
    },
    [](Value x) {
      const Value large = aten("aten::upsample_bilinear2d", {x, Ints{24, 48}, false, {}, {}});
      return slice(slice(large, 2, 3, 9, 2), 3, 20, 17);
    },
    [](Value x) {
      return cast(sum(cast(x > 0, DType::kInt64), {1, 3}), DType::kFloat32);
    },
    [](Value x) {
      return cast(sum(cast(x, DType::kFloat64), {1, 3}), DType::kFloat32);
    },
    over_a_cache<false>,
    over_a_cache<true>,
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

// A layer of these many columns whose every sum is 257, which bfloat16 rounds to 256, less 256.
float beyond_bfloat16(int64_t columns, bool casts, Modes modes = {}) {
  const Builder build = [&](const Operands& in) -> Operands {
    static constexpr Origin kLayer{"layer", "aten::linear", {}, {}};
    static constexpr Origin kNext{"to", "aten::to", {}, {}};
    const DType dtype = casts ? DType::kFloat32 : DType::kBFloat16;
    Tracer::current().set_origin(&kLayer);
    const Value sums = rounded(linear(cast(in[0], dtype), full({columns, 2}, 1, dtype), {}));
    Tracer::current().set_origin(&kNext);
    return {cast(cast(sums, DType::kBFloat16), DType::kFloat32) - 256};
  };
  return Lowered(build, {Tensor::of<float>({256, 1}, {1, 2})}, linked_registry(), modes)
      .run()[0]
      .values<float>()[0];
}

TEST(Rewrites, OnlyASizeableLayersOwnRoundingIsDropped) {
  EXPECT_EQ(beyond_bfloat16(4096, false), 1);
  EXPECT_EQ(beyond_bfloat16(4096, true), 0);
  EXPECT_EQ(beyond_bfloat16(4096, false, {.exact = true}), 0);
  EXPECT_EQ(beyond_bfloat16(8, false), 0);
}

TEST(Rewrites, Float32ActivationsAreRoundedOnlyWhereTheWeightAllowsIt) {
  host_cpu().emulates_bfloat16_dots = true;
  for (const bool allows : {false, true}) {
    const Builder build = [&](const Operands& in) -> Operands {
      const Value weights = cast(cast(iota(6) + 1, DType::kBFloat16), DType::kFloat32);
      return {matmul(in[0], reshape(allows ? call(kWithBFloat16, {weights}) : weights, {2, 3}))};
    };
    const Tensor y = Lowered(build, {Tensor::of<float>({257, 1}, {1, 2})}).run()[0];
    EXPECT_EQ(y.values<float>()[0], allows ? 260 : 261);
  }
  host_cpu().emulates_bfloat16_dots = false;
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
