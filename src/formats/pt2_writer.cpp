// Where entries are stored and aligned, the reader's weights point at the bytes to change. So this needs to
// know none of the ways in which PyTorch's versions lay weights out.
#include "formats/pt2_writer.h"

#include <algorithm>

#include "core/fail.h"
#include "core/view.h"
#include "formats/pt2.h"
#include "formats/zip.h"
#include "formats/zip_writer.h"

namespace taper {
namespace {

// Pickled weights are a torch.save archive inside the entry, with checksums of its own.
bool holds_pickled_weights(std::string_view name, Bytes contents) {
  constexpr size_t kFirstHeaderBytes = 256;
  const auto has = [](std::string_view text, const char* part) {
    return text.find(part) != std::string::npos;
  };
  return (has(name, "data/weights/") || has(name, "data/constants/")) && starts_as_zip(contents) &&
         has(chars_of(contents).substr(0, kFirstHeaderBytes), "/data.pkl");
}

// NOLINTNEXTLINE(misc-no-recursion): it goes one level down
Blob stored_copy(Bytes archive, bool outermost) {
  ZipWriter writer;
  const Zip zip(archive);
  for (const ZipEntry& entry : zip.entries()) {
    const Blob contents = entry.read();
    const bool is_nested = outermost && holds_pickled_weights(entry.name, contents.bytes);
    writer.add(entry.name, is_nested ? stored_copy(contents.bytes, false) : contents);
  }
  return writer.finish_whole();
}

// Copies only the entries that change. Returns the name of a weight that does not lie in the archive, if
// there is one, and has then added nothing.
std::string add_changed(const Blob& archive, std::string_view program, std::span<const NewWeight> weights,
                        Unwrapper* unwrap, ZipWriter& writer, std::string_view labels) {
  const Pt2 reader(archive.bytes, "the model", program, unwrap);
  const Zip zip(archive.bytes);
  const std::span<const ZipEntry> entries = zip.entries();
  std::vector<Blob> copies(entries.size());
  for (const NewWeight& weight : weights) {
    if (weight.value.numel() == 0) continue;
    const Tensor stored = reader.weight(weight.input);
    View place = view_of(stored);
    const auto entry = std::ranges::find_if(entries, [&](const ZipEntry& own) {
      return place.data >= own.packed.data() && place.data < own.packed.data() + own.packed.size();
    });
    if (entry == entries.end()) return std::string(reader.program().inputs[weight.input].name);
    Blob& copy = copies[entry - entries.begin()];
    if (copy.bytes.empty()) std::ranges::copy(entry->packed, copy.allocate(std::ssize(entry->packed)));
    place.data = const_cast<std::byte*>(copy.bytes.data()) + (place.data - entry->packed.data());
    copy_elements(view_of(weight.value), place);
  }
  const std::string graph = text("models/{}.json", reader.program_name());
  std::string labels_name;
  for (const ZipEntry& entry : entries) {
    if (!labels.empty() && labels_name.empty() && entry.name.ends_with(graph))
      labels_name = text("{}extra/labels.txt", entry.name.substr(0, entry.name.size() - graph.size()));
  }
  for (size_t at = 0; at < entries.size(); ++at) {
    if (!labels.empty() && entries[at].name == labels_name) continue;
    Blob contents = copies[at].bytes.empty() ? entries[at].read() : copies[at];
    if (contents.owner == nullptr) contents.owner = archive.owner;
    const bool is_nested = holds_pickled_weights(entries[at].name, contents.bytes);
    writer.add(entries[at].name, is_nested ? stored_copy(contents.bytes, false) : contents);
  }
  if (!labels_name.empty()) writer.add(labels_name, {bytes_of(labels), nullptr});
  return {};
}

}  // namespace

void rewrite_pt2(Bytes archive, std::string_view program, std::span<const NewWeight> weights,
                 Unwrapper* unwrap, ZipWriter& writer, std::string_view labels) {
  if (add_changed({archive, nullptr}, program, weights, unwrap, writer, labels).empty()) return;
  const std::string stuck = add_changed(stored_copy(archive, true), program, weights, unwrap, writer, labels);
  if (!stuck.empty()) fail("cannot write the weight '{}' back in the form that it was saved in", stuck);
}

void write_pt2(const std::string& path, Bytes archive, std::string_view program,
               std::span<const NewWeight> weights, Unwrapper* unwrap, std::string_view labels) {
  ZipWriter writer;
  rewrite_pt2(archive, program, weights, unwrap, writer, labels);
  write_file(path, writer.finish());
}

}  // namespace taper
