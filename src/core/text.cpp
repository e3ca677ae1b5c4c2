#include "core/text.h"

#include <array>
#include <charconv>

namespace taper {
namespace {

template <class Number>
void append_digits(std::string& out, Number number) {
  std::array<char, 32> digits{};
  out.append(digits.data(),
             std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr - digits.data());
}

}  // namespace

void append_text(std::string& out, std::string_view text) { out += text; }

void append_text(std::string& out, double number) { append_digits(out, number); }

void append_text(std::string& out, DType dtype) { out += dtype_name(dtype); }

void append_text(std::string& out, std::span<const int64_t> sizes) {
  out += '[';
  append_list(out, sizes);
  out += ']';
}

void Piece::append_number(std::string& out, const Piece& piece) { append_digits(out, piece.number_); }

void Piece::append_c_string(std::string& out, const Piece& piece) {
  out += static_cast<const char*>(piece.object_);
}

void append_pieces(std::string& out, const char* pattern, std::initializer_list<Piece> pieces) {
  std::string_view rest = pattern;
  for (const Piece& piece : pieces) {
    const size_t hole = rest.find("{}");
    if (hole == std::string_view::npos) break;
    out += rest.substr(0, hole);
    piece.append_to(out);
    rest.remove_prefix(hole + 2);
  }
  out += rest;
}

std::string join_pieces(const char* pattern, std::initializer_list<Piece> pieces) {
  std::string out;
  append_pieces(out, pattern, pieces);
  return out;
}

}  // namespace taper
