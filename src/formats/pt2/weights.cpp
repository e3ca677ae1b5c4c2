#include "formats/pt2/weights.h"

#include "core/fail.h"
#include "core/fork.h"
#include "formats/pt2/graph_reader.h"
#include "formats/pt2/torch_save.h"

namespace taper {
namespace {

void read_config_ints(const Json& list, Ints& ints) {
  for (const Json& item : list.items()) ints.push_back(item.at("as_int").integer());
}

std::string address_key(const ZipEntry& entry) {
  return text("{}", reinterpret_cast<uintptr_t>(entry.packed.data()));
}

}  // namespace

void require_recorded_type(const StoredTensor& tensor, const ExportedValue& value, std::string_view name) {
  Ints recorded;
  bool same = tensor.dtype == value.dtype && tensor.sizes.size() == std::ssize(value.sizes);
  for (const RecordedSize& size : value.sizes) {
    same = same && (!size.expression.empty() || size.value == tensor.sizes[recorded.size()]);
    recorded.push_back(size.value);
  }
  if (!same) {
    fail("'{}' is saved as {} {}, but the graph takes {} {}", name, tensor.dtype, tensor.sizes.slice(0),
         value.dtype, recorded.slice(0));
  }
}

Weights::Weights(const WeightSource& source, Unwrapper* unwrap)
    : program_(source.program), weights_(source.program.inputs.size()) {
  if (unwrap != nullptr) unwrap(source, *this);
  const auto& [zip, program_name, program, region] = source;
  const auto count = std::ssize(weights_);
  for (int64_t input = 0; input < count; ++input) {
    if (program.inputs[input].role != ExportedInput::Role::kUser)
      inputs_.insert(program.inputs[input].name, input);
  }
  // Buffers that are not persistent lie among the constants.
  for (const char* folder : {"weights", "constants"}) {
    if (const ZipEntry* pickled = zip.find(text("data/{}/{}.pt", folder, program_name))) {
      if (pickled->size > 0) read_pickled(*pickled, -1);
    } else {
      read_config(zip, folder, zip.at(text("data/{}/{}_{}_config.json", folder, program_name, folder)));
    }
  }
  for (int64_t input = 0; input < count; ++input) {
    const std::string_view name = program.inputs[input].name;
    if (program.inputs[input].role == ExportedInput::Role::kUser) continue;
    const int64_t first = inputs_.find(name);
    if (weights_[first].first_sharer < 0) fail("the archive lacks the weight '{}'", name);
    require_recorded_type(weights_[first].tensor, program.graph.values[program.graph.inputs[input].integer],
                          name);
  }
}

Weights::~Weights() = default;

void Weights::settle(int64_t input, const ZipEntry& storage) {
  Weight& weight = weights_[input];
  weight.storage = storage;
  weight.storage.name = {};  // it may belong to an inner archive's directory
  weight.first_sharer = storages_.insert(address_key(storage), input);
  if (weight.first_sharer != input) weights_[weight.first_sharer].shared = true;
}

// `entry` is one input's tensor or, for -1, a dict of all of them, as PyTorch 2.8 writes.
void Weights::read_pickled(const ZipEntry& entry, int64_t input) {
  const TorchSave saved(entry);
  const Pickled& root = saved.pickle().root();
  const int64_t end = input < 0 ? std::ssize(weights_) : input + 1;
  for (int64_t place = std::max<int64_t>(input, 0); place < end; ++place) {
    const std::string_view name = program_.inputs[place].name;
    const Pickled* value = input < 0 ? saved.pickle().find(root, name) : &root;
    Weight& weight = weights_[place];
    if (value == nullptr || inputs_.find(name) != place || weight.first_sharer >= 0) continue;
    settle(place, saved.locate(*value, name, weight.tensor));
    weight.archive = saved.owner();
  }
}

void Weights::read_config(const Zip& zip, const char* folder, const ZipEntry& config) {
  Region region;
  const Json& root = parse_json(chars_of(config.read(kMaxJsonBytes).bytes), region);
  for (const Json& payload : root.at("config").items()) {
    const int64_t input = inputs_.find(payload.key());
    if (input == Index::kAbsent || weights_[input].first_sharer >= 0) continue;
    const ZipEntry& entry = zip.at(text("data/{}/{}", folder, payload.at("path_name").string()));
    if (payload.at("use_pickle").integer() != 0) {
      // PyTorch gives each its own file. Reading one many times would multiply the work.
      if (storages_.insert(address_key(entry), input) != input)
        fail("two weights are pickled as {}", entry.name);
      read_pickled(entry, input);
      continue;
    }
    const Json& meta = payload.at("tensor_meta");
    StoredTensor& tensor = weights_[input].tensor;
    tensor.dtype = read_tensor_dtype(meta, payload.key());
    tensor.offset = meta.at("storage_offset").at("as_int").integer();
    read_config_ints(meta.at("sizes"), tensor.sizes);
    read_config_ints(meta.at("strides"), tensor.strides);
    settle(input, entry);
  }
}

const Weights::Weight& Weights::at(int64_t input) const {
  if (input < 0 || input >= std::ssize(weights_) ||
      program_.inputs[input].role == ExportedInput::Role::kUser) {
    fail("input {} is not a weight", input);
  }
  return weights_[inputs_.find(program_.inputs[input].name)];
}

bool Weights::shares_elements(int64_t input) const {
  if (program_.inputs[input].role == ExportedInput::Role::kUser) return false;
  const Weight& weight = at(input);
  const StoredTensor& tensor = weight.tensor;
  // The file's numbers are not checked yet, and doubles cannot overflow.
  double count = 1;
  double span = 1;
  bool is_broadcast = false;
  for (int64_t dim = 0; dim < std::min(tensor.sizes.size(), tensor.strides.size()); ++dim) {
    const auto size = static_cast<double>(tensor.sizes[dim]);
    count *= size;
    span += (size - 1) * static_cast<double>(tensor.strides[dim]);
    is_broadcast = is_broadcast || (tensor.strides[dim] == 0 && size > 1);
  }
  return count > 0 && (weights_[weight.first_sharer].shared || is_broadcast || count > span);
}

Tensor Weights::load(int64_t input) const {
  const Weight& weight = at(input);
  const Weight& first = weights_[weight.first_sharer];
  try {
    const ForkSafeLock lock(mutex_);
    Blob contents = first.contents.owner != nullptr ? first.contents : first.storage.read();
    if (contents.owner == nullptr) contents.owner = first.archive;
    if (first.shared) first.contents = contents;
    return weight.tensor.load(contents, /*copy=*/false);
  } catch (const Error& error) {
    fail("weight '{}': {}", program_.inputs[input].name,
         weight.storage.size == 0 ? "it has no data, as when a model is exported with fake or meta tensors"
                                  : error.what());
  }
}

}  // namespace taper
