// A list with one item for each dimension of a tensor, held inline so that it needs no heap and no clean-up.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>

namespace taper {

inline constexpr int64_t kMaxRank = 16;

[[noreturn]] void fail_rank_limit();

template <class T>
class Dims {
 public:
  Dims() {}  // NOLINT(modernize-use-equals-default): `= default` would zero the unused items
  Dims(std::initializer_list<T> items) { append({items.begin(), items.size()}); }
  Dims(std::span<const T> items) { append(items); }

  static Dims filled(int64_t count, T item) {
    Dims dims;
    while (dims.size() < count) dims.push_back(item);
    return dims;
  }

  int64_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return items_.data(); }
  const T* data() const { return items_.data(); }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  T& operator[](int64_t at) { return items_[at]; }
  const T& operator[](int64_t at) const { return items_[at]; }
  T& back() { return items_[size_ - 1]; }
  const T& back() const { return items_[size_ - 1]; }

  // The items in [first, last), and from `first` on.
  std::span<const T> slice(int64_t first, int64_t last) const { return {begin() + first, begin() + last}; }
  std::span<const T> slice(int64_t first) const { return slice(first, size_); }

  void push_back(T item) {
    if (size_ == kMaxRank) fail_rank_limit();
    items_[size_++] = item;
  }
  void append(std::span<const T> items) {
    for (const T& item : items) push_back(item);
  }
  void insert(int64_t at, T item) {
    push_back(item);
    std::copy_backward(begin() + at, end() - 1, end());
    items_[at] = item;
  }
  void erase(int64_t at) {
    std::copy(begin() + at + 1, end(), begin() + at);
    --size_;
  }

  // A copy with one item changed.
  Dims with(int64_t at, T item) const {
    Dims copy = *this;
    copy[at] = item;
    return copy;
  }

 private:
  int64_t size_ = 0;
  std::array<T, kMaxRank> items_;
};

using Ints = Dims<int64_t>;

}  // namespace taper
