// Places buffers in one block of memory, so that those alive at the same time do not overlap.
#pragma once

#include <cstdint>
#include <vector>

namespace taper {

class ArenaLayout {
 public:
  void clear();

  // Returns the lowest aligned offset that is free from `first_step` to `last_step`. Buffers are placed in
  // the order of their first steps.
  int64_t place(int64_t bytes, int64_t first_step, int64_t last_step);

  int64_t size() const { return size_; }

 private:
  struct Block {
    int64_t begin;
    int64_t end;
    int64_t last_step;
  };

  std::vector<Block> alive_;  // by offset
  int64_t size_ = 0;
};

}  // namespace taper
