#include "runtime/arena.h"

#include <algorithm>

#include "core/fail.h"
#include "core/memory.h"

namespace taper {

void ArenaLayout::clear() {
  alive_.clear();
  size_ = 0;
}

int64_t ArenaLayout::place(int64_t bytes, int64_t first_step, int64_t last_step) {
  std::erase_if(alive_, [&](const Block& block) { return block.last_step < first_step; });
  bytes = checked_add(bytes, kAlignment - 1) / kAlignment * kAlignment;
  int64_t offset = 0;
  auto next = alive_.begin();
  for (; next != alive_.end() && next->begin - offset < bytes; ++next) offset = next->end;
  const int64_t end = checked_add(offset, bytes);
  alive_.insert(next, {offset, end, last_step});
  size_ = std::max(size_, end);
  return offset;
}

}  // namespace taper
