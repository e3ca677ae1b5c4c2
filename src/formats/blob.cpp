#include "formats/blob.h"

#include "core/memory.h"

namespace taper {

std::byte* Blob::allocate(int64_t size) {
  auto memory = std::make_shared<Memory>();
  std::byte* data = memory->reserve(size);
  bytes = {data, static_cast<size_t>(size)};
  owner = std::move(memory);
  return data;
}

}  // namespace taper
