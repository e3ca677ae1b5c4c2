#include "core/memory.h"

#include <new>
#include <utility>

#include "core/platform.h"

#ifdef TAPER_ASAN
#include <sanitizer/asan_interface.h>
#endif

namespace taper {
namespace {

// Beyond any address space. Allocators treat such a request as a bug, not as a shortage.
constexpr int64_t kMaxBytes = int64_t{1} << 40;

}  // namespace

Memory::Memory(Memory&& other) noexcept { *this = std::move(other); }

Memory& Memory::operator=(Memory&& other) noexcept {
  charge_.swap(other.charge_);
  std::swap(block_, other.block_);
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  return *this;
}

Memory::~Memory() { delete[] block_; }

std::byte* Memory::grow(int64_t bytes) {
  *this = Memory();
  Charge charge;
  charge.add(bytes);
  const size_t in_huge_pages = static_cast<size_t>(bytes) & -kHugePageBytes;
  const size_t alignment = in_huge_pages > 0 ? kHugePageBytes : kAlignment;
  // Aligned by hand: the aligned allocator is several times slower, which shows on the smallest models.
  if (bytes < kMaxBytes) block_ = new (std::nothrow) std::byte[bytes + alignment - 1];
  if (block_ == nullptr) fail_to_allocate(bytes);
  charge_.swap(charge);
  data_ = block_ + (-reinterpret_cast<uintptr_t>(block_) & (alignment - 1));
  if (in_huge_pages > 0) prefer_huge_pages({data_, in_huge_pages});
#ifdef TAPER_ASAN
  // Or the room for aligning would hide small overruns.
  __asan_poison_memory_region(block_, bytes + alignment - 1);
  __asan_unpoison_memory_region(data_, bytes);
#endif
  size_ = bytes;
  return data_;
}

}  // namespace taper
