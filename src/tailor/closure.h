// Works out which entries a model, or a set of operators, needs.
#pragma once

#include <set>

#include "api/model_impl.h"
#include "tailor/code_graph.h"
#include "tailor/selection.h"

namespace taper::tailor {

// Lowers the model down each of its paths, and keeps what that uses. With the result, lowering gives the same
// graphs as with the full registry. `label` names the model in the chains.
Selection select_for_model(const Model::Impl& model, const std::string& label, const CodeGraph& code);

// The same for training the model, with any loss on any output and with any optimiser.
Selection select_for_training(const Model& model, const std::string& label, const CodeGraph& code);

// Adds each operator that the selection's code can call, whatever its arguments, with the kernels for
// `dtypes`. Indices and masks, and the types that `dtypes` are computed in, come by themselves.
void add_all_reachable(Selection& selection, const CodeGraph& code, std::set<DType> dtypes,
                       bool with_gradients);

}  // namespace taper::tailor
