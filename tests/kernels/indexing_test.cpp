#include "kernels/indexing/indexing.h"

#include <gmock/gmock.h>

#include <cmath>
#include <cstring>

#include "kernels/support.h"
#include "taper/error.h"

namespace taper::kernels {
namespace {

// An index, the tensor that it walks with, and the one that it points into.
struct IndexCase {
  IndexCase(Random& random, const Shape& shape, DType dtype) : dim(random.integer(0, std::ssize(shape) - 1)) {
    Shape stored = shape;
    for (int64_t& size : stored) size = random.pick({int64_t{1}, size});
    Shape indexed_shape = shape;
    const int64_t size = indexed_shape[dim] = random.integer(1, 6);
    const Tensor positions = random.tensor(stored, DType::kInt64);
    for (int64_t& position : positions.values<int64_t>()) position = random.integer(0, size - 1);
    index = broadcast(random.relayout(positions), shape);
    walked = random.relayout(random.tensor(shape, dtype));
    indexed = random.relayout(random.tensor(indexed_shape, dtype));

    int64_t inner = 1;
    for (const int64_t later : std::span(shape).subspan(dim + 1)) inner *= later;
    places = elements<int64_t>(index);
    for (int64_t i = 0; i < std::ssize(places); ++i)
      places[i] = (i / inner / shape[dim] * size + places[i]) * inner + i % inner;
  }

  int64_t dim;
  Tensor index, walked, indexed;
  std::vector<int64_t> places;  // row-major, in `indexed`, for each element of `walked`
};

Shape index_shape(Random& random) {
  const Shape shape = random.shape(4, 3000);
  return shape.empty() ? Shape{1} : shape;
}

DType index_dtype(Random& random) {
  return random.pick({DType::kUInt8, DType::kInt16, DType::kFloat32, DType::kInt64});
}

void expect_gathered(const IndexCase& given, ThreadPool* pool) {
  const size_t element = element_size(given.walked.dtype());
  const auto table = bytes_of(given.indexed);
  std::vector<uint8_t> expected;
  for (const int64_t place : given.places)
    std::copy_n(&table[place * element], element, std::back_inserter(expected));
  HeapContext context(pool);
  require_ok(gather(context, view_of(given.indexed), given.dim, view_of(given.index), view_of(given.walked)));
  ASSERT_TRUE(bytes_of(given.walked) == expected);
}

TEST(Gather, EqualsAPlainLoopInAnyLayout) {
  Random random;
  for (int trial = 0; trial < 300; ++trial) {
    const Shape shape = index_shape(random);
    expect_gathered(IndexCase(random, shape, index_dtype(random)), nullptr);
  }
}

TEST(Gather, SharesLargeTensorsAmongThreads) {
  Random random;
  for (const Shape& shape : {Shape{50001}, Shape{11, 5000}, Shape{30, 70, 24}, Shape{2100, 24}}) {
    expect_gathered(IndexCase(random, shape, DType::kFloat32), three_threads());
  }
}

TEST(Scatter, LetsTheLastWriteWin) {
  Random random;
  HeapContext context;
  for (int trial = 0; trial < 300; ++trial) {
    const Shape shape = trial < 5 ? Shape{5, 4200} : index_shape(random);
    const IndexCase given(random, shape, index_dtype(random));
    const size_t element = element_size(given.walked.dtype());
    const auto source = bytes_of(given.walked);
    auto expected = bytes_of(given.indexed);
    for (size_t i = 0; i < given.places.size(); ++i) {
      std::memcpy(&expected[given.places[i] * element], &source[i * element], element);
    }
    require_ok(
        scatter(context, given.dim, view_of(given.index), view_of(given.walked), view_of(given.indexed)));
    ASSERT_TRUE(bytes_of(given.indexed) == expected) << trial;
  }
}

// `Plain` is the type that the reference computes in.
template <class T, class Plain = T, class Fold>
void expect_scattered(Combine combine, Fold fold) {
  Random random;
  HeapContext context;
  for (int trial = 0; trial < 40; ++trial) {
    const IndexCase given(random, index_shape(random), dtype_of<T>());
    const auto source = elements<Plain>(given.walked);
    auto expected = elements<Plain>(given.indexed);
    for (size_t i = 0; i < source.size(); ++i)
      expected[given.places[i]] = fold(expected[given.places[i]], source[i]);
    require_ok(scatter_combine<T>(context, given.dim, view_of(given.index), view_of(given.walked), combine,
                                  view_of(given.indexed)));
    ASSERT_EQ(elements<Plain>(given.indexed), expected);
  }
}

TEST(Scatter, CombinesInOrderAndWrapsIntegers) {
  expect_scattered<float>(Combine::kSum, std::plus());
  expect_scattered<float>(Combine::kMax, std::ranges::max);
  expect_scattered<double>(Combine::kProduct, std::multiplies());
  expect_scattered<int64_t>(Combine::kMin, std::ranges::min);
  expect_scattered<int64_t, uint64_t>(Combine::kSum, std::plus());
  expect_scattered<int64_t, uint64_t>(Combine::kProduct, std::multiplies());
}

TEST(Scatter, LetsNanWinInMaxAndMin) {
  HeapContext context;
  const Tensor index = Tensor::of<int64_t>({0, 0, 1}, {3});
  const Tensor source = Tensor::of<float>({kNaN, 1, 2}, {3});
  for (const Combine combine : {Combine::kMax, Combine::kMin}) {
    const Tensor out = Tensor::of<float>({0, kNaN, 7}, {3});
    require_ok(scatter_combine<float>(context, 0, view_of(index), view_of(source), combine, view_of(out)));
    EXPECT_TRUE(all_close(elements(out), {kNaN, kNaN, 7}, 0, 0));
  }
}

TEST(Indexing, NamesAnIndexThatIsOutOfBounds) {
  Random random;
  HeapContext context;
  for (const int64_t size : {0, 5}) {
    for (const int64_t bad : {int64_t{-1}, size, INT64_MAX, INT64_MIN}) {
      for (const int64_t width : {1, 8}) {
        const Tensor index = broadcast(Tensor::of<int64_t>({size == 0 ? bad : 0, bad}, {2, 1}), {2, width});
        const Tensor table = random.tensor({size, width});
        const Tensor rows = random.tensor({2, width});
        const auto refuses = testing::ThrowsMessage<Error>("index " + std::to_string(bad) +
                                                           " is out of bounds for a dimension of size " +
                                                           std::to_string(size));
        EXPECT_THAT([&] { require_ok(gather(context, view_of(table), 0, view_of(index), view_of(rows))); },
                    refuses);
        EXPECT_THAT([&] { require_ok(scatter(context, 0, view_of(index), view_of(rows), view_of(table))); },
                    refuses);
      }
    }
  }
}

}  // namespace
}  // namespace taper::kernels
