#include "core/region.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "taper/error.h"

namespace taper {
namespace {

TEST(Region, GivesZeroedAlignedArraysThatNeverOverlap) {
  Region region;
  std::vector<std::span<int64_t>> arrays;
  for (int64_t i = 0; i < 200; ++i) {
    region.array<char>(i % 7);
    const std::span<int64_t> array = arrays.emplace_back(region.array<int64_t>(i % 50 == 49 ? 10000 : i));
    ASSERT_EQ(reinterpret_cast<uintptr_t>(array.data()) % alignof(int64_t), 0);
    ASSERT_EQ(std::count(array.begin(), array.end(), 0), std::ssize(array));
    std::fill(array.begin(), array.end(), i);
  }
  for (int64_t i = 0; i < 200; ++i)
    ASSERT_EQ(std::count(arrays[i].begin(), arrays[i].end(), i), std::ssize(arrays[i]));
}

TEST(Region, CopiesOutliveTheirSource) {
  Region region;
  std::string source = "weight";
  const std::string_view copy = region.copy(source);
  source[0] = 'h';
  EXPECT_EQ(copy, "weight");
}

TEST(Region, RefusesASizeThatOverflows) {
  Region region;
  EXPECT_THROW(region.array<int64_t>(size_t{1} << 61), Error);
}

}  // namespace
}  // namespace taper
