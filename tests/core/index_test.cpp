#include "core/index.h"

#include <gtest/gtest.h>

#include <array>
#include <string>

namespace taper {
namespace {

TEST(Index, KeepsTheFirstValueOfAKey) {
  Index index;
  EXPECT_EQ(index.find(""), Index::kAbsent);
  EXPECT_EQ(index.insert("", 0), 0);
  EXPECT_EQ(index.insert("", 5), 0);
  EXPECT_EQ(index.size(), 1);
}

TEST(Index, OwnsItsKeys) {
  Index index;
  for (int i = 0; i < 5000; ++i) index.insert("node_" + std::to_string(i), i);
  for (int i = 0; i < 5000; ++i) ASSERT_EQ(index.find("node_" + std::to_string(i)), i);
}

TEST(Index, TellsApartKeysThatDifferAfterAZeroByte) {
  Index index;
  index.insert(as_key(std::array<int64_t, 2>{0, 1}), 7);
  EXPECT_EQ(index.find(as_key(std::array<int64_t, 2>{0, 1})), 7);
  EXPECT_EQ(index.find(as_key(std::array<int64_t, 2>{0, 2})), Index::kAbsent);
  EXPECT_EQ(index.find(as_key(std::array<int64_t, 1>{0})), Index::kAbsent);
}

}  // namespace
}  // namespace taper
