// The entries of a zip archive in memory.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/index.h"
#include "core/region.h"
#include "formats/blob.h"

namespace taper {

// The most that deflate can achieve, so all-zero weights still load.
inline constexpr int64_t kMaxInflationRatio = 1032;

// Of an entry that holds one word, such as the byte order.
inline constexpr int64_t kMaxMarkerBytes = 1024;

struct ZipEntry {
  // In place if the entry is stored. A deflated one is inflated, and checked against its CRC.
  Blob read(int64_t max_size = INT64_MAX) const;

  std::string_view name;
  Bytes packed;
  int64_t size = 0;
  uint32_t crc = 0;
  bool deflated = false;
};

class Zip {
 public:
  // Reads the headers alone. `bytes` must outlive the entries.
  explicit Zip(Bytes bytes);
  ~Zip();

  // Without folders, and without what macOS adds.
  std::span<const ZipEntry> entries() const { return entries_; }

  // Makes the outermost folder that holds a file named `marker` the root: names become relative to it, and
  // entries outside it are dropped. False if there is none. Call it once, before any look-up.
  bool enter_folder_of(const char* marker);

  const ZipEntry* find(std::string_view name) const;
  const ZipEntry& at(std::string_view name) const;

  // Refuses an archive that PyTorch marked as written on a big-endian machine.
  void require_little_endian() const;

 private:
  Region region_;
  std::span<ZipEntry> entries_;
  Index places_;
};

bool starts_as_zip(Bytes bytes);

}  // namespace taper
