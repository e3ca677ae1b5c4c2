#include "core/memory.h"

#include <new>
#include <utility>

#include "core/fail.h"

namespace taper {
namespace {

// Beyond any address space. Allocators treat such a request as a bug, not as a shortage.
constexpr int64_t kMaxBytes = int64_t{1} << 40;

}  // namespace

Memory::Memory(Memory&& other) noexcept { *this = std::move(other); }

Memory& Memory::operator=(Memory&& other) noexcept {
  std::swap(block_, other.block_);
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  return *this;
}

Memory::~Memory() { delete[] block_; }

std::byte* Memory::grow(int64_t bytes) {
  *this = Memory();
  // Aligned by hand: the aligned allocator is several times slower, which shows on the smallest models.
  if (bytes < kMaxBytes) block_ = new (std::nothrow) std::byte[bytes + kAlignment - 1];
  if (block_ == nullptr) fail("out of memory: cannot allocate {} bytes", bytes);
  data_ = block_ + (-reinterpret_cast<uintptr_t>(block_) & (kAlignment - 1));
  size_ = bytes;
  return data_;
}

}  // namespace taper
