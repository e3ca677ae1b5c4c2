#include "core/region.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "core/memory.h"

namespace taper {

Region::~Region() {
  while (last_ != nullptr) ::operator delete(std::exchange(last_, last_->previous));
}

std::string_view Region::copy(std::string_view text) {
  return {copy(std::span<const char>(text)).data(), text.size()};
}

void* Region::allocate(size_t count, size_t size) {
  constexpr size_t kBlockBytes = size_t{32} << 10;
  const size_t bytes =
      round_up(checked_mul(static_cast<int64_t>(count), static_cast<int64_t>(size)), alignof(void*));
  if (bytes >= left_) {
    const size_t capacity = std::max(bytes, kBlockBytes);
    charge_.add(static_cast<int64_t>(capacity));
    last_ = new (::operator new(sizeof(Block) + capacity)) Block{last_};
    next_ = reinterpret_cast<std::byte*>(last_ + 1);
    left_ = capacity;
  }
  left_ -= bytes;
  return std::exchange(next_, next_ + bytes);
}

}  // namespace taper
