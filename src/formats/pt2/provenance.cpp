#include "formats/pt2/provenance.h"

#include <algorithm>

#include "core/text.h"
#include "formats/strings.h"

namespace taper {
namespace {

// Installed, or in a checkout; a user's own folder may be named torch too.
bool is_inside_torch(std::string_view path) {
  for (const char* part : {"-packages/torch/", "/torch/nn/", "/torch/_", "/torch/fx/", "<eval_with_key>"}) {
    if (contains(path, part)) return true;
  }
  return false;
}

}  // namespace

std::string innermost_source(std::string_view stack_trace) {
  std::string source;
  std::string path;
  bool is_users = false;
  while (!stack_trace.empty()) {
    std::string_view line = take_until(stack_trace, "\n");
    strip_prefix(line, "  ");
    if (!strip_prefix(line, "File \"")) continue;
    path = take_until(line, "\", line ");
    std::replace(path.begin(), path.end(), '\\', '/');
    const bool inside_torch = is_inside_torch(path);
    if (is_users && inside_torch) continue;
    is_users = !inside_torch;
    source.clear();
    append(source, "{}:{}", path.c_str() + (path.rfind('/') + 1), take_until(line, ","));
  }
  return source;
}

std::string_view innermost_module(std::string_view module_stack) {
  module_stack.remove_prefix(module_stack.rfind(';') + 1);
  take_until(module_stack, ",");
  // PyTorch's stand-in, on nodes that its passes add.
  if (starts_with(module_stack, "_empty_nn_module_stack")) return {};
  return take_until(module_stack, ",");
}

}  // namespace taper
