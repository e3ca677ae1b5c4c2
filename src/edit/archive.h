// Packs an edited program and its weights into an archive, with all else that the original holds.
#pragma once

#include <map>
#include <set>

#include "api/model_impl.h"
#include "edit/graph_editor.h"
#include "formats/zip_writer.h"

namespace taper::edit {

// The JSON of the model's program.
Blob graph_json(const Model::Impl& model);

struct NewWeights {
  std::set<int64_t> removed;  // places in Program::inputs
  std::vector<NamedTensor> buffers;
  std::vector<NamedTensor> parameters{};
  std::map<std::string, std::string> extra_files{};
};

// It finishes the editor. Only an archive that is `for_keeps` is worth deflating.
Blob pack_archive(const Model::Impl& model, GraphEditor& editor, const NewWeights& weights, bool for_keeps);

}  // namespace taper::edit
