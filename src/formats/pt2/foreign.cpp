#include "formats/pt2/foreign.h"

#include "core/fail.h"
#include "formats/strings.h"

namespace taper {
namespace {

constexpr const char* kCheckpoint = "a torch.save checkpoint";

[[noreturn]] void fail_foreign(const char* what) {
  fail(
      "it is {}, not a program saved by torch.export.save\n"
      "  to export a model, with PyTorch 2.8 or later:\n"
      "    program = torch.export.export(model.eval(), (example_input,))\n"
      "    torch.export.save(program, \"model.pt2\")",
      what);
}

const char* describe_file(std::string_view file) {
  if (file.empty()) return "empty";
  const std::string_view head = file.substr(0, 256);
  if (starts_with(head, "version https://git-lfs")) return "a Git LFS pointer (run: git lfs pull)";
  if (starts_with(head, "\x93NUMPY")) return "a NumPy array";
  // torch.save before the zip format: a pickle that starts with a magic number.
  if (head[0] == '\x80') return contains(head, "\x6c\xfc\x9c\x46\xf9\x20") ? kCheckpoint : "a Python pickle";
  if (head.size() > 8) {
    if (head[4] == 'E' && head[5] == 'T' && head[3] == 0) return "an ExecuTorch .pte program";
    if (head[8] == '{' && head[7] == 0) return "a safetensors file, which has no graph";
    // Protocol buffers: field 1, ir_version, is a small number, and a string or a message follows.
    if (head[0] == 8 && static_cast<uint8_t>(head[1]) < 32 && (head[2] & 7) == 2) return "an ONNX model";
  }
  for (const char* tag : {"<html", "<HTML", " html>", " HTML"}) {
    if (contains(head, tag)) return "an HTML page (a failed download?)";
  }
  return "a file of an unknown kind";
}

bool has_entry(const Zip& zip, const char* part) {
  for (const ZipEntry& entry : zip.entries()) {
    if (contains(entry.name, part)) return true;
  }
  return false;
}

const char* describe_archive(const Zip& zip) {
  if (has_entry(zip, "data/aotinductor/")) return "an AOTInductor package, which holds only compiled code";
  if (has_entry(zip, "serialized_exported_program.json")) return "in the export format of PyTorch before 2.8";
  if (has_entry(zip, "constants.pkl")) return "a TorchScript model";
  if (has_entry(zip, "data.pkl")) return kCheckpoint;
  return "a zip archive of something else";
}

}  // namespace

void fail_foreign_file(Bytes bytes) { fail_foreign(describe_file(chars_of(bytes))); }

void fail_foreign_archive(const Zip& zip) { fail_foreign(describe_archive(zip)); }

}  // namespace taper
