// Places buffers in one block of memory, so that those alive at the same time do not overlap.
#pragma once

#include <cstdint>

namespace taper {

class ArenaLayout {
 public:
  struct Block {
    int64_t begin;
    int64_t end;
    int64_t first_step;
    int64_t last_step;
  };

  // Sizes stop here, so that none overflows.
  static constexpr int64_t kTooLarge = int64_t{1} << 61;

  // `room` has a Block for each buffer that will be placed.
  explicit ArenaLayout(Block* room) : alive_(room), end_(room) {}

  // Returns the lowest aligned offset that is free from `first_step` to `last_step`. With `is_earliest`, no
  // buffer that is still to come starts before this one, so that the dead can be forgotten.
  int64_t place(int64_t bytes, int64_t first_step, int64_t last_step, bool is_earliest = true);

  int64_t size() const { return size_; }

 private:
  Block* alive_;  // by offset
  Block* end_;
  int64_t size_ = 0;
};

}  // namespace taper
