#include <array>

#include "lower/passes.h"
#include "lower/rebuild.h"

namespace taper {
namespace {

// NOLINTNEXTLINE(misc-no-recursion): lists hold no lists
void append_key(std::string& key, const Arg& arg) {
  std::array<int64_t, 2> words = {static_cast<int64_t>(arg.kind()), 0};
  switch (arg.kind()) {
    case Arg::Kind::kTensor: words[1] = arg.tensor()->identity; break;
    case Arg::Kind::kNumber:
      words[0] +=
          static_cast<int64_t>(arg.number().category()) << 8 | (arg.number().is_constant() ? 1 << 16 : 0);
      words[1] = arg.number().bits();
      break;
    case Arg::Kind::kString: words[1] = std::ssize(arg.string()); break;
    case Arg::Kind::kList: words[1] = std::ssize(arg.items()); break;
    case Arg::Kind::kPointer: words[1] = reinterpret_cast<intptr_t>(arg.pointer()); break;
    default: break;
  }
  key += as_key(words);
  if (arg.kind() == Arg::Kind::kString) key += arg.string();
  if (arg.kind() != Arg::Kind::kList) return;
  for (const Arg& item : arg.items()) append_key(key, item);
}

}  // namespace

void merge_duplicates(Constants& constants) {
  const std::vector<Node*>& kept = Tracer::current().graph().nodes;
  Index positions;
  std::string key;
  int64_t varying = 0;
  for (Node* node : take_nodes()) {
    enter(*node);
    key.clear();
    append_key(key, Arg::pointing_to(node->op));
    for (const Arg& arg : node->args) append_key(key, arg);
    const int64_t position =
        node->op->has_effect() ? std::ssize(kept) : positions.insert(key, std::ssize(kept));
    if (position < std::ssize(kept)) {
      replace(*node, Values(kept[position]->results));
      continue;
    }
    keep(*node);
    int64_t identity = 0;
    if (node->constant)
      identity = node->op->role == Role::kConstant ? node->args[0].integer() : constants.identify(key);
    for (const Value result : node->results) result->identity = node->constant ? identity++ : --varying;
  }
  follow_results();
}

}  // namespace taper
