// Where a call's numbers stop being finite.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "taper/session.h"

namespace taper::inspect {

struct Finding {
  std::string node;
  std::string op;
  std::string module;
  std::string source;
  std::string message;  // with all of those, and the ranges of the node's tensors
};

// The first node that makes a NaN or an infinity, or reads a NaN from an input or a weight. An infinity that
// the model spells out, as for a mask, counts only if it reaches an output. Neither the session nor the
// inputs change.
std::optional<Finding> find_nan(const Session& session, std::span<const Tensor> inputs);

}  // namespace taper::inspect
