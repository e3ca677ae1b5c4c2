// The runtime's one hash table, from bytes to a number. Each further instantiation would cost kilobytes.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/region.h"

namespace taper {

class Index {
 public:
  static constexpr int64_t kAbsent = -1;

  int64_t find(std::string_view key) const;

  // Stores `value` under a copy of `key`, unless the key is there. Returns what is stored under it.
  int64_t insert(std::string_view key, int64_t value);

  int64_t size() const { return size_; }

 private:
  struct Entry {
    std::string_view key;
    int64_t value;
  };
  struct Slot {
    size_t hash;
    const Entry* entry;
  };

  // The key's own, or the free one that it would take.
  Slot& slot_of(std::string_view key, size_t hash) const;

  Region region_;
  std::span<Slot> slots_;  // a power of two, and at most half full
  int64_t size_ = 0;
};

// The bytes of some words, as a key.
inline std::string_view as_key(std::span<const int64_t> words) {
  return {reinterpret_cast<const char*>(words.data()), words.size_bytes()};
}

}  // namespace taper
