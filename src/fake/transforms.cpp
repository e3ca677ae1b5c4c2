#include "fake/transforms.h"

#include <algorithm>

#include "fake/fake_pass.h"
#include "formats/strings.h"

namespace taper {

std::string_view transform_step(const ExportedNode& node) {
  return node.target.substr(node.target.find_last_of(".:") + 1);
}

std::span<const ExportedNode> transformed_nodes(const char* starts, const char* ends) {
  const FakePass& pass = FakePass::current();
  const std::span<const ExportedNode> nodes = pass.graph().nodes;
  const auto end =
      std::ranges::find_if(nodes, [&](const ExportedNode& node) { return &node == &pass.node(); });
  auto start = end;
  for (int64_t open = 1; open > 0 && start != nodes.begin();) {
    const std::string_view step = transform_step(*--start);
    if (find_word(ends, step) >= 0) ++open;
    if (find_word(starts, step) >= 0) --open;
  }
  return {start, end};
}

}  // namespace taper
