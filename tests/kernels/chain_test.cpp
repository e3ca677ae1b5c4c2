#include "kernels/elementwise/chain.h"

#include <gmock/gmock.h>

#include "core/half.h"
#include "kernels/elementwise/float_loops.h"
#include "kernels/support.h"
#include "taper/error.h"

namespace taper::kernels {
namespace {

enum TestLoop : uint16_t { kMulLoop, kFromHalfLoop, kAddLoop, kSelectLoop, kNegLoop, kDoubleLoop };

// Doubles int64s, and refuses a negative one or a result that overlaps its operand.
Status checked_double_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  if (out == a) return "overlap";
  for (int64_t i = 0; i < count; ++i) {
    const int64_t value = static_cast<const int64_t*>(a)[i];
    if (value < 0) return {"{} is negative", value};
    static_cast<int64_t*>(out)[i] = 2 * value;
  }
  return {};
}

void chain_into(const Tensor& out, const std::vector<Instruction>& program, const std::vector<Tensor>& inputs,
                ThreadPool* pool = nullptr) {
  std::vector<View> views(inputs.size());
  std::transform(inputs.begin(), inputs.end(), views.begin(), view_of);
  HeapContext context(pool);
  const std::vector<AnyLoop> loops = {{mul_loop[host_cpu()]}, {from_float16_loop[host_cpu()]},
                                      {add_loop[host_cpu()]}, {select_loop[host_cpu()]},
                                      {neg_loop[host_cpu()]}, {nullptr, checked_double_loop}};
  require_ok(run_chain(context, program, loops.data(), views, view_of(out)));
}

// flag ? a * b + half : a, with a temporary that is used twice.
void expect_mixed_chain(const Tensor& a, const Tensor& b, const Tensor& half, const Tensor& flag,
                        const Tensor& out, ThreadPool* pool = nullptr) {
  std::vector<float> expected = elements(a);
  const auto factors = elements(b);
  const auto halves = elements<uint16_t>(half);
  const auto flags = bytes_of(flag);
  for (size_t i = 0; i < expected.size(); ++i) {
    if (flags[i] != 0) expected[i] = expected[i] * factors[i] + from_float16(halves[i]);
  }
  chain_into(
      out,
      {{kMulLoop, 4, {0, 1}}, {kFromHalfLoop, 5, {2}}, {kAddLoop, 6, {4, 5}}, {kSelectLoop, 4, {6, 0, 3}}},
      {a, b, half, flag}, pool);
  ASSERT_TRUE(all_close(elements(out), {expected.begin(), expected.end()}, 0, 0))
      << testing::PrintToString(out.shape());
}

TEST(Chain, EqualsPlainLoopsInAnyLayout) {
  for_each_simd_level([] {
    Random random;
    for (int trial = 0; trial < 250; ++trial) {
      const Shape shape = random.shape(5, 5000);
      const Tensor dense = random.tensor(shape);
      expect_mixed_chain(trial % 3 == 0 ? random.operand(shape) : random.tensor(shape), random.operand(shape),
                         random.operand(shape, DType::kFloat16), random.operand(shape, DType::kBool),
                         trial % 2 == 0 ? dense : random.relayout(dense));
    }
  });
}

TEST(Chain, BroadcastsAlongAndAcrossShortRowsOnAnyThreads) {
  Random random;
  for (const int64_t width : {3, 16, 24, 49, 513, 1000}) {
    const Shape shape = {2, 20000 / width, width};
    for (ThreadPool* pool : {static_cast<ThreadPool*>(nullptr), three_threads()}) {
      expect_mixed_chain(random.tensor(shape), broadcast(random.tensor({2, 1, width}), shape),
                         broadcast(random.tensor({1, 1, 1}, DType::kFloat16), shape),
                         broadcast(random.tensor({1, shape[1], 1}, DType::kBool), shape),
                         random.tensor(shape), pool);
    }
  }
}

TEST(Chain, WritesNothingPastItsResult) {
  Random random;
  for (const int64_t width : {1, 15, 17, 49, 511, 513, 530}) {
    for (const int64_t gap : {0, 1}) {
      const Shape shape = {11, width};
      const Tensor whole = random.tensor({11 * (width + gap) + 16});
      std::vector<float> expected = elements(whole);
      const Tensor row = random.tensor({1, width});
      for (int64_t i = 0; i < 11 * width; ++i)
        expected[i / width * (width + gap) + i % width] = -row.values<float>()[i % width];
      chain_into(strided(whole, shape, {width + gap, 1}), {{kNegLoop, 1, {0}}}, {broadcast(row, shape)});
      ASSERT_EQ(elements(whole), expected);
    }
  }
}

TEST(Chain, MayReplaceAnInputOfTheSameLayout) {
  const Tensor x = Tensor::of(std::vector<int64_t>(1100, 21), {1100});
  chain_into(x, {{kDoubleLoop, 1, {0}}}, {x});
  EXPECT_THAT(elements<int64_t>(x), testing::Each(42));
}

TEST(Chain, PassesOnTheFirstErrorOfALoop) {
  std::vector<int64_t> values(150000, 1);
  values[60000] = -5;
  values.back() = -6;
  const Tensor x = Tensor::of(values, {150000});
  EXPECT_THAT(
      [&] {
        chain_into(Tensor::empty(DType::kInt64, {150000}), {{kDoubleLoop, 1, {0}}}, {x}, three_threads());
      },
      testing::ThrowsMessage<Error>("-5 is negative"));
}

TEST(Chain, TakesAsManyInputsAndRegistersAsItsLimits) {
  std::vector<Tensor> inputs;
  std::vector<Instruction> program;
  for (int64_t i = 0; i < kMaxChainInputs; ++i) inputs.push_back(Tensor::of(std::vector<float>(21, i), {21}));
  uint16_t total = 0;
  for (int64_t i = kMaxChainInputs; i < kMaxChainRegisters; ++i) {
    program.push_back(
        {kAddLoop, static_cast<uint16_t>(i), {total, static_cast<uint16_t>(i % kMaxChainInputs)}});
    total = i;
  }
  const Tensor out = Random().tensor({21});
  chain_into(out, program, inputs);
  EXPECT_THAT(elements(out), testing::Each(3 * 120));
}

}  // namespace
}  // namespace taper::kernels
