#include "formats/pt2/torch_save.h"

#include "core/dtype.h"
#include "core/fail.h"
#include "formats/strings.h"

namespace taper {
namespace {

// PyTorch nests two at most. The limit ends a cycle.
constexpr int kMaxTensorWrappers = 8;

constexpr size_t kMaxStorageKeyBytes = 64;  // it is a number

Blob read_data_pickle(Zip& zip, bool was_deflated) {
  for (const ZipEntry& entry : zip.entries()) {
    // No tool does this, and it would square kMaxInflationRatio.
    if (was_deflated && entry.deflated) fail("{} is deflated twice, and once is the limit", entry.name);
  }
  zip.enter_folder_of("data.pkl");
  zip.require_little_endian();
  return zip.at("data.pkl").read(kMaxPickleBytes);
}

[[noreturn]] void fail_not_plain(std::string_view name, const Pickled& value) {
  if (value.module.empty()) fail("'{}' is not saved as a tensor", name);
  fail("'{}' is saved as {}.{}, whose meaning lies in its Python code", name, value.module, value.text);
}

// The arguments of the _rebuild_tensor_v2 or _v3 call inside `value`.
const Pickled& tensor_arguments(const Pickled& value, std::string_view name, bool any_class) {
  const Pickled* callee = &value;
  const Pickled* arguments = value.arguments;
  for (int wrappers = 0; wrappers < kMaxTensorWrappers; ++wrappers) {
    if (arguments == nullptr || !starts_with(callee->module, "torch._")) fail_not_plain(name, *callee);
    if (starts_with(callee->text, "_rebuild_tensor_v")) return *arguments;
    if (equals(callee->text, "_rebuild_from_type_v2")) {  // (function, type, arguments, attributes)
      const Pickled& type = arguments->item(1);
      if (!any_class && (!equals(type.module, "torch") || !equals(type.text, "Tensor")))
        fail_not_plain(name, type);
      callee = &arguments->item(0);
      arguments = &arguments->item(2);
    } else if (starts_with(callee->text, "_rebuild_parameter") ||
               equals(callee->text, "_rebuild_device_tensor_from_cpu_tensor")) {
      callee = &arguments->item(0);
      arguments = callee->arguments;
    } else {
      fail_not_plain(name, *callee);
    }
  }
  fail("'{}' is wrapped {} times or more, which is the limit", name, kMaxTensorWrappers);
}

void read_pickled_ints(const Pickled& tuple, Ints& ints) {
  for (const Pickled* item : tuple.items) ints.push_back(item->to_integer());
}

}  // namespace

TorchSave::TorchSave(const ZipEntry& entry)
    : file_(entry.read()),
      zip_(file_.bytes),
      pickled_(read_data_pickle(zip_, entry.deflated)),
      pickle_(chars_of(pickled_.bytes)) {}

TorchSave::~TorchSave() = default;

const ZipEntry& TorchSave::locate(const Pickled& value, std::string_view name, StoredTensor& tensor,
                                  bool any_class) const {
  // (storage, offset, sizes, strides, requires_grad, hooks[, dtype][, flags])
  const Pickled& arguments = tensor_arguments(value, name, any_class);
  const bool names_dtype = arguments.items.size() > 6 && arguments.item(6).kind == Pickled::Kind::kGlobal;
  const size_t flags = names_dtype ? 7 : 6;
  if (arguments.items.size() > flags && !arguments.item(flags).items.empty()) {
    fail("'{}' is a lazily negated or conjugated view: call clone() on it before the export", name);
  }
  const Pickled& storage = arguments.item(0);
  if (storage.kind != Pickled::Kind::kPersistentId) fail_not_plain(name, storage);

  // ("storage", type, key, device, size). The newer dtypes have no type of storage.
  std::string_view type = names_dtype ? arguments.item(6).text : storage.arguments->item(1).text;
  strip_suffix(type, "Storage");
  const std::optional<DType> dtype =
      dtype_spelt(type, names_dtype ? Spelling::kPython : Spelling::kScalarType);
  if (!dtype) fail("'{}' holds {}, a dtype that taper lacks", name, type);
  tensor.dtype = *dtype;
  tensor.offset = arguments.item(1).to_integer();
  read_pickled_ints(arguments.item(2), tensor.sizes);
  read_pickled_ints(arguments.item(3), tensor.strides);
  const std::string_view key = storage.arguments->item(2).text;
  if (key.size() > kMaxStorageKeyBytes) fail_not_plain(name, storage);
  return zip_.at(text("data/{}", key));
}

}  // namespace taper
