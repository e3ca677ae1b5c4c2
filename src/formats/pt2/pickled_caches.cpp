#include "formats/pt2/pickled_caches.h"

#include <algorithm>

namespace taper {
namespace {

constexpr int kMaxObjectDepth = 16;

// As transformers.integrations.executorch registers it: the keys of all layers, and then their values.
bool is_listed(const Pytree& tree) { return tree.type == "transformers.cache_utils.DynamicCache"; }

// As transformers.exporters does: every tensor among its attributes, in their order.
bool is_described(const Pytree& tree) { return tree.context.starts_with(R"({"_t": "obj")"); }

void find_in_layers(const Pickle& pickle, const Pickled& layers, const Pytree& list,
                    std::span<const Pickled*> leaves) {
  if (layers.items.size() != list.children.size()) return;
  for (size_t place = 0; place < list.children.size(); ++place) {
    if (const int64_t leaf = list.children[place].leaf; leaf >= 0)
      leaves[leaf] = pickle.find(*layers.items[place], list.key == "key_cache" ? "keys" : "values");
  }
}

// NOLINTNEXTLINE(misc-no-recursion): `depth` limits it
void find_tensors(const Pickled& value, int depth, int64_t& steps, std::span<const Pytree>& pending,
                  std::span<const Pickled*> leaves) {
  if (depth == 0 || pending.empty() || pending[0].leaf < 0) return;
  if (value.kind == Pickled::Kind::kCall && value.text.starts_with("_rebuild_")) {
    leaves[pending[0].leaf] = &value;
    pending = pending.subspan(1);
    return;
  }
  for (const Pickled* item : (value.state != nullptr ? *value.state : value).items) {
    if (--steps < 0) return;
    find_tensors(*item, depth - 1, steps, pending, leaves);
  }
}

bool flatten_cache(const Pickle& pickle, const Pickled& value, const Pytree& tree, int64_t& steps,
                   std::span<const Pickled*> leaves) {
  if (is_described(tree)) {
    std::span<const Pytree> pending = tree.children;
    find_tensors(value, kMaxObjectDepth, steps, pending, leaves);
    return true;
  }
  const Pickled* const layers = is_listed(tree) ? pickle.find(value, "layers") : nullptr;
  if (layers == nullptr) return false;
  for (const Pytree& list : tree.children) find_in_layers(pickle, *layers, list, leaves);
  return true;
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): the parser limits the depth
bool has_cache(const Pytree& tree) {
  return is_listed(tree) || is_described(tree) || std::ranges::any_of(tree.children, has_cache);
}

constinit CacheFlattener* const kCacheFlattener = flatten_cache;

}  // namespace taper
