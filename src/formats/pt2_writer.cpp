// In a copy whose entries are all stored and aligned, the reader's weights point at the bytes to change. So
// this needs to know none of the ways in which PyTorch's versions lay weights out.
#include "formats/pt2_writer.h"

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
void store_entries(Bytes archive, bool outermost, ZipWriter& writer) {
  const Zip zip(archive);
  for (const ZipEntry& entry : zip.entries()) {
    Blob contents = entry.read();
    if (outermost && holds_pickled_weights(entry.name, contents.bytes)) {
      ZipWriter inner;
      store_entries(contents.bytes, false, inner);
      contents = inner.finish_whole();
    }
    writer.add(entry.name, std::move(contents));
  }
}

Blob stored_copy(Bytes archive) {
  ZipWriter writer;
  store_entries(archive, true, writer);
  return writer.finish_whole();
}

}  // namespace

void write_pt2(const std::string& path, Bytes archive, std::string_view program,
               std::span<const NewWeight> weights, Unwrapper* unwrap) {
  const Blob copy = stored_copy(archive);
  const Pt2 reader(copy.bytes, path, program, unwrap);
  for (const NewWeight& weight : weights) {
    const Tensor stored = reader.weight(weight.input);
    const View place = view_of(stored);
    if (weight.value.numel() == 0) continue;
    if (place.data < copy.bytes.data() || place.data >= copy.bytes.data() + copy.bytes.size())
      fail("cannot write the weight '{}' back in the form that it was saved in",
           reader.program().inputs[weight.input].name);
    copy_elements(view_of(weight.value), place);
  }
  ZipWriter writer;
  store_entries(copy.bytes, true, writer);
  write_file(path, writer.finish());
}

}  // namespace taper
