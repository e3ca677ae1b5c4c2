// Cuts one object file out of the kit's libraries, with only the code that a compiled model needs.
#pragma once

#include <string>
#include <vector>

#include "tailor/code_graph.h"

namespace taper::compile {

struct ObjectLayout {
  std::vector<std::string> exported;  // the only symbols that can be seen outside

  // Sections below this one go into groups that are named after them and the salt, so that a program keeps
  // one copy, however many compiled models have them.
  size_t shared_end = 0;
  std::string salt;

  bool has_fixed_address = false;  // so tables of pointers are plain constants
};

// It has no tables for unwinding, since nothing throws.
std::string object_of(const tailor::CodeGraph& code, const std::vector<size_t>& sections,
                      const ObjectLayout& layout);

}  // namespace taper::compile
