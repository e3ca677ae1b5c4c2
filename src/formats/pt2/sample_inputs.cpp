#include "formats/pt2/sample_inputs.h"

#include <cstring>

#include "core/fail.h"
#include "formats/pt2/pickled_caches.h"
#include "formats/pt2/torch_save.h"
#include "formats/pt2/weights.h"

namespace taper {
namespace {

// The tree leads the walk, so a cycle in the pickle cannot prolong it. A leaf that is not found stays null.
void flatten_pickled(const Pickle& pickle, const Pickled& value, const Pytree& tree, int64_t& steps,
                     std::span<const Pickled*> leaves) {
  if (tree.leaf >= 0) leaves[tree.leaf] = &value;
  if (kCacheFlattener != nullptr && kCacheFlattener(pickle, value, tree, steps, leaves)) return;
  const Pickled& sequence = tree.is_namedtuple() && value.arguments != nullptr ? *value.arguments : value;
  for (size_t place = 0; place < tree.children.size(); ++place) {
    const Pytree& child = tree.children[place];
    const Pickled* item = child.keyed ? pickle.find(value, child.key) : nullptr;
    // The tree has an enum of strings as a string, but the pickle does not.
    if (item == nullptr && sequence.items.size() == tree.children.size()) item = sequence.items[place];
    if (item != nullptr) flatten_pickled(pickle, *item, child, steps, leaves);
  }
}

Tensor sample_number(const Pickled& number, const ExportedValue& value) {
  const Pickled::Kind kind = value.dtype == DType::kFloat64 ? Pickled::Kind::kFloat
                             : value.dtype == DType::kBool  ? Pickled::Kind::kBool
                                                            : Pickled::Kind::kInt;
  if (number.kind != kind) fail("'{}' is not saved as a number of type {}", value.name, value.dtype);
  Tensor tensor = Tensor::empty(value.dtype, {});
  std::memcpy(tensor.data(), &number.integer, element_size(value.dtype));
  return tensor;
}

}  // namespace

std::vector<Tensor> read_sample_inputs(const ZipEntry& entry, const Program& program,
                                       const Pytree& arguments) {
  const TorchSave saved(entry);
  Region region;
  const std::span<const Pickled*> leaves = region.array<const Pickled*>(program.inputs.size());
  int64_t steps = kMaxPickleBytes;  // an item takes a byte at least
  flatten_pickled(saved.pickle(), saved.pickle().root(), arguments, steps, leaves);

  std::vector<Tensor> tensors(program.inputs.size());
  size_t count = 0;
  size_t leaf = 0;
  for (size_t input = 0; input < program.inputs.size(); ++input) {
    if (program.inputs[input].role != ExportedInput::Role::kUser) continue;
    const Pickled* pickled = leaves[leaf++];
    const ExportedArg& arg = program.graph.inputs[input];
    if (arg.kind != ExportedArg::Kind::kValue) continue;
    const ExportedValue& value = program.graph.values[arg.integer];
    if (pickled == nullptr)
      fail("'{}' is missing, or inside an object that only Python can flatten", value.name);
    if (value.kind != ExportedValue::Kind::kTensor) {
      tensors[count++] = sample_number(*pickled, value);
      continue;
    }
    StoredTensor stored;
    const ZipEntry& storage = saved.locate(*pickled, value.name, stored, /*any_class=*/true);
    require_recorded_type(stored, value, value.name);
    tensors[count++] = stored.load(storage.read(), /*copy=*/true);
  }
  while (tensors.size() > count) tensors.pop_back();
  return tensors;
}

}  // namespace taper
