#include "core/region.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "core/memory.h"
#include "core/platform.h"

namespace taper {

Region::~Region() {
  while (last_ != nullptr) ::operator delete(std::exchange(last_, last_->previous));
}

std::string_view Region::copy(std::string_view text) {
  return {copy(std::span<const char>(text)).data(), text.size()};
}

void* Region::allocate(uint64_t count, size_t size) {
  constexpr int64_t kBlockBytes = 32 << 10;
  const int64_t bytes =
      round_up(checked_mul(static_cast<int64_t>(count), static_cast<int64_t>(size)), alignof(int64_t));
  if (static_cast<uint64_t>(bytes) >= left_) {
    const int64_t capacity = std::max(bytes, kBlockBytes);
    charge_.add(capacity);
    if (static_cast<uint64_t>(bytes) > kMaxBlockBytes) throw std::bad_alloc();
    last_ = new (::operator new(sizeof(Block) + capacity)) Block{last_};
    next_ = reinterpret_cast<std::byte*>(last_ + 1);
    left_ = capacity;
  }
  left_ -= bytes;
  return std::exchange(next_, next_ + bytes);
}

}  // namespace taper
