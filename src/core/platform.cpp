// What is the same on all systems. The rest is in systems/.
#include "core/platform.h"

#include <cstdlib>

#include "core/fail.h"

namespace taper {

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void fail_on_long_pipe() {
  fail("a pipe or device gives more than {} bytes, which is the limit: use a file", kMaxPipedBytes);
}

bool MappedFile::maps(Bytes part) const {
  const size_t offset = reinterpret_cast<uintptr_t>(part.data()) - reinterpret_cast<uintptr_t>(bytes_.data());
  return mapped_ && offset < bytes_.size() && part.size() <= bytes_.size() - offset;
}

}  // namespace taper
