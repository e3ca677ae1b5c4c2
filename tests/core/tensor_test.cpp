#include "taper/tensor.h"

#include <gmock/gmock.h>

#include <array>

#include "taper/error.h"

namespace taper {
namespace {

using testing::ElementsAre;

template <class Body>
void expect_tensor_error(const Body& body, const char* part) {
  EXPECT_THAT(body, testing::ThrowsMessage<Error>(testing::HasSubstr(part)));
}

std::vector<int32_t> ints_of(const Tensor& tensor) {
  const std::span<int32_t> values = tensor.values<int32_t>();
  return {values.begin(), values.end()};
}

std::vector<int64_t> list_of(Extents extents) { return {extents.begin(), extents.end()}; }

TEST(Tensor, IsRowMajorAndAlignedWhenNew) {
  const Tensor tensor = Tensor::empty(DType::kInt16, {2, 3, 4});
  EXPECT_THAT(list_of(tensor.shape()), ElementsAre(2, 3, 4));
  EXPECT_THAT(list_of(tensor.strides()), ElementsAre(12, 4, 1));
  EXPECT_EQ(tensor.numel(), 24);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(tensor.data()) % 64, 0);
}

TEST(Tensor, MayBeUndefinedEmptyOrAScalar) {
  EXPECT_FALSE(Tensor().defined());
  EXPECT_EQ(Tensor::wrap(nullptr, DType::kFloat32, {3, 0}).numel(), 0);
  const Tensor scalar = Tensor::scalar(7);
  EXPECT_TRUE(scalar.shape().empty());
  EXPECT_THAT(ints_of(scalar), ElementsAre(7));
}

TEST(Tensor, CopiesOnlyWhatIsNotContiguous) {
  std::array<int32_t, 6> data = {0, 1, 2, 3, 4, 5};
  const auto dense = [&](int first, Extents shape, Extents strides) {
    return Tensor::wrap(&data[first], DType::kInt32, shape, strides).contiguous();
  };
  EXPECT_EQ(dense(0, {2, 1, 3}, {3, 99, 1}).data(), data.data());
  EXPECT_THAT(ints_of(dense(0, {3, 2}, {1, 3})), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_THAT(ints_of(dense(3, {2, 2}, {-3, 1})), ElementsAre(3, 4, 0, 1));
  EXPECT_THAT(ints_of(dense(0, {2, 2}, {1, 0})), ElementsAre(0, 0, 1, 1));
}

TEST(Tensor, KeepsItsOwnerAliveUntilTheLastCopyGoes) {
  auto owner = std::make_shared<float>(1);
  const std::weak_ptr<float> watcher = owner;
  std::vector<Tensor> copies(2, Tensor::wrap(owner.get(), DType::kFloat32, {}, {}, owner));
  owner.reset();
  copies.pop_back();
  EXPECT_FALSE(watcher.expired());
  copies.pop_back();
  EXPECT_TRUE(watcher.expired());
}

TEST(Tensor, RefusesImpossibleShapes) {
  expect_tensor_error([] { Tensor::empty(DType::kFloat32, {2, -1}); }, "[2, -1]");
  expect_tensor_error([] { Tensor::empty(DType::kFloat32, {INT64_MAX, 2}); }, "too large");
  expect_tensor_error([] { Tensor::empty(DType::kFloat32, {int64_t{1} << 50}); }, "out of memory");
  expect_tensor_error([] { Tensor::empty(DType::kFloat32, std::vector<int64_t>(17, 1)); }, "16 dimensions");
  expect_tensor_error([] { Tensor::empty(static_cast<DType>(99), {1}); }, "99 is not a DType");
  expect_tensor_error([] { Tensor::of<float>({1, 2}, {3}); }, "2 values do not fill the shape [3]");
}

TEST(Tensor, RefusesUnusableMemoryAndTheWrongAccess) {
  alignas(8) std::array<char, 32> data{};
  expect_tensor_error([] { Tensor::wrap(nullptr, DType::kFloat32, {1}); }, "null");
  expect_tensor_error([&] { Tensor::wrap(&data[1], DType::kFloat32, {1}); }, "aligned to 4 bytes");
  expect_tensor_error([&] { Tensor::wrap(data.data(), DType::kFloat32, {2, 2}, {1}); }, "strides [1]");
  expect_tensor_error([&] { Tensor::wrap(data.data(), DType::kFloat32, {2}, {2}).values<float>(); },
                      "not contiguous");
  expect_tensor_error([] { Tensor::scalar(1.0).values<float>(); }, "holds float64, not float32");
}

}  // namespace
}  // namespace taper
