#include "compile/c_text.h"

#include <algorithm>

#include "core/text.h"

namespace taper::compile {
namespace {

// The keywords of both languages, and the macros that compilers and standard headers are apt to define.
constexpr std::string_view kReserved =
    " alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char char8_t char16_t "
    "char32_t class co_await co_return co_yield compl complex concept const const_cast consteval constexpr "
    "constinit continue decltype default delete do double dynamic_cast else enum errno explicit export "
    "extern "
    "false far float for friend goto i386 if imaginary inline int interface linux long mutable namespace "
    "near new "
    "noexcept noreturn not not_eq nullptr operator or or_eq private protected public register "
    "reinterpret_cast "
    "requires restrict return short signed sizeof static static_assert static_cast stderr stdin stdout "
    "struct "
    "switch template this thread_local throw true try typedef typeid typename typeof union unix unsigned "
    "using "
    "virtual void volatile while xor xor_eq ";

bool is_word_char(char c) { return c == '_' || (c > 0 && std::isalnum(c) != 0); }

}  // namespace

std::string Identifiers::take(std::string_view wanted) {
  std::string name(wanted);
  std::ranges::replace_if(name, std::not_fn(is_word_char), '_');
  if (name.empty() || std::isalpha(name[0]) == 0) name.insert(0, "n");
  // A name without small letters may be a macro, as I and NULL are.
  if (kReserved.find(text(" {} ", name)) != std::string::npos || name.ends_with("_t") ||
      name == upper_case(name))
    name += '_';
  while (!taken_.insert(name).second) name += '_';
  return name;
}

bool is_identifier(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, is_word_char) && std::isalpha(name[0]) != 0;
}

std::string upper_case(std::string_view name) {
  std::string upper(name);
  for (char& c : upper) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return upper;
}

std::string comment_text(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    const char last = safe.empty() ? ' ' : safe.back();
    if ((c == '/' && last == '*') || (c == '*' && last == '/') || (c == '?' && last == '?')) safe += ' ';
    safe += c < ' ' || c > '~' || c == '\\' ? '_' : c;
  }
  return safe;
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const auto code = static_cast<uint8_t>(c);
    is_word_char(c) ? literal.push_back(c) : append(literal, "\\{}{}{}", code >> 6, code >> 3 & 7, code & 7);
  }
  return literal + '"';
}

}  // namespace taper::compile
