#include "shard/cpu_share.h"

#include <gtest/gtest.h>

namespace taper::shard {
namespace {

CpuMask first_cpus(int count, uint16_t value) {
  CpuMask mask{};
  std::fill_n(mask.begin(), count, value);
  return mask;
}

TEST(CpuShare, SplitsOnlyTheCpusThatRanksHaveInCommon) {
  EXPECT_EQ(share_of_cpus(first_cpus(8, 1), first_cpus(64, 1), 1000), 8);
  EXPECT_EQ(share_of_cpus(first_cpus(8, 1), first_cpus(8, 4), 1000), 2);
  EXPECT_EQ(share_of_cpus(first_cpus(30, 1), first_cpus(30, 10), 1000), 3);
  EXPECT_EQ(share_of_cpus(first_cpus(2, 1), first_cpus(2, 4), 1000), 1);
}

TEST(CpuShare, KeepsToItsPartOfAQuota) {
  EXPECT_EQ(share_of_cpus(first_cpus(64, 1), first_cpus(64, 4), 2), 2);
  EXPECT_EQ(share_of_cpus(first_cpus(64, 1), first_cpus(64, 4), 0), 1);
}

}  // namespace
}  // namespace taper::shard
