#include "formats/json.h"

// A namespace of its own, as the host may use RapidJSON with other settings. Its assertions would abort.
#define RAPIDJSON_NAMESPACE taper_rapidjson
#define RAPIDJSON_ASSERT(condition) static_cast<void>(sizeof(condition))
#ifndef __OPTIMIZE_SIZE__
// Not RAPIDJSON_SSE2 as well: its scan of strings lets control characters pass, and reads beyond the text.
#define RAPIDJSON_FORCEINLINE __attribute__((always_inline))
#endif
#include <rapidjson/reader.h>

#include <array>
#include <cstring>
#include <vector>

#include "core/fail.h"
#include "formats/strings.h"

#ifdef __OPTIMIZE_SIZE__
// RapidJSON's own copies the stream in and out for each token, which only pays in code compiled for speed.
template <>
inline void taper_rapidjson::SkipWhitespace(InsituStringStream& is) {
  while (*is.src_ == ' ' || *is.src_ == '\n' || *is.src_ == '\r' || *is.src_ == '\t') ++is.src_;
}
#endif

namespace taper {
namespace {

namespace rapidjson = taper_rapidjson;

constexpr Json kNullJson;

// For the parser's stack. RapidJSON's own allocator would go on with the null of a failed malloc.
// NOLINTBEGIN(readability-identifier-naming): RapidJSON names these
struct StackAllocator {
  static void* Realloc(void* old, size_t old_size, size_t size) {
    void* const grown = ::operator new(size);
    if (old != nullptr) std::memcpy(grown, old, old_size);
    Free(old);
    return grown;
  }
  static void Free(void* block) { ::operator delete(block); }
};
// NOLINTEND(readability-identifier-naming)

// NOLINTBEGIN(readability-identifier-naming): RapidJSON names the handler's functions
class TreeBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, TreeBuilder> {
 public:
  explicit TreeBuilder(Region& region) : region_(region) {}

  bool Null() { return add(Json::Kind::kNull, {}); }
  bool Bool(bool value) { return add(Json::Kind::kBool, {value ? "1" : "0", 1}); }
  bool RawNumber(const char* digits, unsigned size, bool) { return add(Json::Kind::kNumber, {digits, size}); }
  bool String(const char* chars, unsigned size, bool) { return add(Json::Kind::kString, {chars, size}); }
  bool Key(const char* chars, unsigned size, bool) {
    key_ = {chars, size};
    return true;
  }
  bool StartObject() { return open(Json::Kind::kObject); }
  bool StartArray() { return open(Json::Kind::kArray); }
  bool EndObject(unsigned) { return close(); }
  bool EndArray(unsigned) { return close(); }

  const Json& root() { return region_.make<Json>() = pending_[0]; }

 private:
  bool add(Json::Kind kind, std::string_view chars) {
    if (++values_ > kMaxJsonValues) fail("JSON has more than {} values, which is the limit", kMaxJsonValues);
    pending_.emplace_back(kind, key_, chars);
    key_ = {};
    return true;
  }

  // The limit also bounds the parser's recursion.
  bool open(Json::Kind kind) {
    if (depth_ == kMaxJsonDepth) fail("JSON nests deeper than {} levels, which is the limit", kMaxJsonDepth);
    open_[depth_++] = static_cast<uint32_t>(pending_.size());
    return add(kind, {});
  }

  bool close() {
    const size_t first = open_[--depth_] + 1;
    const std::span<const Json> children = region_.copy(std::span<const Json>(pending_).subspan(first));
    while (pending_.size() > first) pending_.pop_back();
    pending_.back().adopt(children);
    return true;
  }

  Region& region_;
  std::vector<Json> pending_;  // each open container, followed by its children so far
  std::string_view key_;
  int64_t values_ = 0;
  int64_t depth_ = 0;
  std::array<uint32_t, kMaxJsonDepth> open_;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

std::string_view Json::text() const {
  return {static_cast<const char*>(contents_), kind_ < Kind::kArray ? static_cast<size_t>(size_) : 0};
}

std::span<const Json> Json::children() const {
  return {static_cast<const Json*>(contents_), kind_ < Kind::kArray ? 0 : static_cast<size_t>(size_)};
}

void Json::fail_expecting(const char* wanted) const {
  fail(key().empty() ? "{}a JSON value is not {}" : "the field '{}' is not {}", key(), wanted);
}

const Json& Json::find(const char* name) const {
  const std::string_view wanted = name;
  for (const Json& member : items()) {
    if (member.key() == wanted) return member;
  }
  return kNullJson;
}

const Json& Json::at(const char* name) const {
  const Json& member = find(name);
  if (&member == &kNullJson) fail("the field '{}' is missing", name);
  return member;
}

const Json& Json::choice() const {
  if (kind_ != Kind::kObject || size_ != 1) fail_expecting("an object with one member");
  return children()[0];
}

std::span<const Json> Json::items() const {
  if (kind_ < Kind::kArray && !is_null()) fail_expecting("a list or an object");
  return children();
}

std::string_view Json::string() const {
  if (!is_string()) fail_expecting("a string");
  return text();
}

int64_t Json::integer() const {
  int64_t number = 0;
  if (is_string() || !parse_integer(text(), number)) fail_expecting("a 64-bit integer");
  return number;
}

double Json::real() const {
  double number = 0;
  const std::string_view digits = text();
  const char* end = digits.data() + digits.size();
  const auto result = parse_real(digits, number);
  if (result.ec != std::errc() || result.ptr != end) fail_expecting("a number");
  return number;
}

const Json& parse_json(std::string_view source, Region& region) {
  if (std::ssize(source) > kMaxJsonBytes) fail("JSON is over {} bytes, which is the limit", kMaxJsonBytes);
  const std::span<char> chars = region.array<char>(source.size() + 1);
  source.copy(chars.data(), source.size());
  return parse_json_in_place(chars.first(source.size()), region);
}

const Json& parse_json_in_place(std::span<char> source, Region& region) {
  // Numbers stay text until asked for: from_chars is exact, and spares RapidJSON's own conversion and tables.
  constexpr unsigned kFlags =
      rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseNanAndInfFlag;
  rapidjson::InsituStringStream stream(source.data());
  TreeBuilder builder(region);
  rapidjson::GenericReader<rapidjson::UTF8<>, rapidjson::UTF8<>, StackAllocator> reader;
  if (reader.Parse<kFlags>(stream, builder).IsError() || stream.Tell() != source.size()) {
    fail("JSON is malformed near byte {}", stream.Tell());
  }
  return builder.root();
}

}  // namespace taper
