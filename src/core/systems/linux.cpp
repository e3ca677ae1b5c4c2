// The limits of a Linux process, and its pages.
#include "core/platform.h"

#ifdef __linux__

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "core/text.h"

namespace taper {
namespace {

// Empty if there is no such file.
std::string read_setting(const std::string& path) {
  std::array<char, 16384> setting;
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  const ssize_t length = read(file, setting.data(), setting.size());
  close(file);
  return {setting.data(), static_cast<size_t>(std::max<ssize_t>(length, 0))};
}

// The least that `limit_in` finds in the folders of this process's control groups and of their ancestors.
int64_t tightest_limit(const std::string& root, const char* controller, int64_t least,
                       int64_t (*limit_in)(const std::string& folder, bool v2)) {
  const std::string groups = read_setting(text("{}/proc/self/cgroup", root));
  // Each line is "id:controllers:path". Version 2 names no controllers.
  for (std::string_view rest = groups; !rest.empty();) {
    std::string_view group = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(group.size() + 1, rest.size()));
    group.remove_prefix(group.find(':') + 1);
    const std::string_view controllers = group.substr(0, group.find(':'));
    group.remove_prefix(group.find(':') + 1);
    const bool v2 = controllers.empty();
    if (!v2 && text(",{},", controllers).find(text(",{},", controller)) == std::string::npos) continue;
    for (;; group = group.substr(0, group.rfind('/'))) {
      // Where there is no limit, the files say "max" or -1.
      const int64_t limit = limit_in(text("{}/sys/fs/cgroup/{}{}", root, v2 ? "." : controller, group), v2);
      if (limit > 0) least = std::min(least, limit);
      if (!group.starts_with('/')) break;
    }
  }
  return least;
}

}  // namespace

int cpu_quota(const std::string& root) {
  const auto cpus_in = [](const std::string& folder, bool v2) -> int64_t {
    std::string setting;
    for (const char* file : {v2 ? "cpu.max" : "cpu.cfs_quota_us", "cpu.cfs_period_us"})
      setting += read_setting(text("{}/{}", folder, file));
    char* end = nullptr;
    const int64_t quota = std::strtoll(setting.c_str(), &end, 10);
    const int64_t period = std::strtoll(end, nullptr, 10);
    return quota > 0 && period > 0 ? (quota - 1) / period + 1 : 0;
  };
  return static_cast<int>(tightest_limit(root, "cpu", INT_MAX, cpus_in));
}

CpuMask cpu_mask() {
  std::array<cpu_set_t, 8> sets{};
  sched_getaffinity(0, sizeof(sets), sets.data());
  CpuMask mask;
  for (size_t cpu = 0; cpu < mask.size(); ++cpu) mask[cpu] = CPU_ISSET_S(cpu, sizeof(sets), sets.data());
  return mask;
}

int available_cpus() {
  std::array<cpu_set_t, 8> mask{};  // 8192 CPUs, the most that Linux is built for
  if (sched_getaffinity(0, sizeof(mask), mask.data()) != 0) return 1;
  return std::min(CPU_COUNT_S(sizeof(mask), mask.data()), cpu_quota(""));
}

int64_t available_memory(const std::string& root) {
  const auto bytes_in = [](const std::string& folder, bool v2) -> int64_t {
    return std::strtoll(read_setting(text("{}/memory.{}", folder, v2 ? "max" : "limit_in_bytes")).c_str(),
                        nullptr, 10);
  };
  return tightest_limit(root, "memory", int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE), bytes_in);
}

void prefer_huge_pages(std::span<std::byte> memory) { madvise(memory.data(), memory.size(), MADV_HUGEPAGE); }

void clear_pages(std::span<std::byte> mapped) {
  // It fails on locked memory.
  if (madvise(mapped.data(), mapped.size(), MADV_DONTNEED) != 0) std::memset(mapped.data(), 0, mapped.size());
}

void prepare_to_read(std::span<std::byte> mapped) {
  constexpr int kPopulateRead = 22;  // MADV_POPULATE_READ, from Linux 5.14 on
  madvise(mapped.data(), mapped.size(), kPopulateRead);
}

}  // namespace taper

#endif
