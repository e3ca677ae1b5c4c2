// Writes a zip archive as PyTorch does: every entry stored, and aligned so that it can be mapped.
#pragma once

#include <string>
#include <vector>

#include "core/platform.h"
#include "core/region.h"
#include "formats/blob.h"

namespace taper {

class ZipWriter {
 public:
  void add(std::string_view name, Blob contents);

  // The archive's bytes, in pieces that last as long as this does. Call it once.
  std::span<const Bytes> finish();

 private:
  void append(Bytes part);

  Region headers_;
  std::vector<Blob> contents_;
  std::vector<Bytes> parts_;
  std::string directory_;
  uint64_t size_ = 0;
};

}  // namespace taper
