// The passes of lowering, in the order of lower(). Each changes the current tracer's graph.
#pragma once

#include <string>

#include "graph/entry.h"
#include "lower/constants.h"

namespace taper {

// Keeps a composite where the registry can run it whole, and otherwise its decomposition. Then drops what
// nothing needs, counts each value's uses, and finds the nodes that are sensitive.
void remove_dead_nodes();

// Leaves arithmetic only in float32, float64 and int64, with casts where values are read and rounded.
void widen_dtypes();

// Computes equal values once, and gives each its identity.
void merge_duplicates(Constants& constants);

// Offers each node to the registry's rewrites of one kind.
void apply_rewrites(Entry::Kind kind);

// Replaces what is the same in every call by a constant with a recipe. `missing` is as in make_plan.
void fold_constants(Constants& constants, std::string& missing);

}  // namespace taper
