// JSON as a tree in a Region. Asking a value for what it is not is an Error that names its field.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/region.h"

namespace taper {

inline constexpr int64_t kMaxJsonBytes = int64_t{1} << 30;
inline constexpr int64_t kMaxJsonValues = int64_t{1} << 24;
inline constexpr int64_t kMaxJsonDepth = 256;

struct Json {
  enum class Kind : uint8_t { kNull, kBool, kNumber, kString, kArray, kObject };

  bool is_null() const { return kind == Kind::kNull; }
  bool is_string() const { return kind == Kind::kString; }
  bool is_array() const { return kind == Kind::kArray; }

  // A member that must be there, and one that is null where it is not. Both search linearly.
  const Json& at(const char* name) const;
  const Json& find(const char* name) const;

  // The one member of an object, which is how PyTorch writes a union.
  const Json& choice() const;

  // The members of an object or the items of an array. Null has none.
  std::span<const Json> items() const;

  std::string_view string() const;
  int64_t integer() const;  // a bool counts as 0 or 1
  double real() const;      // also of the strings "Infinity", "-Infinity" and "NaN"

  [[noreturn]] void fail_expecting(const char* wanted) const;

  Kind kind = Kind::kNull;
  uint32_t count = 0;
  const Json* children = nullptr;
  std::string_view key;   // in its object
  std::string_view text;  // of a string, or a number's digits
};

// The tree lives in `region` and does not refer to `source`.
const Json& parse_json(std::string_view source, Region& region);

// The same, but the tree's strings stay in `source`, which is changed. A zero must follow it.
const Json& parse_json_in_place(std::span<char> source, Region& region);

}  // namespace taper
