// Windows. Paths are UTF-8, as everywhere.
#include "core/platform.h"

#ifdef _WIN32

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <algorithm>
#include <system_error>

#include "core/fail.h"

namespace taper {
namespace {

constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

std::wstring to_utf16(const std::string& path) {
  std::wstring wide(path.size(), 0);
  const auto size = static_cast<int>(path.size());
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, path.data(), size, wide.data(), size));
  return wide;
}

struct File {
  File(const std::wstring& path, DWORD access, DWORD creation = OPEN_EXISTING, DWORD sharing = kShareAll)
      : handle(CreateFileW(path.c_str(), access, sharing, nullptr, creation, FILE_FLAG_BACKUP_SEMANTICS,
                           nullptr)) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (is_open()) CloseHandle(handle);
  }

  bool is_open() const { return handle != INVALID_HANDLE_VALUE; }
  bool is_on_disk() const { return GetFileType(handle) == FILE_TYPE_DISK; }

  // Returns the error, or 0.
  DWORD write(std::span<const Bytes> parts) const {
    for (Bytes part : parts) {
      for (DWORD count = 0; !part.empty(); part = part.subspan(count)) {
        if (WriteFile(handle, part.data(), std::min<size_t>(part.size(), 1 << 30), &count, nullptr) == 0)
          return GetLastError();
      }
    }
    return 0;
  }

  HANDLE handle;
};

[[noreturn]] void fail_windows(const char* action, const std::string& path, DWORD code = GetLastError()) {
  fail("cannot {} {}: {}", action, path, std::system_category().message(static_cast<int>(code)));
}

// Without links, if the file exists. Otherwise it is only made absolute.
std::wstring real_path(const std::string& path) {
  const std::wstring wide = to_utf16(path);
  std::wstring real(32768, 0);  // the longest that Windows has
  const auto room = static_cast<DWORD>(real.size());
  const File file(wide, 0);
  const DWORD length = file.is_open() ? GetFinalPathNameByHandleW(file.handle, real.data(), room, 0) : 0;
  real.resize(length != 0 ? length : GetFullPathNameW(wide.c_str(), room, real.data(), nullptr));
  return real;
}

// Whether the start of `pattern`, which is no star, matches `letter`. It is taken off.
bool take_match(std::string_view& pattern, char letter) {
  const bool negates = pattern.starts_with("[!") || pattern.starts_with("[^");
  const size_t end = pattern[0] == '[' ? pattern.find(']', negates ? 3 : 2) : std::string_view::npos;
  if (end == std::string_view::npos) {
    const size_t at = pattern[0] == '\\' && pattern.size() > 1 ? 1 : 0;
    const bool matches = pattern[0] == '?' || pattern[at] == letter;
    pattern.remove_prefix(at + 1);
    return matches;
  }
  bool is_listed = false;
  for (size_t at = negates ? 2 : 1; at < end; ++at) {
    const char first = pattern[at];
    if (at + 2 < end && pattern[at + 1] == '-') at += 2;
    is_listed = is_listed || (letter >= first && letter <= pattern[at]);
  }
  pattern.remove_prefix(end + 1);
  return is_listed != negates;
}

}  // namespace

std::string from_utf16(std::wstring_view wide) {
  std::string narrow(3 * wide.size(), 0);
  narrow.resize(WideCharToMultiByte(CP_UTF8, 0, wide.data(), static_cast<int>(wide.size()), narrow.data(),
                                    static_cast<int>(narrow.size()), nullptr, nullptr));
  return narrow;
}

int available_cpus() {
  DWORD_PTR own = 0;
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &own, &all);
  return own != 0 ? __builtin_popcountll(own)
                  : static_cast<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS));
}

int64_t available_memory(const std::string& /*root*/) {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof(status);
  GlobalMemoryStatusEx(&status);
  return static_cast<int64_t>(status.ullTotalPhys);
}

void make_folder(const std::string& path) { CreateDirectoryW(to_utf16(path).c_str(), nullptr); }

bool path_exists(const std::string& path) {
  return GetFileAttributesW(to_utf16(path).c_str()) != INVALID_FILE_ATTRIBUTES;
}

std::string file_identity(const std::string& path) {
  const File file(to_utf16(path), 0);
  BY_HANDLE_FILE_INFORMATION info{};
  if (!file.is_open() || GetFileInformationByHandle(file.handle, &info) == 0)
    return from_utf16(real_path(path));
  return text("{} {} {}", info.dwVolumeSerialNumber, info.nFileIndexHigh, info.nFileIndexLow);
}

void require_writable(const std::string& path) {
  const std::wstring real = real_path(path);
  const DWORD attributes = GetFileAttributesW(real.c_str());
  if (attributes == INVALID_FILE_ATTRIBUTES) {
    if (GetLastError() == ERROR_PATH_NOT_FOUND) fail_windows("write", path);
    return;
  }
  if ((attributes & FILE_ATTRIBUTE_DIRECTORY) != 0) fail("cannot write {}: it is a folder", path);
  if ((attributes & FILE_ATTRIBUTE_READONLY) != 0) fail_windows("write", path, ERROR_ACCESS_DENIED);
}

// Windows has no fnmatch, and its own patterns ignore case.
bool matches_pattern(const std::string& pattern, const std::string& name) {
  std::string_view rest = pattern;
  std::string_view after_star;
  size_t star_end = std::string::npos;  // of what the last star has matched
  for (size_t at = 0; at < name.size() || !rest.empty();) {
    if (rest.starts_with('*')) {
      after_star = rest = rest.substr(1);
      star_end = at;
    } else if (at < name.size() && !rest.empty() && take_match(rest, name[at])) {
      ++at;
    } else if (star_end < name.size()) {
      rest = after_star;
      at = ++star_end;
    } else {
      return false;
    }
  }
  return true;
}

size_t find_text(std::string_view text, std::string_view part) { return text.find(part); }

void watch_forks(void (* /*before*/)(), void (* /*in_parent*/)(), void (* /*in_child*/)()) {}

void prefer_huge_pages(std::span<std::byte> /*memory*/) {}

std::byte* map_zeros(size_t bytes) {
  return static_cast<std::byte*>(VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE));
}

void unmap_zeros(std::span<std::byte> mapped) { VirtualFree(mapped.data(), 0, MEM_RELEASE); }

void clear_pages(std::span<std::byte> mapped) {
  VirtualFree(mapped.data(), mapped.size(), MEM_DECOMMIT);
  if (VirtualAlloc(mapped.data(), mapped.size(), MEM_COMMIT, PAGE_READWRITE) == nullptr)
    throw std::bad_alloc();
}

void prepare_to_read(std::span<std::byte> /*mapped*/) {}

MappedFile::MappedFile(const std::string& path) {
  const File file(to_utf16(path), GENERIC_READ);
  if (!file.is_open()) fail_windows("open", path);
  if (LARGE_INTEGER size{};
      file.is_on_disk() && GetFileSizeEx(file.handle, &size) != 0 && size.QuadPart > 0) {
    HANDLE mapping = CreateFileMappingW(file.handle, nullptr, PAGE_READONLY, 0, 0, nullptr);
    if (mapping == nullptr) fail_windows("map", path);
    const void* const data = MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, 0);
    const DWORD cause = GetLastError();
    CloseHandle(mapping);
    if (data == nullptr) fail_windows("map", path, cause);
    mapped_ = true;
    bytes_ = {static_cast<const std::byte*>(data), static_cast<size_t>(size.QuadPart)};
    return;
  }
  std::array<char, 16384> block;
  for (DWORD count = 1; count > 0; piped_.append(block.data(), count)) {
    if (piped_.size() > kMaxPipedBytes) fail_on_long_pipe();
    if (ReadFile(file.handle, block.data(), block.size(), &count, nullptr) == 0 &&
        GetLastError() != ERROR_BROKEN_PIPE)
      fail_windows("read", path);
  }
  bytes_ = bytes_of(piped_);
}

MappedFile::~MappedFile() {
  if (mapped_) UnmapViewOfFile(bytes_.data());
}

// Unlocking pages that are not locked takes them out of the working set.
void MappedFile::release(Bytes part) const {
  if (maps(part)) VirtualUnlock(const_cast<std::byte*>(part.data()), part.size());
}

void write_file(const std::string& path, std::span<const Bytes> parts) {
  if (const File device(to_utf16(path), GENERIC_WRITE); device.is_open() && !device.is_on_disk()) {
    if (const DWORD cause = device.write(parts)) fail_windows("write", path, cause);
    return;
  }
  require_writable(path);
  const std::wstring target = real_path(path);
  const std::wstring folder = target.substr(0, target.rfind(L'\\') + 1);
  std::wstring temporary;
  DWORD cause = ERROR_FILE_EXISTS;
  for (int attempt = 0; cause == ERROR_FILE_EXISTS; ++attempt) {
    temporary = folder + to_utf16(text(".taper-{}-{}", GetCurrentProcessId(), attempt));
    const File file(temporary, GENERIC_WRITE, CREATE_NEW, 0);
    cause = file.is_open() ? file.write(parts) : GetLastError();
  }
  if (cause == 0 && MoveFileExW(temporary.c_str(), target.c_str(), MOVEFILE_REPLACE_EXISTING) != 0) return;
  if (cause == 0) cause = GetLastError();
  DeleteFileW(temporary.c_str());
  fail_windows("write", path, cause);
}

}  // namespace taper

#endif
