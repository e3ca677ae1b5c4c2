// A block in which whole pages of zeros take no memory, such as a cache whose slots fill one by one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/memory.h"

namespace taper {

bool are_zeros(std::span<const std::byte> bytes);

class SparseMemory {
 public:
  // Uninitialised, and aligned as Memory is. The budget is charged for all of it.
  explicit SparseMemory(int64_t size);
  SparseMemory(const SparseMemory&) = delete;
  SparseMemory& operator=(const SparseMemory&) = delete;
  ~SparseMemory();

  std::span<std::byte> bytes() const { return bytes_; }

  // A small block is plain Memory, since the system's calls would cost more than they save.
  bool is_sparse() const { return bytes_.size() >= kLeastSparseBytes; }

  // Only if is_sparse().
  void clear();

  // Copies as many bytes as it has.
  void assign(const void* source);

  // The bytes, for one who reads them all.
  std::span<const std::byte> read_all() const;

 private:
  static constexpr size_t kLeastSparseBytes = size_t{64} << 10;

  Memory small_;
  Charge charge_;
  std::span<std::byte> bytes_;
};

}  // namespace taper
