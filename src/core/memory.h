// Heap memory aligned to a cache line.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/budget.h"

namespace taper {

inline constexpr int64_t kAlignment = 64;

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

// An uninitialised block that only grows.
class Memory {
 public:
  Memory() = default;
  Memory(Memory&& other) noexcept;
  Memory& operator=(Memory&& other) noexcept;
  ~Memory();

  // Returns at least `bytes` bytes. Growing discards the contents.
  std::byte* reserve(int64_t bytes) { return bytes <= size_ ? data_ : grow(bytes); }
  std::byte* data() const { return data_; }
  int64_t size() const { return size_ < 0 ? 0 : size_; }

 private:
  std::byte* grow(int64_t bytes);

  Charge charge_;
  std::byte* block_ = nullptr;
  std::byte* data_ = nullptr;
  int64_t size_ = -1;  // so that even an empty block has an address
};

// Pillow's masks, for one, have 255 for true, but kernels count on 1.
bool are_plain_bools(std::span<const std::byte> bools);
void make_plain_bools(std::span<std::byte> bools);

}  // namespace taper
