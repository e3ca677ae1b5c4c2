#include "kernels/layout/copy.h"

#include "kernels/loop_nest.h"
#include "kernels/support.h"

namespace taper::kernels {
namespace {

void expect_copied(const Tensor& from, const Tensor& to, ThreadPool* pool = nullptr) {
  HeapContext context(pool);
  copy(context, view_of(from), view_of(to));
  ASSERT_TRUE(bytes_of(to) == bytes_of(from)) << testing::PrintToString(from.shape());
}

TEST(Copy, KeepsEveryElementBetweenAnyLayouts) {
  for_each_simd_level([] {
    Random random;
    for (int trial = 0; trial < 300; ++trial) {
      const Shape shape = random.shape(5, 6000);
      const DType dtype =
          random.pick({DType::kUInt8, DType::kFloat16, DType::kFloat32, DType::kFloat32, DType::kInt64});
      expect_copied(random.operand(shape, dtype), random.relayout(random.tensor(shape, dtype)));
    }
  });
}

TEST(Copy, ConvertsToAndFromChannelsLast) {
  for_each_simd_level([] {
    Random random;
    for (const int64_t channels : {2, 3, 4, 5, 35}) {
      for (const int64_t pixels : {3, 4, 7, 49, 1367}) {
        const Shape shape = {2, channels, pixels};
        const Tensor last = strided(random.tensor(shape), shape, {channels * pixels, 1, channels});
        expect_copied(random.tensor(shape), last);
        expect_copied(last, random.tensor(shape));
      }
    }
  });
}

TEST(Copy, MirrorsRows) {
  for_each_simd_level([] {
    Random random;
    for (const DType dtype : {DType::kUInt8, DType::kFloat16, DType::kFloat32, DType::kInt64}) {
      for (const int64_t width : {2, 3, 4, 8, 15, 16, 17, 4099}) {
        const Shape shape = {3, width};
        expect_copied(strided(random.tensor(shape, dtype), shape, {width, -1}, width - 1),
                      random.tensor(shape, dtype));
      }
    }
  });
}

TEST(Copy, LeavesTheGapsBetweenRowsAlone) {
  for_each_simd_level([] {
    Random random;
    for (int64_t width = 1; width < 70; ++width) {
      for (const int64_t stored : {int64_t{1}, width}) {
        const Tensor whole = random.tensor({5, width + 2}, DType::kInt16);
        const Tensor margins = strided(whole, {5, 2}, {width + 2, width + 1});
        const auto before = bytes_of(margins);
        expect_copied(broadcast(random.tensor({5, stored}, DType::kInt16), {5, width}),
                      strided(whole, {5, width}, {width + 2, 1}, 1));
        ASSERT_EQ(bytes_of(margins), before);
      }
    }
  });
}

TEST(Copy, SharesLargeTensorsAmongThreads) {
  Random random;
  for (const Shape& shape : {Shape{200001}, Shape{401, 503}, Shape{7, 130, 3, 67}}) {
    expect_copied(random.operand(shape), random.relayout(random.tensor(shape)), three_threads());
  }
}

TEST(LoopNest, OrdersByStrideAndMergesWhatEveryOperandAllows) {
  Random random;
  const Tensor channels_last = strided(random.tensor({120}), {2, 3, 1, 4, 5}, {60, 1, 7, 15, 3});
  EXPECT_EQ(LoopNest(view_of(channels_last), {}).axes[0].size, 120);

  const Tensor bias = broadcast(random.tensor({1, 3, 1, 1, 1}), {2, 3, 1, 4, 5});
  const View other = view_of(bias);
  const LoopNest nest(view_of(channels_last), {&other, 1});
  EXPECT_EQ(nest.rank, 2);
  EXPECT_EQ(nest.axes[0].size, 3);
  EXPECT_EQ(nest.axes[1].size, 40);
}

}  // namespace
}  // namespace taper::kernels
