#include "core/memory.h"

#include <new>
#include <utility>

#include "core/fail.h"
#include "core/platform.h"

#ifdef TAPER_ASAN
#include <sanitizer/asan_interface.h>
#endif

namespace taper {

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
  if (bytes < kMaxBlockBytes) block_ = new (std::nothrow) std::byte[bytes + alignment - 1];
  if (block_ == nullptr) throw OutOfMemory(text("out of memory: cannot allocate {} bytes", bytes));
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

bool are_plain_bools(std::span<const std::byte> bools) {
  // This runs on each mask of each call, and the file is compiled for size: so no helper is called.
  using Words [[gnu::vector_size(16)]] = uint64_t;
  struct [[gnu::packed, gnu::may_alias]] Unaligned {
    Words words;
  };
  const std::byte* next = bools.data();
  const std::byte* const end = next + bools.size();
  Words words = {};
  for (; end - next >= 16; next += 16) words |= reinterpret_cast<const Unaligned*>(next)->words;
  uint64_t seen = words[0] | words[1];
  for (; next != end; ++next) seen |= static_cast<uint64_t>(*next);
  return (seen & 0xFEFEFEFEFEFEFEFE) == 0;
}

void make_plain_bools(std::span<std::byte> bools) {
  for (std::byte& value : bools) value = value != std::byte{0} ? std::byte{1} : std::byte{0};
}

}  // namespace taper
