// Bytes, with what keeps them alive where they are not the file's own.
#pragma once

#include <cstdint>
#include <memory>

#include "core/platform.h"

namespace taper {

struct Blob {
  // Makes this a new, aligned and uninitialised block, and returns it for filling.
  std::byte* allocate(int64_t size);

  Bytes bytes;
  std::shared_ptr<const void> owner;
};

}  // namespace taper
