#include "graph/rules.h"

namespace taper {

std::optional<SymInt> flops_of(const Node& node) {
  const Entry* const entry = Tracer::current().catalog().find(Entry::Kind::kCost, node);
  return entry != nullptr ? std::optional(static_cast<const Cost*>(entry)->flops(node)) : std::nullopt;
}

bool is_linear(const Node& node, bool (*varies)(Value)) {
  uint32_t linear = 1;
  if (node.op->role != Role::kView) {
    const auto* entry =
        static_cast<const Linearity*>(Tracer::current().catalog().find(Entry::Kind::kLinearity, node));
    if (entry == nullptr || (entry->holds != nullptr && !entry->holds(node))) return false;
    linear = entry->args;
  }
  for (const Arg& arg : node.args) {
    for (const Arg& item : arg.flat()) {
      if (item.kind() == Arg::Kind::kTensor && varies(item.tensor()) != ((linear & 1) != 0)) return false;
    }
    linear >>= 1;
  }
  return true;
}

}  // namespace taper
