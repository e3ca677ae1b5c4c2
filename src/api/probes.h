// A model that also gives its intermediate values, for inspection and for calibration.
#pragma once

#include <string>
#include <vector>

#include "formats/program.h"
#include "graph/value.h"
#include "taper/session.h"

namespace taper {

// Its first outputs are the first values of these names outside branches and loops, as each was when its
// node had just run. One that is no real tensor is None.
Model with_probes(const Model& model, const std::vector<std::string>& names);

// The same for these arguments of the model's own nodes, as each node gets or gives them. A null one is None.
Model with_probes(const Model& model, const std::vector<const ExportedArg*>& arguments);

// Of a tensor, or of an undefined Value for what has none: a row of a fixed length.
using Digest = Value(Value x);

// Its only output is the matrix of those arguments' digests, so that the values themselves are not kept.
Model with_digests(const Model& model, const std::vector<const ExportedArg*>& arguments, Digest* digest);

// Calls such a model as the session would call its own: on copies of its state, and of the inputs that it
// writes.
std::vector<Tensor> run_beside(const Session& session, const Model& probed, std::span<const Tensor> inputs);

}  // namespace taper
