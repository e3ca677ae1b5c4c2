// What linux.cpp has, for the POSIX systems without control groups or advice on pages.
#include "core/platform.h"

#if !defined(__linux__) && !defined(_WIN32)

#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace taper {

int available_cpus() { return static_cast<int>(std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L)); }

int64_t available_memory(const std::string& /*root*/) {
  return int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
}

void prefer_huge_pages(std::span<std::byte> /*memory*/) {}

void clear_pages(std::span<std::byte> mapped) { std::memset(mapped.data(), 0, mapped.size()); }

void prepare_to_read(std::span<std::byte> /*mapped*/) {}

}  // namespace taper

#endif
