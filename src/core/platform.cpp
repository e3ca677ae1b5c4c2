#include "core/platform.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "core/fail.h"

namespace taper {
namespace {

constexpr size_t kMaxPipedBytes = size_t{2} << 30;

using FileStatus = struct stat;

struct Descriptor {
  explicit Descriptor(int opened) : number(opened) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number >= 0) close(number);
  }
  int number;
};

[[noreturn]] void fail_errno(const char* action, const std::string& path) {
  fail("cannot {} {}: {}", action, path, std::strerror(errno));
}

// Appends all that is left to read. On failure, errno says why.
bool read_to_end(int descriptor, std::string& out) {
  std::array<char, 16384> block;
  for (;;) {
    const ssize_t count = read(descriptor, block.data(), block.size());
    if (count == 0) return true;
    if (count < 0 && errno != EINTR) return false;
    if (count < 0) continue;
    if (out.size() + count > kMaxPipedBytes) {
      fail("a pipe or device gives more than {} bytes, which is the limit: use a file", kMaxPipedBytes);
    }
    out.append(block.data(), count);
  }
}

// Empty if there is no such file.
std::string read_setting(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string setting;
  read_to_end(file.number, setting);
  return setting;
}

// Writes and closes. On failure, errno says why.
bool write_parts(int descriptor, std::span<const Bytes> parts) {
  if (descriptor < 0) return false;
  for (Bytes part : parts) {
    while (!part.empty()) {
      const ssize_t count = write(descriptor, part.data(), part.size());
      if (count < 0 && errno != EINTR) {
        close(descriptor);
        return false;
      }
      if (count > 0) part = part.subspan(count);
    }
  }
  return close(descriptor) == 0;
}

size_t folder_length(const std::string& path) { return path.rfind('/') + 1; }

// Follows links from `path` to a regular file or to a name that is free, and tells whether it got there.
bool resolve_replaceable(std::string& path, FileStatus& status) {
  constexpr int kMaxLinks = 40;  // as in Linux, which then reports the loop
  FileStatus proc{};
  lstat("/proc/self", &proc);
  for (int links = 0; links < kMaxLinks; ++links) {
    status.st_mode = 0;
    if (lstat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode)) return true;
    std::array<char, PATH_MAX> target;
    const ssize_t length = readlink(path.c_str(), target.data(), target.size());
    // A link in /proc stands for an open descriptor, whose holder would not see a replacement.
    if (length <= 0 || status.st_dev == proc.st_dev) break;
    path.resize(target[0] == '/' ? 0 : folder_length(path));
    path.append(target.data(), length);
  }
  return false;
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
  return tightest_limit(root, "memory", sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), bytes_in);
}

bool path_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::string file_identity(const std::string& path) {
  FileStatus status{};
  const size_t name = stat(path.c_str(), &status) == 0 ? path.size() : folder_length(path);
  if (name < path.size() && stat(name == 0 ? "." : path.substr(0, name).c_str(), &status) != 0) return path;
  return text("{} {} {}", status.st_dev, status.st_ino, path.substr(name));
}

void require_writable(const std::string& path) {
  FileStatus status{};
  const bool exists = stat(path.c_str(), &status) == 0;
  if (exists && S_ISDIR(status.st_mode)) fail("cannot write {}: it is a folder", path);
  const std::string folder = path.substr(0, folder_length(path)) + ".";
  const bool is_replaced = !exists || S_ISREG(status.st_mode);
  if ((exists && access(path.c_str(), W_OK) != 0) || (is_replaced && access(folder.c_str(), W_OK) != 0))
    fail_errno("write", path);
}

void watch_forks(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  if (pthread_atfork(before, in_parent, in_child) != 0) throw std::bad_alloc();
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

MappedFile::MappedFile(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  FileStatus status{};
  if (file.number < 0 || fstat(file.number, &status) != 0) fail_errno("open", path);
  if (S_ISREG(status.st_mode) && status.st_size > 0) {
    const void* data = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file.number, 0);
    mapped_ = data != MAP_FAILED;  // NOLINT(performance-no-int-to-ptr)
    if (mapped_) bytes_ = {static_cast<const std::byte*>(data), static_cast<size_t>(status.st_size)};
    if (!mapped_ && errno != ENODEV) fail_errno("map", path);
  }
  if (mapped_) return;
  if (!read_to_end(file.number, piped_)) fail_errno("read", path);
  bytes_ = bytes_of(piped_);
}

MappedFile::~MappedFile() {
  if (mapped_) munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

void prefer_huge_pages(std::span<std::byte> memory) { madvise(memory.data(), memory.size(), MADV_HUGEPAGE); }

std::byte* map_zeros(size_t bytes) {
  void* const data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) return nullptr;  // NOLINT(performance-no-int-to-ptr)
  madvise(data, bytes, MADV_NOHUGEPAGE);
  return static_cast<std::byte*>(data);
}

void unmap_zeros(std::span<std::byte> mapped) { munmap(mapped.data(), mapped.size()); }

void clear_pages(std::span<std::byte> mapped) {
  // It fails on locked memory.
  if (madvise(mapped.data(), mapped.size(), MADV_DONTNEED) != 0) std::memset(mapped.data(), 0, mapped.size());
}

void prepare_to_read(std::span<std::byte> mapped) {
  constexpr int kPopulateRead = 22;  // MADV_POPULATE_READ, from Linux 5.14 on
  madvise(mapped.data(), mapped.size(), kPopulateRead);
}

void MappedFile::release(Bytes part) const {
  const size_t offset = reinterpret_cast<uintptr_t>(part.data()) - reinterpret_cast<uintptr_t>(bytes_.data());
  if (!mapped_ || offset >= bytes_.size() || part.size() > bytes_.size() - offset) return;
  const size_t lead = offset % sysconf(_SC_PAGESIZE);
  madvise(const_cast<std::byte*>(part.data()) - lead, lead + part.size(), MADV_DONTNEED);
}

void write_file(const std::string& path, std::span<const Bytes> parts) {
  std::string target = path;
  FileStatus status{};
  if (!resolve_replaceable(target, status)) {
    if (!write_parts(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC), parts)) fail_errno("write", path);
    return;
  }
  const bool exists = S_ISREG(status.st_mode);
  if (exists && access(target.c_str(), W_OK) != 0) fail_errno("write", path);

  std::string temporary;
  int descriptor = -1;
  for (int attempt = 0; descriptor < 0; ++attempt) {
    temporary.assign(target, 0, folder_length(target));
    append(temporary, ".taper-{}-{}", getpid(), attempt);
    descriptor = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0 && errno != EEXIST) fail_errno("write", path);
  }
  if (exists) fchmod(descriptor, status.st_mode & 0777);
  if (write_parts(descriptor, parts) && std::rename(temporary.c_str(), target.c_str()) == 0) return;
  const int cause = errno;
  unlink(temporary.c_str());
  errno = cause;
  fail_errno("write", path);
}

}  // namespace taper
