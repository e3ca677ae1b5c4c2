// The runtime's one hash table, from bytes to a number. Each further instantiation would cost kilobytes.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <unordered_map>

#include "core/region.h"

namespace taper {

class Index {
 public:
  static constexpr int64_t kAbsent = -1;

  Index();
  ~Index();

  int64_t find(std::string_view key) const;

  // Stores `value` under a copy of `key`, unless the key is there. Returns what is stored under it.
  int64_t insert(std::string_view key, int64_t value);

  int64_t size() const { return static_cast<int64_t>(table_.size()); }

 private:
  Region keys_;
  std::unordered_map<std::string_view, int64_t> table_;
};

// The bytes of some words, as a key.
inline std::string_view as_key(std::span<const int64_t> words) {
  return {reinterpret_cast<const char*>(words.data()), words.size_bytes()};
}

}  // namespace taper
