// Tells which rewrites a lowering has applied.
#pragma once

#include <set>
#include <vector>

#include "graph/watcher.h"
#include "lower/quantized/affine.h"
#include "ops/products/matmul.h"

namespace taper {

struct AppliedRewrites final : Watcher {
  void found(const Entry& /*entry*/) override {}
  void enter(const Entry& entry, std::span<const Arg> /*args*/) override { open.push_back(&entry); }
  void leave(bool applied) override {
    if (applied && open.back()->is_rewrite()) entries.insert(open.back());
    open.pop_back();
  }

  std::vector<const Entry*> open;
  std::set<const Entry*> entries;
};

// quantized_test.cpp has the law of these.
inline bool is_for_quantized(const Entry& entry) {
  return entry.is_rewrite() &&
         (static_cast<const Rewrite&>(entry).priority >= kQuantizedPriority || entry.op == &kByteDense);
}

}  // namespace taper
