#include "core/platform.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <filesystem>
#include <fstream>

#include "taper/error.h"

namespace taper {
namespace {

namespace fs = std::filesystem;

class Platform : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder.data()), nullptr); }
  void TearDown() override { fs::remove_all(folder); }

  std::string put(const std::string& name, const std::string& contents) const {
    const fs::path path = folder + name;
    fs::create_directories(path.parent_path());
    std::ofstream(path) << contents;
    return path;
  }

  int64_t file_count() const { return std::distance(fs::directory_iterator(folder), {}); }

  static std::string contents_of(const std::string& path) {
    return std::string(chars_of(MappedFile(path).bytes()));
  }

  static void write_greeting(const std::string& path) {
    write_file(path, std::array{bytes_of("hel"), Bytes(), bytes_of("lo")});
  }

  static auto fails_with(const char* message) {
    return testing::ThrowsMessage<Error>(testing::HasSubstr(message));
  }

  std::string folder = testing::TempDir() + "taper-XXXXXX";
};

TEST_F(Platform, MapsFilesAndKeepsReleasedPagesReadable) {
  EXPECT_EQ(contents_of(put("/empty", "")), "");
  const std::string large(100000, 'x');
  const MappedFile file(put("/large", large));
  file.release(file.bytes().subspan(5, 70000));
  file.release(bytes_of(large));
  EXPECT_EQ(chars_of(file.bytes()), large);
  EXPECT_EQ(large.find_first_not_of('x'), std::string::npos);
}

TEST_F(Platform, SaysWhyAFileCannotBeRead) {
  EXPECT_THAT([&] { contents_of(folder + "/missing"); }, fails_with("missing: No such file"));
  EXPECT_THAT([&] { contents_of(folder); }, fails_with("Is a directory"));
}

TEST_F(Platform, ReadsAPipeToMemory) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  write_greeting("/dev/fd/" + std::to_string(ends[1]));
  close(ends[1]);
  const MappedFile file("/dev/fd/" + std::to_string(ends[0]));
  close(ends[0]);
  file.release(file.bytes());
  EXPECT_EQ(chars_of(file.bytes()), "hello");
}

TEST_F(Platform, ReplacesAFileAndKeepsItsPermissions) {
  const std::string path = put("/out", "something longer");
  fs::permissions(path, fs::perms(0640));
  write_greeting(path);
  EXPECT_EQ(contents_of(path), "hello");
  EXPECT_EQ(fs::status(path).permissions(), fs::perms(0640));
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Platform, AFailedWriteLeavesTheOldFileAndNothingElse) {
  const std::string path = put("/out", "old");
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit tiny{4, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tiny);
  EXPECT_THAT([&] { write_greeting(path); }, fails_with("File too large"));
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(contents_of(path), "old");
  EXPECT_EQ(file_count(), 1);
  EXPECT_THAT([&] { write_greeting(folder + "/no/out"); }, fails_with("no/out: No such file"));
  EXPECT_THAT([&] { write_greeting(folder); }, fails_with("Is a directory"));
}

TEST_F(Platform, WritesThroughLinks) {
  fs::create_symlink("target", folder + "/link");
  write_greeting(folder + "/link");
  EXPECT_TRUE(fs::is_symlink(folder + "/link"));
  EXPECT_EQ(contents_of(folder + "/target"), "hello");
  fs::create_symlink("loop", folder + "/loop");
  EXPECT_THAT([&] { write_greeting(folder + "/loop"); }, fails_with("loop: "));
}

TEST_F(Platform, WritesIntoAFifoOrAnOpenDescriptor) {
  const std::string fifo = folder + "/fifo";
  ASSERT_EQ(mkfifo(fifo.c_str(), 0600), 0);
  const int reader = open(fifo.c_str(), O_RDONLY | O_NONBLOCK);
  const int file = open(put("/redirected", "").c_str(), O_RDWR);
  write_greeting(fifo);
  write_greeting("/dev/fd/" + std::to_string(file));
  for (const int descriptor : {reader, file}) {
    std::array<char, 8> received{};
    EXPECT_EQ(read(descriptor, received.data(), 7), 5);
    EXPECT_STREQ(received.data(), "hello");
    close(descriptor);
  }
}

TEST_F(Platform, TakesTheTightestVersion2Quota) {
  EXPECT_EQ(cpu_quota(folder), INT_MAX);
  put("/proc/self/cgroup", "0::/outer/inner\n");
  put("/sys/fs/cgroup/outer/inner/cpu.max", "max 100000\n");
  EXPECT_EQ(cpu_quota(folder), INT_MAX);
  put("/sys/fs/cgroup/outer/cpu.max", "250000 100000\n");
  put("/sys/fs/cgroup/cpu.max", "800000 100000\n");
  EXPECT_EQ(cpu_quota(folder), 3);
}

TEST_F(Platform, FindsAVersion1QuotaAtAContainersRoot) {
  put("/proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/1\n");
  put("/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  put("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cpu_quota(folder), INT_MAX);
  put("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(cpu_quota(folder), 1);
}

TEST_F(Platform, TakesTheTightestVersion2MemoryLimit) {
  const int64_t physical = available_memory(folder);
  put("/proc/self/cgroup", "0::/outer/inner\n");
  put("/sys/fs/cgroup/outer/inner/memory.max", "max\n");
  EXPECT_EQ(available_memory(folder), physical);
  put("/sys/fs/cgroup/outer/memory.max", "1048576\n");
  put("/sys/fs/cgroup/memory.max", "2097152\n");
  EXPECT_EQ(available_memory(folder), 1048576);
}

TEST_F(Platform, FindsAVersion1MemoryLimitAtAContainersRoot) {
  const int64_t physical = available_memory(folder);
  put("/proc/self/cgroup", "5:memory:/docker/1\n4:cpu,cpuacct:/docker/1\n0::/\n");
  put("/sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  EXPECT_EQ(available_memory(folder), physical);
  put("/sys/fs/cgroup/memory/memory.limit_in_bytes", "1048576\n");
  EXPECT_EQ(available_memory(folder), 1048576);
}

TEST_F(Platform, CountsOnlyTheCpusOfItsAffinity) {
  cpu_set_t before;
  ASSERT_EQ(sched_getaffinity(0, sizeof(before), &before), 0);
  EXPECT_EQ(available_cpus(), std::min(CPU_COUNT(&before), cpu_quota("")));
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
  EXPECT_EQ(available_cpus(), 1);
  sched_setaffinity(0, sizeof(before), &before);
}

}  // namespace
}  // namespace taper
