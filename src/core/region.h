// Allocates many small objects and frees them all at once. What lives here needs no destructor, which spares
// the code that builds graphs its clean-up paths.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>

#include "core/budget.h"

namespace taper {

class Region {
 public:
  Region() = default;
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region();

  template <class T>
  std::span<T> array(uint64_t count) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= alignof(int64_t));
    T* items = static_cast<T*>(allocate(count, sizeof(T)));  // NOLINT(bugprone-sizeof-expression)
    std::uninitialized_value_construct_n(items, count);
    return {items, static_cast<size_t>(count)};
  }

  template <class T>
  T& make() {
    return array<T>(1)[0];
  }

  template <class T>
  std::span<T> copy(std::span<const T> items) {
    const std::span<T> copied = array<T>(items.size());
    std::copy(items.begin(), items.end(), copied.begin());
    return copied;
  }

  std::string_view copy(std::string_view text);

 private:
  struct alignas(int64_t) Block {
    Block* previous;
  };
  void* allocate(uint64_t count, size_t size);

  Charge charge_;
  Block* last_ = nullptr;
  std::byte* next_ = nullptr;
  size_t left_ = 0;
};

}  // namespace taper
