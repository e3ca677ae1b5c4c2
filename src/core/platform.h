// The calls to the operating system, but for threads and the clock.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace taper {

using Bytes = std::span<const std::byte>;

inline Bytes bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }
inline std::string_view chars_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

#ifdef _WIN32
std::string from_utf16(std::wstring_view wide);
#endif

// The most that one allocation or mapping may ask for. Allocators treat more as a bug, not as a shortage.
inline constexpr int64_t kMaxBlockBytes =
    sizeof(size_t) > 4 ? int64_t{1} << 40 : (int64_t{1} << 31) - (1 << 22);

// On Linux only: for each CPU, 1 if this process may run on it. There are 8192, the most that Linux is built
// for.
using CpuMask = std::array<uint16_t, 8192>;
CpuMask cpu_mask();

// The CPUs that this process may really use: its affinity mask, capped by its control group's quota.
int available_cpus();

// On Linux only: the tightest quota, rounded up to whole CPUs, of this process's control groups (v2 or v1)
// and their ancestors, or INT_MAX. /proc and /sys are looked for under `root`.
int cpu_quota(const std::string& root);

// The machine's physical memory in bytes, or the tightest limit of those same groups if that is less.
int64_t available_memory(const std::string& root = {});

bool path_exists(const std::string& path);

// Equal for two paths to one file. A file that does not exist yet is known by its folder and its name.
std::string file_identity(const std::string& path);

// Unless it is there. A failure shows when a file is written into it.
void make_folder(const std::string& path);

// An Error if write_file() could not write there.
void require_writable(const std::string& path);

// Whether a shell pattern matches all of `name`.
bool matches_pattern(const std::string& pattern, const std::string& name);

// As string_view::find, which is several times slower where the first character is common.
size_t find_text(std::string_view text, std::string_view part);

// Has every later fork call these: the first before it, and then one of the others on each side.
void watch_forks(void (*before)(), void (*in_parent)(), void (*in_child)());

// The value of an environment variable, or an empty string.
std::string environment_variable(const char* name);

inline constexpr size_t kHugePageBytes = size_t{1} << 21;

// Asks for huge pages, which take fewer faults and fewer TLB entries. `memory` is whole, aligned ones.
void prefer_huge_pages(std::span<std::byte> memory);

// Zeros that take no memory until they are written, and then one small page at a time. Null if it fails.
std::byte* map_zeros(size_t bytes);
void unmap_zeros(std::span<std::byte> mapped);

// Makes them all zeros again, and gives their pages back.
void clear_pages(std::span<std::byte> mapped);

// Spares a reader one fault for each page that was never written. It makes none of them resident.
void prepare_to_read(std::span<std::byte> mapped);

inline constexpr size_t kMaxPipedBytes = size_t{1} << (sizeof(size_t) > 4 ? 31 : 29);
[[noreturn]] void fail_on_long_pipe();

// A whole file, mapped read-only. What cannot be mapped, such as a pipe, is read into memory.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  Bytes bytes() const { return bytes_; }

  // Gives back the resident pages of `part`, if it lies in this file. They stay readable.
  void release(Bytes part) const;

 private:
  bool maps(Bytes part) const;

  Bytes bytes_;
  bool mapped_ = false;
  std::string piped_;
};

// Writes the parts, one after another, as the file `path`: whole, or not at all. A symbolic link is
// followed; a device, a pipe or an open descriptor such as /dev/stdout is written to directly.
void write_file(const std::string& path, std::span<const Bytes> parts);

}  // namespace taper
