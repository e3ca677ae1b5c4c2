#include "formats/pt2.h"

#include "core/fail.h"
#include "formats/pt2/foreign.h"
#include "formats/pt2/program_reader.h"
#include "formats/pt2/sample_inputs.h"
#include "formats/pt2/weights.h"
#include "formats/strings.h"
#include "formats/zip.h"

namespace taper {
namespace {

Bytes require_zip(Bytes bytes) {
  if (!starts_as_zip(bytes)) fail_foreign_file(bytes);
  return bytes;
}

// What lies between the prefix and the suffix, in each entry's name that has both.
std::vector<std::string> names_between(const Zip& zip, const char* prefix, const char* suffix) {
  std::vector<std::string> names(zip.entries().size());
  size_t count = 0;
  for (const ZipEntry& entry : zip.entries()) {
    std::string_view name = entry.name;
    if (strip_prefix(name, prefix) && strip_suffix(name, suffix)) names[count++] = name;
  }
  while (names.size() > count) names.pop_back();
  return names;
}

std::vector<std::string> program_names(const Zip& zip) { return names_between(zip, "models/", ".json"); }

[[noreturn]] void fail_no_such(const char* what, std::string_view name,
                               const std::vector<std::string>& names) {
  std::string list;
  append_list(list, names);
  fail("there is no {} named '{}'; the archive has: {}", what, name, names.empty() ? "none" : list.c_str());
}

std::string choose_program(Zip& zip, std::string_view wanted) {
  if (!zip.enter_folder_of("archive_format")) fail_foreign_archive(zip);
  const std::vector<std::string> names = program_names(zip);
  if (names.empty()) fail_foreign_archive(zip);
  zip.require_little_endian();
  const ZipEntry* version = zip.find("archive_version");
  if (version != nullptr && !starts_with(chars_of(version->read(kMaxMarkerBytes).bytes), "0")) {
    fail("its archive version is newer than 0, the one that taper reads");
  }
  if (wanted.empty()) wanted = names.size() == 1 ? std::string_view(names[0]) : "model";
  if (zip.find(text("models/{}.json", wanted)) == nullptr) fail_no_such("program", wanted, names);
  return std::string(wanted);
}

}  // namespace

struct Pt2::Impl {
  Impl(Bytes bytes, std::string_view file_label, std::string_view wanted, Unwrapper* unwrap)
      : label(region.copy(file_label)),
        zip(require_zip(bytes)),
        name(region.copy(choose_program(zip, wanted))),
        weights({zip, name, read(), region}, unwrap) {}

  Program& read() {
    const Blob json = zip.at(text("models/{}.json", name)).read(kMaxJsonBytes);
    read_program(chars_of(json.bytes), region, program, call);
    return program;
  }

  Region region;
  std::string_view label;
  Zip zip;
  std::string_view name;
  Program program;
  CallTrees call;
  Weights weights;
};

Pt2::Pt2(Bytes bytes, std::string_view label, std::string_view program, Unwrapper* unwrap) try
    : impl_(std::make_unique<Impl>(bytes, label, program, unwrap)) {
} catch (const Error& error) {
  fail("{}: {}", label, error.what());
}

Pt2::~Pt2() = default;

const Program& Pt2::program() const { return impl_->program; }

const CallTrees& Pt2::call_trees() const { return impl_->call; }

std::string_view Pt2::program_name() const { return impl_->name; }

std::string_view Pt2::label() const { return impl_->label; }

uint64_t Pt2::graph_checksum() const {
  const ZipEntry& graph = impl_->zip.at(text("models/{}.json", impl_->name));
  return static_cast<uint64_t>(graph.size) << 32 | graph.crc;
}

std::vector<std::string> Pt2::programs() const { return program_names(impl_->zip); }

Tensor Pt2::weight(int64_t input) const try {
  return impl_->weights.load(input);
} catch (const Error& error) {
  fail("{}: {}", impl_->label, error.what());
}

int64_t Pt2::storage_id(int64_t input) const { return impl_->weights.storage_id(input); }

bool Pt2::shares_elements(int64_t input) const { return impl_->weights.shares_elements(input); }

const StoredTensor& Pt2::placement(int64_t input) const { return impl_->weights.placement(input); }

const ZipEntry& Pt2::storage(int64_t input) const { return impl_->weights.storage(input); }

std::vector<Tensor> Pt2::sample_inputs() const try {
  const ZipEntry* entry = impl_->zip.find(text("data/sample_inputs/{}.pt", impl_->name));
  if (entry == nullptr || entry->size == 0) fail("none were saved");
  return read_sample_inputs(*entry, impl_->program, impl_->call.arguments);
} catch (const Error& error) {
  fail("{}: cannot read the sample inputs: {}", impl_->label, error.what());
}

std::vector<std::string> Pt2::extra_files() const { return names_between(impl_->zip, "extra/", ""); }

std::string Pt2::extra_file(std::string_view name) const try {
  const ZipEntry* entry = impl_->zip.find(text("extra/{}", name));
  if (entry == nullptr) fail_no_such("extra file", name, extra_files());
  return std::string(chars_of(entry->read().bytes));
} catch (const Error& error) {
  fail("{}: {}", impl_->label, error.what());
}

}  // namespace taper
