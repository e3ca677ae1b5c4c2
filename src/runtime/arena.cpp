#include "runtime/arena.h"

#include <algorithm>

#include "core/memory.h"

namespace taper {

int64_t ArenaLayout::place(int64_t bytes, int64_t first_step, int64_t last_step, bool is_earliest) {
  Block* kept = alive_;
  for (const Block* block = alive_; block != end_; ++block) {
    if (!is_earliest || block->last_step >= first_step) *kept++ = *block;
  }
  bytes = round_up(std::min(bytes, kTooLarge), kAlignment);
  int64_t offset = 0;
  for (const Block* block = alive_; block != kept && block->begin - offset < bytes; ++block) {
    if (block->last_step >= first_step && block->first_step <= last_step)
      offset = std::max(offset, block->end);
  }
  Block* next = kept;
  for (; next != alive_ && next[-1].begin > offset; --next) *next = next[-1];
  end_ = kept + 1;
  *next = {offset, std::min(offset + bytes, kTooLarge), first_step, last_step};
  size_ = std::max(size_, next->end);
  return offset;
}

}  // namespace taper
