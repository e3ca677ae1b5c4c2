// Builds messages from a pattern with {} holes. Arguments are type-erased, to keep call sites small.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "taper/dtype.h"

namespace taper {

// A type prints once it has an append_text overload, here or beside its own definition.
void append_text(std::string& out, std::string_view text);
void append_text(std::string& out, double number);
void append_text(std::string& out, DType dtype);
void append_text(std::string& out, std::span<const int64_t> sizes);

// One argument of a pattern. It borrows its value.
class Piece {
 public:
  template <std::integral T>
  Piece(T number) : number_(static_cast<int64_t>(number)), append_(append_number) {}
  Piece(const char* text) : object_(text), append_(append_c_string) {}
  template <class T>
  requires(!std::integral<T> && !std::convertible_to<const T&, const char*>) Piece(const T& object)
      : object_(&object), append_([](std::string& out, const Piece& piece) {
          append_text(out, *static_cast<const T*>(piece.object_));
        }) {}

  void append_to(std::string& out) const { append_(out, *this); }

 private:
  static void append_number(std::string& out, const Piece& piece);
  static void append_c_string(std::string& out, const Piece& piece);

  union {
    int64_t number_;
    const void* object_;
  };
  void (*append_)(std::string&, const Piece&);
};

void append_pieces(std::string& out, const char* pattern, std::initializer_list<Piece> pieces);
std::string join_pieces(const char* pattern, std::initializer_list<Piece> pieces);

// append(out, "{} of {}", 3, name)
template <class... Args>
[[gnu::always_inline]] inline void append(std::string& out, const char* pattern, const Args&... args) {
  append_pieces(out, pattern, {Piece(args)...});
}

// text("{} of {}", 3, name)
template <class... Args>
[[gnu::always_inline]] inline std::string text(const char* pattern, const Args&... args) {
  return join_pieces(pattern, {Piece(args)...});
}

// Appends "a, b, c".
template <class Items>
void append_list(std::string& out, const Items& items) {
  const char* pattern = "{}";
  for (const auto& item : items) {
    append(out, pattern, item);
    pattern = ", {}";
  }
}

}  // namespace taper
