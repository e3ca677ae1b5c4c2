// Searches for the order of placing a plan's buffers that packs its arena best.
#pragma once

#include <span>

#include "runtime/plan.h"

namespace taper::compile {

// Sets the round of each buffer of the first stage, by its size at these values of the symbols.
void choose_arena_rounds(Plan& plan, std::span<const int64_t> symbols);

// The most bytes that those buffers hold at once, which no packing can undercut.
int64_t arena_lower_bound(const Plan& plan, std::span<const int64_t> symbols);

}  // namespace taper::compile
