// Reads operator schemas in PyTorch's notation, at compile time and at run time alike:
//   aten::add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace taper {

// A string literal as a template argument. It gets a section of its own, which the linker can drop.
template <size_t N>
struct Literal {
  consteval Literal(const char (&text)[N]) { std::copy_n(text, N, chars); }

  char chars[N]{};
};

// An argument or a result.
struct Param {
  // The first kind from kLayout on says where a tensor lives, not what it holds; definitions do not see
  // those.
  enum class Kind : uint8_t {
    kTensor,
    kScalar,
    kInt,
    kFloat,
    kBool,
    kString,
    kDType,
    kAny,
    kLayout,
    kDevice,
    kMemoryFormat,
    kPlacementFlag,
    kUnknown,
  };

  Kind kind = Kind::kUnknown;
  bool list = false;
  bool optional = false;
  bool optional_items = false;  // Tensor?[]
  bool aliased = false;         // Tensor(a) and Tensor(a!)
  bool written = false;         // Tensor(a!)
  int length = 0;               // int[2]: a single number stands for this many
  std::string_view name;
  std::string_view fallback;  // the default value, as written

  constexpr bool is_placement() const { return kind >= Kind::kLayout; }
};

inline constexpr int kMaxParams = 24;

struct Params {
  std::array<Param, kMaxParams> items;
  int count = 0;

  constexpr const Param* begin() const { return items.data(); }
  constexpr const Param* end() const { return items.data() + count; }
};

struct Schema {
  Params args;
  Params results;
  bool well_formed = false;
};

// "aten::add.Tensor"
constexpr std::string_view schema_name(const char* schema) {
  size_t length = 0;
  while (schema[length] != '(' && schema[length] != '\0') ++length;
  return {schema, length};
}

namespace schema_detail {

constexpr bool is_word_letter(char letter) {
  return letter == '_' || (letter >= '0' && letter <= '9') || ((letter | 32) >= 'a' && (letter | 32) <= 'z');
}

constexpr std::string_view take_word(const char*& at) {
  while (*at == ' ') ++at;
  const char* const start = at;
  while (is_word_letter(*at)) ++at;
  return {start, static_cast<size_t>(at - start)};
}

constexpr Param::Kind kind_named(std::string_view type) {
  // In the order of Param::Kind; a comma joins two spellings of one kind.
  constexpr const char* kNames =
      "Tensor Scalar int,SymInt float,SymFloat bool,SymBool str ScalarType Any Layout Device MemoryFormat "
      "Generator";
  int kind = 0;
  for (const char* at = kNames; take_word(at) != type; ++at) {
    if (*at == '\0') return Param::Kind::kUnknown;
    if (*at == ' ') ++kind;
  }
  return static_cast<Param::Kind>(kind);
}

// Moves to the next `wanted`, and tells whether there is one.
constexpr bool skip_to(const char*& at, char wanted) {
  while (*at != wanted && *at != '\0') ++at;
  return *at == wanted;
}

// A malformed one is of the kind kUnknown.
constexpr Param take_param(const char*& at) {
  Param param;
  param.kind = kind_named(take_word(at));
  if (*at == '(') {
    param.aliased = true;
    const char* const start = at;
    if (!skip_to(at, ')')) return {};
    param.written = std::find(start, at, '!') != at;
    ++at;
  }
  for (; *at == '?' || *at == '['; ++at) {
    if (*at == '[') {
      param.list = true;
      param.optional_items = param.optional;
      while (*++at >= '0' && *at <= '9' && param.length < 100) param.length = param.length * 10 + (*at - '0');
      if (*at != ']') return {};
    }
    param.optional = *at == '?';
  }
  param.name = take_word(at);
  if (param.name == "pin_memory" || param.name == "non_blocking") param.kind = Param::Kind::kPlacementFlag;
  if (*at == '=') {
    const char* const start = ++at;
    for (; *at != ',' && *at != ')'; ++at) {
      if (*at == '\0' || (*at == '[' && !skip_to(at, ']'))) return {};
    }
    param.fallback = {start, static_cast<size_t>(at - start)};
  }
  return param;
}

// Reads "(a, b)", or one bare result, and tells whether it could.
constexpr bool take_params(const char*& at, Params& params) {
  if (*at == '(') ++at;
  while (*at != ')' && *at != '\0') {
    if (*at == ',' || *at == ' ' || *at == '*') {
      ++at;
      continue;
    }
    const Param param = take_param(at);
    if (param.kind == Param::Kind::kUnknown || params.count == kMaxParams) return false;
    params.items[params.count++] = param;
  }
  return true;
}

}  // namespace schema_detail

constexpr Schema parse_schema(const char* text) {
  Schema schema;
  const char* at = text + schema_name(text).size();
  if (!schema_detail::take_params(at, schema.args)) return schema;
  for (const char* arrow = ") -> "; *arrow != '\0'; ++arrow) {
    if (*at++ != *arrow) return schema;
  }
  schema.well_formed = schema_detail::take_params(at, schema.results);
  return schema;
}

}  // namespace taper
