// What a tailored build knows about itself. The source that lists its registry defines linked_tailoring().
#pragma once

#include <cstdint>
#include <span>

#include "taper/model.h"

namespace taper {

struct Tailoring {
  std::span<const uint64_t> graphs;  // the checksums of the models that it was built for
  const char* options;               // those of `taper build` that a rebuild must repeat

  // require_complete, which the full build need not link.
  void (*check)(const Tailoring& tailoring, const Model::Impl& model);
};

// Null in the full build.
const Tailoring* linked_tailoring();

// In the full build, the C++ name of each of linked_registry()'s entries.
std::span<const char* const> linked_entry_names();

// The same for linked_gradients().
std::span<const char* const> linked_gradient_names();

// An Error if the model, at any sizes, needs what the build lacks.
void require_complete(const Tailoring& tailoring, const Model::Impl& model);

}  // namespace taper
