// Questions about the nodes of an exported graph.
#pragma once

#include <vector>

#include "formats/program.h"
#include "formats/strings.h"

namespace taper::edit {

// Whether the node is an overload of one of these ATen operators, each of which ends in a space.
inline bool is_one_of(const ExportedNode& node, const char* operators) {
  std::string_view name = node.target;
  return strip_prefix(name, "aten::") && find_word(operators, take_until(name, ".")) >= 0;
}

// By the schema's name. Null if the node leaves it out.
inline const ExportedArg* argument(const ExportedNode& node, std::string_view name) {
  for (const ExportedArg& arg : node.inputs) {
    if (arg.name == name) return &arg;
  }
  return nullptr;
}

inline int64_t integer_argument(const ExportedNode& node, std::string_view name, int64_t otherwise) {
  const ExportedArg* arg = argument(node, name);
  return arg != nullptr ? arg->integer : otherwise;
}

inline bool is_value(const ExportedArg* arg) {
  return arg != nullptr && arg->kind == ExportedArg::Kind::kValue;
}

// Those that name a value, in lists too.
inline std::vector<const ExportedArg*> values_among(std::span<const ExportedArg> args) {
  std::vector<const ExportedArg*> found;
  for (const ExportedArg& arg : args) {
    if (is_value(&arg)) found.push_back(&arg);
    for (const ExportedArg& item : arg.items) {
      if (is_value(&item)) found.push_back(&item);
    }
  }
  return found;
}

}  // namespace taper::edit
