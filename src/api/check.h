// taper::check in two parts, for a tool that needs the model's inputs before it has its options.
#pragma once

#include <memory>
#include <string>

#include "api/model_impl.h"
#include "taper/check.h"

namespace taper {

// Only its signature may be used.
std::shared_ptr<Model::Impl> read_unprepared(const std::string& path, const LoadOptions& options);

// Call it once for a model, with the options that it was read with.
Report check(Model::Impl& model, const CheckOptions& options);

}  // namespace taper
