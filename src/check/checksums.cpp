#include "check/checksums.h"

#include <zlib.h>

#include <algorithm>

#include "core/fail.h"
#include "formats/zip.h"

namespace taper {
namespace {

constexpr size_t kChunkBytes = size_t{8} << 20;

bool is_intact(const ZipEntry& entry, const MappedFile& file) try {
  const Blob blob = entry.read();
  uLong crc = 0;
  for (size_t at = 0; at < blob.bytes.size(); at += kChunkBytes) {
    const Bytes chunk = blob.bytes.subspan(at, std::min(kChunkBytes, blob.bytes.size() - at));
    crc = crc32_z(crc, reinterpret_cast<const Bytef*>(chunk.data()), chunk.size());
    file.release(chunk);
  }
  return crc == entry.crc;
} catch (const Error&) {
  return false;  // it does not inflate
}

}  // namespace

std::vector<std::string> damaged_entries(const MappedFile& file) {
  const Zip zip(file.bytes());
  std::vector<std::string> messages;
  for (const ZipEntry& entry : zip.entries()) {
    if (is_intact(entry, file)) continue;
    messages.push_back(text(entry.crc == 0 ? "the entry {} was saved without a checksum"
                                           : "the entry {} does not match its checksum: the file is damaged",
                            entry.name));
  }
  return messages;
}

}  // namespace taper
