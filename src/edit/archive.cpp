// The program's weights are all written anew, in the layout of today's PyTorch, whichever they had.
#include "edit/archive.h"

#include <cstring>
#include <map>

#include "core/view.h"
#include "formats/json.h"
#include "formats/stored_tensor.h"
#include "formats/strings.h"
#include "formats/zip.h"

namespace taper::edit {
namespace {

using Entries = std::map<std::string, Blob, std::less<>>;

constexpr std::array kWeightFolders = {"weights", "constants"};

Blob blob_of(std::string contents) {
  const auto owner = std::make_shared<const std::string>(std::move(contents));
  return {bytes_of(*owner), owner};
}

int64_t extent_in_bytes(const Tensor& tensor) {
  int64_t extent = tensor.numel() == 0 ? 0 : 1;
  for (size_t dim = 0; extent > 0 && dim < tensor.shape().size(); ++dim)
    extent += (tensor.shape()[dim] - 1) * tensor.strides()[dim];
  return extent * static_cast<int64_t>(element_size(tensor.dtype()));
}

Blob memory_of(const Tensor& tensor) {
  return {{static_cast<const std::byte*>(tensor.data()), static_cast<size_t>(extent_in_bytes(tensor))},
          std::make_shared<Tensor>(tensor)};
}

// All but the open program's graph and weights. Programs may share a weight's file.
Entries other_entries(const Model::Impl& model) {
  Zip zip(model.archive_bytes);
  zip.enter_folder_of("archive_format");
  std::set<std::string> own = {text("models/{}.json", model.archive.program_name())};
  std::set<std::string> others;
  for (const std::string& program : model.archive.programs()) {
    std::set<std::string>& names = program == model.archive.program_name() ? own : others;
    for (const char* folder : kWeightFolders) {
      names.insert(text("data/{}/{}.pt", folder, program));
      const ZipEntry* config = zip.find(text("data/{}/{}_{}_config.json", folder, program, folder));
      if (config == nullptr) continue;
      names.emplace(config->name);
      Region region;
      for (const Json& payload :
           parse_json(chars_of(config->read(kMaxJsonBytes).bytes), region).at("config").items())
        names.insert(text("data/{}/{}", folder, payload.at("path_name").string()));
    }
  }
  Entries entries;
  for (const ZipEntry& entry : zip.entries()) {
    const std::string name(entry.name);
    if (!own.contains(name) || others.contains(name)) entries[name] = entry.read();
  }
  return entries;
}

// One of the two folders of weights.
class WeightFolder {
 public:
  WeightFolder(Entries& entries, const char* folder, const char* prefix)
      : entries_(entries), folder_(folder), prefix_(prefix) {}

  std::string add_file(Blob contents) {
    while (entries_.contains(text("data/{}/{}_{}", folder_, prefix_, count_))) ++count_;
    entries_[text("data/{}/{}_{}", folder_, prefix_, count_)] = std::move(contents);
    return text("{}_{}", prefix_, count_);
  }

  void list(std::string_view name, const std::string& file, bool is_parameter, const std::string& meta) {
    if (!names_.emplace(name).second) return;
    config_ += text(R"({}{}:)", config_.empty() ? "" : ",", json_string(name)) + "{" +
               text(R"("path_name":"{}","is_param":{},"use_pickle":false,"tensor_meta":{})", file,
                    is_parameter ? "true" : "false", meta) +
               "}";
  }

  void finish(std::string_view program) {
    entries_[text("data/{}/{}_{}_config.json", folder_, program, folder_)] =
        blob_of(R"({"config":{)" + config_ + "}}");
  }

 private:
  Entries& entries_;
  const char* folder_;
  const char* prefix_;
  int64_t count_ = 0;
  std::set<std::string> names_;
  std::string config_;
};

// A storage with these weights where they were, and zeros where the others were.
Blob storage_with(const Pt2& archive, const std::vector<int64_t>& inputs) {
  std::vector<std::pair<int64_t, Blob>> parts;
  int64_t size = 0;
  for (const int64_t input : inputs) {
    const Tensor weight = archive.weight(input);
    if (weight.numel() == 0) continue;
    const int64_t start =
        archive.placement(input).offset * static_cast<int64_t>(element_size(weight.dtype()));
    parts.emplace_back(start, memory_of(weight));
    size = std::max(size, start + extent_in_bytes(weight));
  }
  if (parts.size() == 1 && parts[0].first == 0) return parts[0].second;
  std::string storage(size, '\0');
  for (const auto& [start, part] : parts) std::memcpy(&storage[start], part.bytes.data(), part.bytes.size());
  return blob_of(std::move(storage));
}

void add_weights(const Model::Impl& model, const GraphEditor& editor, const NewWeights& weights,
                 Entries& entries) {
  const Pt2& archive = model.archive;
  const Program& program = archive.program();
  WeightFolder state(entries, kWeightFolders[0], "weight");
  WeightFolder constants(entries, kWeightFolders[1], "tensor");
  std::map<std::pair<bool, int64_t>, std::vector<int64_t>> storages;
  for (int64_t input = 0; input < std::ssize(program.inputs); ++input) {
    if (model.is_weight(input) && !weights.removed.contains(input))
      storages[{editor.is_persistent(input), archive.storage_id(input)}].push_back(input);
  }
  for (const auto& [key, inputs] : storages) {
    WeightFolder& folder = key.first ? state : constants;
    const std::string file = folder.add_file(storage_with(archive, inputs));
    for (const int64_t input : inputs) {
      const ExportedValue& value = program.graph.values[program.graph.inputs[input].integer];
      const Tensor weight = archive.weight(input);
      Described described = Described::of(weight, value.device);
      described.offset = weight.numel() == 0 ? 0 : archive.placement(input).offset;
      folder.list(program.inputs[input].name, file,
                  program.inputs[input].role == ExportedInput::Role::kParameter,
                  described.meta(value.requires_grad && !editor.is_frozen()));
    }
  }
  for (const auto& [name, tensor] : weights.buffers)
    state.list(name, state.add_file(memory_of(tensor)), false,
               Described::of(tensor, editor.device_of(name)).meta());
  for (const auto& [name, tensor] : weights.parameters)
    state.list(name, state.add_file(memory_of(tensor)), true,
               Described::of(tensor, editor.device_of(name)).meta(true));
  state.finish(archive.program_name());
  constants.finish(archive.program_name());
}

// Weights are mapped where they lie, unless they are mostly zeros.
bool is_worth_deflating(std::string_view name, Bytes contents, size_t total) {
  constexpr size_t kLeastBytes = 4096;
  if (contents.size() < kLeastBytes) return false;
  if (name.ends_with(".json") || name.starts_with("data/sample_inputs/"))
    return contents.size() > total / 500;
  const auto zeros = static_cast<size_t>(std::ranges::count(contents, std::byte{0}));
  return name.starts_with("data/") && zeros > contents.size() - contents.size() / 20;
}

}  // namespace

Blob graph_json(const Model::Impl& model) {
  Zip zip(model.archive_bytes);
  zip.enter_folder_of("archive_format");
  return zip.at(text("models/{}.json", model.archive.program_name())).read(kMaxJsonBytes);
}

Blob pack_archive(const Model::Impl& model, GraphEditor& editor, const NewWeights& weights, bool for_keeps) {
  Entries entries = other_entries(model);
  add_weights(model, editor, weights, entries);
  entries[text("models/{}.json", model.archive.program_name())] = blob_of(editor.finish());
  for (const auto& [name, contents] : weights.extra_files) entries["extra/" + name] = blob_of(contents);
  size_t total = 0;
  for (const auto& [name, contents] : entries) total += contents.bytes.size();
  ZipWriter writer;
  for (const auto& [name, contents] : entries) {
    if (for_keeps && is_worth_deflating(name, contents.bytes, total)) {
      writer.add_deflated("archive/" + name, contents);
    } else {
      writer.add("archive/" + name, contents);
    }
  }
  return writer.finish_whole();
}

}  // namespace taper::edit
