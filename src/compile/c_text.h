// Text from a model, made safe for C source.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace taper::compile {

// Gives names that are valid in C and C++, and that differ from each other.
class Identifiers {
 public:
  std::string take(std::string_view wanted);

 private:
  std::set<std::string> taken_;
};

bool is_identifier(std::string_view name);

std::string upper_case(std::string_view name);

// It cannot end a comment, or continue a line.
std::string comment_text(std::string_view text);

std::string string_literal(std::string_view text);

}  // namespace taper::compile
