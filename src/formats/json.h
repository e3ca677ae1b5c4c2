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

// It is kept small, since a large model's graph has hundreds of thousands, and fresh memory is slow.
class Json {
 public:
  enum class Kind : uint8_t { kNull, kBool, kNumber, kString, kArray, kObject };

  constexpr Json() = default;
  constexpr Json(Kind kind, std::string_view key, std::string_view text)
      : key_(key.data()), contents_(text.data()), key_size_(key.size()), size_(text.size()), kind_(kind) {}

  // For an array or an object.
  void adopt(std::span<const Json> children) {
    contents_ = children.data();
    size_ = children.size();
  }

  Kind kind() const { return kind_; }
  std::string_view key() const { return {key_, static_cast<size_t>(key_size_)}; }  // in its object

  // Each is empty for a value that has none.
  std::string_view text() const;  // of a string, or a number's digits
  std::span<const Json> children() const;

  bool is_null() const { return kind_ == Kind::kNull; }
  bool is_string() const { return kind_ == Kind::kString; }
  bool is_array() const { return kind_ == Kind::kArray; }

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

 private:
  static constexpr int kSizeBits = 30;
  static_assert(kMaxJsonBytes <= int64_t{1} << kSizeBits);

  const char* key_ = nullptr;
  const void* contents_ = nullptr;
  uint64_t key_size_ : kSizeBits = 0;
  uint64_t size_ : kSizeBits = 0;
  Kind kind_ : 4 = Kind::kNull;
};

// The tree lives in `region` and does not refer to `source`.
const Json& parse_json(std::string_view source, Region& region);

// The same, but the tree's strings stay in `source`, which is changed. A zero must follow it.
const Json& parse_json_in_place(std::span<char> source, Region& region);

}  // namespace taper
