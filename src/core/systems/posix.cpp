// What Linux shares with the other POSIX systems, and with Emscripten.
#include "core/platform.h"

#ifndef _WIN32

#include <fcntl.h>
#include <fnmatch.h>
#include <pthread.h>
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
    if (out.size() + count > kMaxPipedBytes) fail_on_long_pipe();
    out.append(block.data(), count);
  }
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

}  // namespace

void make_folder(const std::string& path) { mkdir(path.c_str(), 0777); }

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

bool matches_pattern(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

size_t find_text(std::string_view text, std::string_view part) {
  const void* const found = memmem(text.data(), text.size(), part.data(), part.size());
  return found != nullptr ? static_cast<const char*>(found) - text.data() : std::string_view::npos;
}

void watch_forks(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  if (pthread_atfork(before, in_parent, in_child) != 0) throw std::bad_alloc();
}

MappedFile::MappedFile(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  FileStatus status{};
  if (file.number < 0 || fstat(file.number, &status) != 0) fail_errno("open", path);
  if (status.st_size > kMaxBlockBytes) fail("{} is too large for this processor's addresses", path);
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

std::byte* map_zeros(size_t bytes) {
  void* const data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) return nullptr;  // NOLINT(performance-no-int-to-ptr)
#ifdef __linux__
  madvise(data, bytes, MADV_NOHUGEPAGE);
#endif
  return static_cast<std::byte*>(data);
}

void unmap_zeros(std::span<std::byte> mapped) { munmap(mapped.data(), mapped.size()); }

void MappedFile::release(Bytes part) const {
  if (!maps(part)) return;
  const size_t lead = (part.data() - bytes_.data()) % sysconf(_SC_PAGESIZE);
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

#endif
