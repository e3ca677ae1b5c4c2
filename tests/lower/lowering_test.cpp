#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "lower/lowered.h"
#include "ops/elementwise/activations.h"
#include "ops/products/matmul.h"
#include "ops/reductions/softmax.h"

namespace taper {
namespace {

using Inputs = std::vector<Value>;

class Lowering : public testing::Test {
 protected:
  int64_t between(int64_t low, int64_t high) { return std::uniform_int_distribution(low, high)(engine); }

  Tensor random(const std::vector<int64_t>& shape) {
    Tensor tensor = Tensor::empty(DType::kFloat32, shape);
    for (float& x : tensor.values<float>()) x = std::uniform_real_distribution(-1.0F, 1.0F)(engine);
    return tensor;
  }

  std::mt19937_64 engine{7};
};

std::vector<float> floats(const Tensor& tensor) {
  return {tensor.values<float>().begin(), tensor.values<float>().end()};
}

std::vector<int64_t> sizes(const Tensor& tensor) { return {tensor.shape().begin(), tensor.shape().end()}; }

// A constant, as a weight is.
Value weight(const Shape& shape, double phase = 0) {
  return reshape(sin(iota(product(shape)) * 1.7 + phase) * 0.25, shape);
}

Value conv2d(Value x, Value filters, int64_t stride, int64_t groups) {
  return aten("aten::conv2d",
              {x, filters, weight({filters.size(0)}), Ints{stride}, Ints{1}, Ints{1}, groups});
}

Value batch_norm(Value x) {
  const Shape channels = {x.size(1)};
  return aten("aten::batch_norm", {x, weight(channels, 1), weight(channels, 2), weight(channels, 3),
                                   weight(channels, 4) + 1, false, 0.1, 1e-5, false});
}

// Without fusions, and without the kernels of anything that has a decomposition.
std::vector<const Entry*> primitives_only() {
  std::vector<const Entry*> entries;
  for (const Entry* entry : linked_registry()) {
    if (entry->op == nullptr || (entry->op->primitive && entry->kind != Entry::Kind::kFusion))
      entries.push_back(entry);
  }
  return entries;
}

TEST_F(Lowering, FusedEqualsDecomposed) {
  const std::vector<const Entry*> primitives = primitives_only();
  for (int round = 0; round < 12; ++round) {
    const int64_t channels = round % 2 == 0 ? 16 : between(1, 19);
    const int64_t stride = between(1, 2);
    const std::vector<Tensor> inputs = {random({between(1, 2), channels, between(3, 14), between(3, 17)})};
    const Builder build = [&](const Inputs& in) -> Inputs {
      const Value x = in[0];
      const SymInt width = x.size(3);
      return {relu(batch_norm(conv2d(x, weight({channels, channels, 3, 3}), 1, 1)) + x),
              hardswish(conv2d(x, weight({channels, 1, 3, 3}), stride, channels)),
              clamp(linear(x, weight({21, width}), weight({21})) * 0.5 + 1, 0.75, 1.25),
              x + transpose(linear(transpose(x, 1, 2), weight({width, width}, 1), {}), 1, 2),
              softmax(x, 1),
              log_softmax(x, 3),
              aten("aten::layer_norm", {x, Shape{width}, weight({width}), weight({width}, 1), 1e-3, false}),
              aten("aten::scaled_dot_product_attention", {x, x * 2, -x, {}, 0.0, stride == 1, {}, false}),
              aten("aten::max_pool2d", {x, Ints{3}, Ints{stride}, Ints{1}, Ints{1}, false}),
              aten("aten::avg_pool2d", {x, Ints{2}, Ints{stride}, Ints{1}, false, true, {}}),
              sigmoid(x) + aten("aten::silu", {x}) + aten("aten::gelu", {x, std::string_view("none")})};
    };
    const Lowered fused(build, inputs);
    const Lowered decomposed(build, inputs, primitives);
    ASSERT_LT(fused.steps(), decomposed.steps());
    const std::vector<Tensor> got = fused.run();
    const std::vector<Tensor> want = decomposed.run();
    for (size_t at = 0; at < want.size(); ++at) {
      ASSERT_THAT(floats(got[at]), testing::Pointwise(testing::FloatNear(1e-4), floats(want[at])))
          << "round " << round << ", output " << at;
    }
  }
}

// An operation on two square matrices that gives another.
Value square_operation(int64_t kind, Value a, Value b, int64_t dim, int64_t at) {
  const SymInt size = a.size(0);
  switch (kind) {
    case 0: return a + b;
    case 1: return a * b - 0.5;
    case 2: return where(a < b, -a, b);
    case 3: return transpose(a, 0, 1);
    case 4: return flip(a, dim);
    case 5: return broadcast_to(slice(a, dim, at, 1), a.shape());
    case 6: return concat({slice(a, dim, at, size - at), -slice(b, dim, 0, at)}, dim);
    case 7: return insert_slice(a, slice(b, dim, at, 1), dim, size - 1 - at);
    case 8: return scatter(a, dim, full({1, 1}, at, DType::kInt64), slice(b, dim, 0, 1));
    case 9: return reshape(flip(flatten(a), 0), a.shape());
    default: return amax(a, {dim}, true) - b;
  }
}

// This reaches chains, layouts, the arena, and updates in place.
TEST_F(Lowering, AWholeProgramEqualsItsOperationsOneByOne) {
  struct Operation {
    int64_t kind, a, b, dim, at;
  };
  for (int round = 0; round < 300; ++round) {
    const int64_t size = between(1, 6);
    const std::vector<Tensor> inputs = {random({size, size}), random({size, size})};
    std::vector<Tensor> values = {Tensor::of(floats(inputs[0]), {size, size}),
                                  Tensor::of(floats(inputs[1]), {size, size})};
    const auto recent = [&] {
      return between(std::max<int64_t>(std::ssize(values) - 3, 0), std::ssize(values) - 1);
    };
    std::vector<Operation> program;
    for (int64_t left = between(1, round % 10 == 0 ? 70 : 8); left > 0; --left) {
      const Operation op = program.emplace_back(Operation{between(0, round % 10 == 0 ? 2 : 10), recent(),
                                                          between(0, std::ssize(values) - 1), between(0, 1),
                                                          between(0, size - 1)});
      const Builder alone = [&](const Inputs& in) -> Inputs {
        return {square_operation(op.kind, in[0], in[1], op.dim, op.at)};
      };
      values.push_back(Lowered(alone, {values[op.a], values[op.b]}).run()[0]);
    }
    const std::array results = {recent(), between(0, std::ssize(values) - 1), recent(), recent()};
    const Builder whole = [&](Inputs made) -> Inputs {
      for (const Operation& op : program)
        made.push_back(square_operation(op.kind, made[op.a], made[op.b], op.dim, op.at));
      write_input(made[0], made[results[2]]);
      write_input(made[1], made[results[3]]);
      return {made[results[0]], made[results[1]]};
    };
    std::vector<Tensor> got = Lowered(whole, inputs).run();
    got.insert(got.end(), inputs.begin(), inputs.end());
    for (size_t at = 0; at < got.size(); ++at) {
      ASSERT_THAT(floats(got[at]),
                  testing::Pointwise(testing::NanSensitiveFloatEq(), floats(values[results[at]])))
          << "round " << round << ", result " << at;
    }
  }
}

TEST_F(Lowering, AConvolutionTakesOnBatchNormResidualAndActivation) {
  const Builder block = [](const Inputs& in) -> Inputs {
    const Value x = permute(in[0], {0, 3, 1, 2});
    return {permute(relu(batch_norm(conv2d(x, weight({8, 8, 3, 3}), 1, 1)) + x), {0, 2, 3, 1})};
  };
  EXPECT_EQ(Lowered(block, {random({2, 5, 5, 8})}).steps(), 1);
}

TEST_F(Lowering, ElementwiseOperatorsAreOneStepAndWriteIntoAConcatenation) {
  const Builder build = [](const Inputs& in) -> Inputs {
    return {concat({tanh(in[0] * 2 + 1), exp(-in[0])}, 1)};
  };
  const Lowered lowered(build, {random({3, 4})});
  EXPECT_EQ(lowered.steps(), 2);
  EXPECT_EQ(sizes(lowered.run()[0]), std::vector<int64_t>({3, 8}));
}

TEST_F(Lowering, AppendingToACacheCopiesOnlyTheNewRow) {
  const Builder append = [](const Inputs& in) -> Inputs {
    write_input(in[0], insert_slice(in[0], in[1], 0, 2));
    return {};
  };
  const Tensor cache = Tensor::of<float>({1, 2, 3, 4}, {4, 1});
  const Lowered lowered(append, {cache, Tensor::of<float>({9}, {1, 1})});
  EXPECT_EQ(lowered.steps(), 1);
  lowered.run();
  EXPECT_THAT(floats(cache), testing::ElementsAre(1, 2, 9, 4));
}

constexpr int64_t kLargeSide = 201;

TEST_F(Lowering, ALargeInputIsUpdatedWhereItLies) {
  const Builder decay = [](const Inputs& in) -> Inputs {
    const Value mean = in[0] * 0.5 + in[1];
    write_input(in[0], mean);
    return {sum(mean, {0})};
  };
  const Tensor state = random({kLargeSide, kLargeSide});
  const Tensor news = random({kLargeSide, kLargeSide});
  const std::vector<float> kept = floats(news);
  std::vector<float> expected = floats(state);
  for (size_t at = 0; at < expected.size(); ++at) expected[at] = expected[at] * 0.5F + kept[at];
  const Lowered lowered(decay, {state, news});
  EXPECT_EQ(lowered.steps(), 2);
  lowered.run();
  EXPECT_EQ(floats(state), expected);
  EXPECT_EQ(floats(news), kept);
}

TEST_F(Lowering, ALargeOperandIsNotOverwrittenWhileItIsStillRead) {
  const Builder build = [](const Inputs& in) -> Inputs {
    const Value own = concat({slice(in[0], 0, 1, kLargeSide - 1), slice(in[0], 0, 0, 1)}, 0);
    write_input(in[0], in[0] * 2);
    write_input(in[1], in[0]);
    return {own - transpose(own, 0, 1)};
  };
  const Tensor x = random({kLargeSide, kLargeSide});
  const Tensor other = random({kLargeSide, kLargeSide});
  const std::vector<float> before = floats(x);
  const std::vector<float> result = floats(Lowered(build, {x, other}).run()[0]);
  const auto own = [&](int64_t row, int64_t column) {
    return before[(row + 1) % kLargeSide * kLargeSide + column];
  };
  const std::vector<float> after = floats(x);
  for (int64_t at = 0; at < kLargeSide * kLargeSide; ++at) {
    ASSERT_EQ(result[at], own(at / kLargeSide, at % kLargeSide) - own(at % kLargeSide, at / kLargeSide));
    ASSERT_EQ(after[at], before[at] * 2);
  }
  EXPECT_EQ(floats(other), before);
}

// The new entries are more than the old ones at the sizes being lowered for, and lie in another order.
TEST_F(Lowering, AGrowingCacheIsJoinedInItsOutput) {
  const Catalog catalog(linked_registry());
  const Symbols symbols;
  Tracer tracer(catalog);
  const Value cache =
      source(kInput, 0, {DType::kFloat32, {2, Symbols::current().declare("n", {0, 99}, 2), 4}});
  const Value entries = transpose(source(kInput, 1, {DType::kFloat32, {5, 2, 4}}), 0, 1);
  tracer.graph().outputs = {concat({cache, entries}, 1)};
  Constants constants(nullptr, nullptr);
  const std::unique_ptr<HeapPlan> plan = lower(constants);
  HeapExecutor executor(*plan);
  ASSERT_TRUE(executor.bind(std::array<int64_t, 1>{99}));
  EXPECT_EQ(executor.arena_bytes(), 0);
}

TEST_F(Lowering, HalfWeightsStayHalfSize) {
  const auto packed_bytes = [&](DType dtype) {
    const Builder build = [&](const Inputs& in) -> Inputs {
      return {linear(cast(in[0], dtype), cast(weight({64, 64}), dtype), {})};
    };
    const Lowered lowered(build, {random({3, 64})});
    return lowered.plan().constants.at(0).numel();
  };
  EXPECT_LT(packed_bytes(DType::kBFloat16), packed_bytes(DType::kFloat32) * 0.51);
  EXPECT_LT(packed_bytes(DType::kFloat16), packed_bytes(DType::kFloat32) * 0.51);
}

TEST_F(Lowering, MissingKernelsAreAllNamed) {
  std::vector<const Entry*> entries;
  std::ranges::copy_if(linked_registry(), std::back_inserter(entries),
                       [](const Entry* entry) { return entry->op != &kExp && entry->op != &kSum; });
  const Builder build = [](const Inputs& in) -> Inputs { return {sum(exp(in[0]), {0})}; };
  EXPECT_THAT([&] { const Lowered lowered(build, {random({3})}, entries); },
              testing::ThrowsMessage<Error>(
                  testing::AllOf(testing::HasSubstr("taper::exp"), testing::HasSubstr("taper::sum"))));
}

}  // namespace
}  // namespace taper
