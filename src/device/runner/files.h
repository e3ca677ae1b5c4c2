// The runner's messages and files, with only the C library. A failure ends the process.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace taper::device {

[[noreturn, gnu::format(printf, 1, 2)]] void quit(const char* format, ...);

// Zeros, aligned to a page.
void* allocate(size_t bytes);

template <class T>
T* allocate_array(size_t count) {
  return static_cast<T*>(allocate(count * sizeof(T)));
}

// Read-only. What cannot be mapped, such as a pipe, is read into memory.
std::span<const char> map_whole_file(const char* path, bool reads_all = true);

// Whole, or not at all.
void write_whole_file(const char* path, std::span<const std::span<const char>> parts);

}  // namespace taper::device
