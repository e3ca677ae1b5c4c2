#include "runtime/arena.h"

#include <algorithm>

#include "core/memory.h"

namespace taper {

int64_t ArenaLayout::place(int64_t bytes, int64_t first_step, int64_t last_step) {
  Block* kept = alive_;
  for (const Block* block = alive_; block != end_; ++block) {
    if (block->last_step >= first_step) *kept++ = *block;
  }
  bytes = round_up(std::min(bytes, kTooLarge), kAlignment);
  int64_t offset = 0;
  Block* next = alive_;
  for (; next != kept && next->begin - offset < bytes; ++next) offset = next->end;
  end_ = kept + 1;
  std::copy_backward(next, kept, end_);
  *next = {offset, std::min(offset + bytes, kTooLarge), last_step};
  size_ = std::max(size_, next->end);
  return offset;
}

}  // namespace taper
