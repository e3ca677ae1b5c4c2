#include "graph/watcher.h"
#include "lower/passes.h"
#include "lower/rebuild.h"

namespace taper {

void apply_rewrites(Entry::Kind kind) {
  const Catalog& catalog = Tracer::current().catalog();
  for (Node* node : take_nodes()) {
    enter(*node);
    Arg results;
    const Entry* entry = nullptr;
    while (results.is_none() && (entry = catalog.find(kind, *node, entry)) != nullptr) {
      if (current_watcher != nullptr) current_watcher->enter(*entry, node->args);
      results = static_cast<const Rewrite*>(entry)->apply(*node);
      if (current_watcher != nullptr) current_watcher->leave(!results.is_none());
    }
    if (results.is_none()) keep(*node);
    if (!results.is_none()) replace(*node, results);
  }
  follow_results();
}

}  // namespace taper
