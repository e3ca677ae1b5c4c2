// Attention over caches and over repeated heads, however a model spells it.
#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "lower/lowered.h"
#include "ops/products/matmul.h"
#include "ops/reductions/softmax.h"

namespace taper {
namespace {

using Operands = std::vector<Value>;

constexpr int64_t kSlots = 4096;
constexpr int64_t kPosition = 40;
constexpr int64_t kDepth = 16;

Tensor noise(const std::vector<int64_t>& shape) {
  std::mt19937 engine(shape.size() + shape[1]);
  Tensor x = Tensor::empty(DType::kFloat32, shape);
  for (float& value : x.values<float>())
    value = static_cast<float>(static_cast<int>(engine() % 65) - 32) / 32;
  return x;
}

// As transformers' repeat_kv.
Value repeated(Value x, int64_t times) {
  return flatten(broadcast_to(unsqueeze(x, 2), unsqueeze(x, 2).shape().with(2, times)), 1, 2);
}

enum class Spelling { kFused, kSpeltOut, kInThreeDimensions };

Value attended(Spelling spelling, Value query, Value key, Value value, Value mask) {
  if (spelling == Spelling::kFused)
    return aten("aten::scaled_dot_product_attention", {query, key, value, mask, 0.0, false, 0.25, false});
  const Value bias = where(mask, full({}, 0, DType::kFloat32), -3e38);
  if (spelling == Spelling::kSpeltOut)
    return matmul(softmax(matmul(query, transpose(key, 2, 3)) * 0.25 + bias, -1), value);
  const Value products = matmul(flatten(query, 0, 1), flatten(transpose(key, 2, 3), 0, 1));
  const Value weights = softmax(bias + unflatten(products, 0, {1, 6}) / 4, -1);
  return unflatten(matmul(flatten(weights, 0, 1), flatten(value, 0, 1)), 0, {1, 6});
}

// Two tokens go into a cache, and see a window of 30 slots.
struct CachedCall {
  explicit CachedCall(Spelling spelling, Modes modes = {}, Registry registry = linked_registry())
      : lowered(
            [&](const Operands& in) -> Operands {
              const Value positions = along(in[3], 2, 4);
              const Value cache = scatter(in[1], 2, positions, in[2]);
              write_input(in[1], cache);
              const Value mask = (iota(kSlots) <= positions) & (iota(kSlots) > positions - 30);
              return {attended(spelling, in[0], repeated(cache, 3), repeated(cache, 3), mask)};
            },
            inputs, registry, modes) {}

  std::vector<float> run() const {
    const Tensor out = lowered.run()[0];
    return {out.values<float>().begin(), out.values<float>().end()};
  }

  int64_t largest_temporary() const {
    int64_t most = 0;
    for (const Buffer& buffer : lowered.plan().plan->buffers)
      most = std::max(most, buffer.kind == Buffer::Kind::kArena ? buffer.bytes.bits() : 0);
    return most;
  }

  std::vector<Tensor> inputs = {noise({1, 6, 2, kDepth}), noise({1, 2, kSlots, kDepth}),
                                noise({1, 2, 2, kDepth}),
                                Tensor::of<int64_t>({kPosition, kPosition + 1}, {2})};
  Lowered lowered;
};

TEST(AttentionOverACache, AgreesWithItsPartsAndCopiesNeitherKeysNorScores) {
  std::vector<const Entry*> plain(linked_registry().begin(), linked_registry().end());
  std::erase_if(plain, [](const Entry* entry) {
    return entry->kind == Entry::Kind::kSpecialPath || entry->kind == Entry::Kind::kFusion;
  });
  const std::vector<float> want = CachedCall(Spelling::kSpeltOut, {}, plain).run();
  for (const Spelling spelling : {Spelling::kFused, Spelling::kSpeltOut, Spelling::kInThreeDimensions}) {
    const CachedCall call(spelling);
    EXPECT_THAT(call.run(), testing::Pointwise(testing::FloatNear(1e-5F), want));
    EXPECT_LE(call.largest_temporary(), 2 * kSlots * 4) << "more than the mask";
  }
}

TEST(AttentionOverACache, AHiddenSlotIsReadOnlyInAnExactModel) {
  for (const Spelling spelling : {Spelling::kFused, Spelling::kSpeltOut}) {
    for (const bool exact : {false, true}) {
      const CachedCall call(spelling, {.exact = exact});
      for (const int64_t slot : {kPosition - 30, kPosition + 2})
        call.inputs[1].values<float>()[slot * kDepth] = NAN;
      EXPECT_EQ(std::isnan(call.run()[0]), exact);
    }
  }
}

TEST(AttentionOverACache, ARowWithNoKeyIsNaNOnlyUnderAPlainSoftmax) {
  const Builder build = [](const Operands& in) -> Operands {
    const Value keys = concat({in[1], in[0]}, 2);
    const Value bias = full({1, 5}, -INFINITY, DType::kFloat32);
    return {aten("aten::scaled_dot_product_attention", {in[0], keys, keys, bias, 0.0, false, {}, false}),
            matmul(softmax(matmul(in[0], transpose(keys, 2, 3)) + bias, -1), keys)};
  };
  const Lowered lowered(build, {noise({1, 2, 1, kDepth}), noise({1, 2, 4, kDepth})});
  const std::vector<Tensor> results = lowered.run();
  EXPECT_THAT(results[0].values<float>(), testing::Each(0));
  EXPECT_THAT(results[1].values<float>(), testing::Each(testing::IsNan()));
}

TEST(RepeatedHeads, OnlyNeighboursThatBothKeysAndValuesRepeatAreGrouped) {
  const auto tiled = [](Value x) {
    return flatten(broadcast_to(unsqueeze(x, 1), {1, 3, 2, 9, kDepth}), 1, 2);
  };
  const auto attention = [](Value query, Value key, Value value) {
    return aten("aten::scaled_dot_product_attention", {query, key, value, {}, 0.0, false, {}, false});
  };
  const std::vector<Tensor> inputs = {noise({1, 6, 9, kDepth}), noise({1, 2, 9, kDepth})};
  for (const bool tiles_values : {false, true}) {
    const Builder build = [&](const Operands& in) -> Operands {
      const Value key = repeated(in[1], 3);
      const Value value = tiles_values ? tiled(in[1]) : key;
      return {attention(in[0], key, value), attention(in[0], key * 1.0F + 0, value * 1.0F + 0)};
    };
    const std::vector<Tensor> results = Lowered(build, inputs).run();
    EXPECT_THAT(results[0].values<float>(),
                testing::Pointwise(testing::FloatEq(), results[1].values<float>()));
  }
  const Builder grouped = [&](const Operands& in) -> Operands {
    return {transpose(attention(in[0], repeated(in[1], 3), repeated(in[1], 3)), 1, 2)};
  };
  EXPECT_EQ(Lowered(grouped, inputs).steps(), 1);
}

}  // namespace
}  // namespace taper
