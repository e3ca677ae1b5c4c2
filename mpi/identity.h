// Short descriptions that differ where their subjects do, for World::require_same.
#pragma once

#include <span>
#include <string>

#include "api/model_impl.h"

namespace taper::mpi {

// From the checksums in the archive's directory, so that no weight is read.
std::string identity_of(const Model::Impl& model);

std::string identity_of(std::span<const NamedTensor> tensors);

}  // namespace taper::mpi
