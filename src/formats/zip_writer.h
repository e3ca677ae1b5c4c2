// Writes a zip archive as PyTorch does: entries stored, and aligned so that they can be mapped.
#pragma once

#include <string>
#include <vector>

#include "core/platform.h"
#include "core/region.h"
#include "formats/blob.h"

namespace taper {

// As inflate_exactly takes it. It is empty if deflating saves next to nothing.
Blob deflated(Bytes plain);

class ZipWriter {
 public:
  void add(std::string_view name, Blob contents);

  // Stores it instead if deflating saves next to nothing.
  void add_deflated(std::string_view name, Blob contents);

  // The archive's bytes, in pieces that last as long as this does. Call it once.
  std::span<const Bytes> finish();

  // The same in one aligned block.
  Blob finish_whole();

 private:
  void append(Bytes part);
  void add_entry(std::string_view name, Bytes plain, uint64_t method, Blob packed);

  Region headers_;
  std::vector<Blob> contents_;
  std::vector<Bytes> parts_;
  std::string directory_;
  uint64_t size_ = 0;
};

}  // namespace taper
