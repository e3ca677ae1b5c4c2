#include <cstdlib>

#include "core/fail.h"
#include "core/sizes/symbols.h"
#include "formats/inflate.h"
#include "formats/npy.h"
#include "formats/pt2/torch_save.h"
#include "formats/safetensors.h"
#include "formats/zip_writer.h"
#include "graph/schema.h"
#include "signature/expression.h"
#include "targets.h"

namespace taper::fuzz {
namespace {

void touch_elements(const Tensor& tensor) {
  // Strides of 0 can make a few bytes into any number of elements.
  if (tensor.numel() > 1 << 16) return;
  const Tensor dense = tensor.contiguous();
  touch({static_cast<const std::byte*>(dense.data()), dense.numel() * element_size(dense.dtype())});
}

void load_tensors(const TorchSave& saved, const Pickled& value, int& visits_left) {
  if (--visits_left < 0) return;
  saved.pickle().find(value, "weight");
  for (const Pickled* item : value.items) load_tensors(saved, *item, visits_left);
  if (value.kind != Pickled::Kind::kCall) return;
  try {
    StoredTensor tensor;
    const ZipEntry& storage = saved.locate(value, "a tensor", tensor);
    touch_elements(tensor.load(storage.read(), false));
  } catch (const Error&) {
    return;  // other objects are pickled as calls too
  }
}

}  // namespace

std::string zip_of(const std::map<std::string, std::string>& files) {
  ZipWriter writer;
  for (const auto& [name, contents] : files) writer.add(name, {bytes_of(contents), nullptr});
  std::string archive;
  for (const Bytes part : writer.finish()) archive += chars_of(part);
  return archive;
}

void touch(Bytes bytes) { zip_checksum(bytes); }

void expression(Bytes bytes) {
  const std::array<RecordedSize, 2> sizes = {{{6, "Symbol('s0')"}, {3, ""}}};
  ExportedValue value;
  value.sizes = value.strides = sizes;
  ExportedArg arg;
  arg.kind = ExportedArg::Kind::kValue;
  const ExportedInput input = {ExportedInput::Role::kUser, "x", "L['x']"};
  Program program;
  program.graph = {{&value, 1}, {&arg, 1}, {}, {}};
  program.inputs = {&input, 1};

  Symbols symbols;
  Bindings bindings(program);
  bindings.bind("s0", symbols.declare("x.0", {0, kMaxSize}, 6));
  bindings.bind("s1", symbols.declare("n", {-kMaxSize, kMaxSize}, -3));
  bindings.bind("u0", symbols.declare_from_data({0, 100}));
  const Scalar result = bindings.parse(chars_of(bytes));
  touch(bytes_of(text("{}", result)));
  if (result.category() == Category::kBool) symbols.assume(result.as_bool());
  for (const int64_t size : {int64_t{0}, int64_t{7}, kMaxSize}) {
    std::vector<int64_t> rows(symbols.table().size(), size);
    evaluate(symbols.table(), 0, rows.data());
  }
  bindings.strides({{{-1, chars_of(bytes)}}});
}

void pickle(Bytes bytes) {
  const Pickle exact(chars_of(bytes));  // here a read past the end leaves the allocation
  const std::string archive = zip_of({{"a/data.pkl", std::string(chars_of(bytes))},
                                      {"a/data/0", std::string(96, '\1')},
                                      {"a/data/1", std::string(24, '\2')},
                                      {"a/data/2", ""}});
  const TorchSave saved({"saved.pt", bytes_of(archive), std::ssize(archive), 0, false});
  int visits_left = 200;
  load_tensors(saved, saved.pickle().root(), visits_left);
}

void safetensors(Bytes bytes) {
  for (const bool in_place : {false, true}) {
    for (const NamedTensor& named : read_safetensors(bytes, "file", in_place)) touch_elements(named.tensor);
  }
}

void npy(Bytes bytes) {
  for (const bool in_place : {false, true}) touch_elements(read_npy(bytes, "file", in_place));
}

void schema(Bytes bytes) {
  std::vector<char> terminated(bytes.size() + 1);
  std::ranges::copy(chars_of(bytes), terminated.begin());
  const Schema parsed = parse_schema(terminated.data());
  if (!parsed.well_formed) fail("the schema is malformed");
  for (const Params* params : {&parsed.args, &parsed.results}) {
    for (const Param& param : *params) touch(bytes_of(text("{}{}", param.name, param.fallback)));
  }
}

}  // namespace taper::fuzz
