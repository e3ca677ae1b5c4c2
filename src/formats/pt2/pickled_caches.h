// The caches of transformers among sample inputs. PyTorch pickles the objects, not what they flatten to.
#pragma once

#include <span>

#include "formats/pt2/pickle.h"
#include "formats/pytree.h"

namespace taper {

// Whether a cache is anywhere in the tree.
bool has_cache(const Pytree& tree);

// If `value` is a cache, puts the tensors that it finds there in their places among `leaves`, and returns
// true. `steps` is how many items it may still look at, since a pickle can have cycles.
using CacheFlattener = bool(const Pickle& pickle, const Pickled& value, const Pytree& tree, int64_t& steps,
                            std::span<const Pickled*> leaves);

// A tailored build whose models take no cache defines this itself, as null, and so links none of it.
extern CacheFlattener* const kCacheFlattener;

}  // namespace taper
