#include "formats/pt2/provenance.h"

#include <algorithm>
#include <cstring>

#include "core/platform.h"
#include "core/text.h"
#include "formats/strings.h"

namespace taper {
namespace {

// Installed, or in a checkout; a user's own folder may be named torch too.
bool is_inside_torch(std::string_view path) {
  if (!contains(path, "/torch/")) return contains(path, "<eval_with_key>");
  for (const char* part : {"-packages/torch/", "/torch/nn/", "/torch/_", "/torch/fx/", "<eval_with_key>"}) {
    if (contains(path, part)) return true;
  }
  return false;
}

// "path:line", or nothing if the text does not start with a frame.
std::string source_of(std::string_view frame) {
  strip_prefix(frame, "  ");
  if (!strip_prefix(frame, "File \"")) return {};
  std::string_view line = take_until(frame, "\n");
  const std::string_view path = take_until(line, "\", line ");
  std::string source = text("{}:{}", path, take_until(line, ","));
  std::replace(source.begin(), source.end(), '\\', '/');
  return source;
}

}  // namespace

std::string_view innermost_frame(std::string_view stack_trace) {
  std::string_view last;
  // From the end, since a trace is long and the frame is seldom far from there.
  for (size_t end = stack_trace.size(); end > 0;) {
    end = stack_trace.substr(0, end - 1).rfind('\n') + 1;
    const std::string_view frame = stack_trace.substr(end);
    const std::string source = source_of(frame);
    if (source.empty()) continue;
    if (!is_inside_torch(source)) return frame;
    if (last.empty()) last = frame;
  }
  return last;
}

std::string innermost_source(std::string_view stack_trace) {
  const std::string source = source_of(innermost_frame(stack_trace));
  return source.substr(source.rfind('/') + 1);
}

std::string without_outer_frames(std::string_view json) {
  // It cannot stand inside a string, where its quotes would be escaped.
  constexpr std::string_view kKey = R"("stack_trace": ")";
  std::string kept;
  kept.reserve(json.size());
  for (size_t key = 0; (key = find_text(json, kKey)) != std::string_view::npos;) {
    const size_t start = key + kKey.size();
    kept += json.substr(0, start);
    json.remove_prefix(start);
    size_t frame = 0;
    // Each frame has two quotes, and the first that is not escaped ends the trace.
    for (size_t quote = 0; (quote = json.find('"', quote)) != std::string_view::npos;) {
      const std::string_view before = json.substr(0, quote++);
      if (!before.ends_with('\\') || before.ends_with(R"(\\)")) break;
      if (!before.ends_with(R"(\n  File \)")) continue;
      const std::string_view path = json.substr(quote, json.find('"', quote) - quote - 1);
      if (!contains(path, "\\") && !is_inside_torch(path)) frame = before.size() - std::strlen(R"(  File \)");
    }
    json.remove_prefix(frame);
  }
  kept += json;
  return kept;
}

std::string_view innermost_module(std::string_view module_stack) {
  module_stack.remove_prefix(module_stack.rfind(';') + 1);
  take_until(module_stack, ",");
  // PyTorch's stand-in, on nodes that its passes add.
  if (starts_with(module_stack, "_empty_nn_module_stack")) return {};
  return take_until(module_stack, ",");
}

}  // namespace taper
