#include "core/sparse_memory.h"

#include <algorithm>
#include <cstring>

#include "core/fail.h"
#include "core/platform.h"

namespace taper {

bool are_zeros(std::span<const std::byte> bytes) {
  return bytes.empty() ||
         (bytes[0] == std::byte{0} && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

SparseMemory::SparseMemory(int64_t size) {
  const bool is_small = size < int64_t{kLeastSparseBytes};
  if (!is_small) charge_.add(size);
  std::byte* const data = is_small ? small_.reserve(size) : size < kMaxBlockBytes ? map_zeros(size) : nullptr;
  if (data == nullptr) throw OutOfMemory(text("out of memory: cannot allocate {} bytes", size));
  bytes_ = {data, static_cast<size_t>(size)};
}

SparseMemory::~SparseMemory() {
  if (is_sparse()) unmap_zeros(bytes_);
}

void SparseMemory::clear() { clear_pages(bytes_); }

void SparseMemory::assign(const void* source) {
  constexpr size_t kLeastPageBytes = 4096;
  if (is_sparse()) clear();
  for (size_t at = 0; at < bytes_.size(); at += kLeastPageBytes) {
    const Bytes page(static_cast<const std::byte*>(source) + at,
                     std::min(kLeastPageBytes, bytes_.size() - at));
    if (!is_sparse() || !are_zeros(page)) std::memcpy(&bytes_[at], page.data(), page.size());
  }
}

std::span<const std::byte> SparseMemory::read_all() const {
  if (is_sparse()) prepare_to_read(bytes_);
  return bytes_;
}

}  // namespace taper
