#include "device/runner/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace taper::device {

void quit(const char* format, ...) {
  char line[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof(line), format, arguments);
  va_end(arguments);
  // Names come from files, and must not steer the terminal.
  for (char* at = line; *at != '\0'; ++at) {
    if (*at < ' ' || *at > '~') *at = '?';
  }
  dprintf(STDERR_FILENO, "error: %s\n", line);
  _exit(1);
}

void* allocate(size_t bytes) {
  void* const block = mmap(nullptr, bytes | 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) quit("cannot allocate %zu bytes", bytes);
#ifdef MADV_HUGEPAGE
  madvise(block, bytes, MADV_HUGEPAGE);
#endif
  return block;
}

std::span<const char> map_whole_file(const char* path, bool reads_all) {
  const int file = open(path, O_RDONLY);
  struct stat status;
  if (file < 0 || fstat(file, &status) != 0) quit("cannot open %s: %m", path);
  auto size = static_cast<size_t>(status.st_size);
  const void* const mapped =
      mmap(nullptr, size, PROT_READ, MAP_PRIVATE | (reads_all ? MAP_POPULATE : 0), file, 0);
  if (mapped != MAP_FAILED) return {static_cast<const char*>(mapped), size};
  char* block = nullptr;
  size = 0;
  for (size_t room = 0;;) {
    if (size == room) block = std::copy_n(block, size, allocate_array<char>(room = 4 * room + 4096)) - size;
    const ssize_t count = read(file, block + size, room - size);
    if (count < 0) quit("cannot read %s: %m", path);
    if (count == 0) return {block, size};
    size += count;
  }
}

void write_whole_file(const char* path, std::span<const std::span<const char>> parts) {
  // A link, a device or a pipe is written to directly.
  struct stat status;
  const bool is_direct = lstat(path, &status) == 0 && !S_ISREG(status.st_mode);
  char partial[PATH_MAX + 32];
  snprintf(partial, sizeof(partial), is_direct ? "%s" : "%s.%d.part", path, getpid());
  const int file = open(partial, O_WRONLY | O_CREAT | O_TRUNC, 0666);
  bool is_whole = file >= 0;
  for (std::span<const char> part : parts) {
    while (is_whole && !part.empty()) {
      const ssize_t count = write(file, part.data(), part.size());
      is_whole = count > 0;
      if (is_whole) part = part.subspan(count);
    }
  }
  if (is_whole && close(file) == 0 && (is_direct || rename(partial, path) == 0)) return;
  if (file >= 0 && !is_direct) unlink(partial);
  quit("cannot write %s: %m", path);
}

}  // namespace taper::device
