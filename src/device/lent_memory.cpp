#include "device/lent_memory.h"

#include <algorithm>

#include "core/dtype.h"

namespace taper::device {

LentMemory::LentMemory(const kernels::Cpu& processor, const taper_compiled_options& options,
                       std::span<Slot> slots, void* block, size_t bytes)
    : Context(processor, {std::max(options.threads, 1), options.run_tasks, options.user}, grow),
      options_(options),
      slots_(slots.data()),
      free_(reinterpret_cast<uintptr_t>(block)),
      end_(free_ + bytes) {
  for (Slot& slot : slots) slot.bytes = -1;
}

std::byte* LentMemory::take(int64_t bytes) {
  const auto wanted = static_cast<uint64_t>(share(bytes));
  asked_ += static_cast<int64_t>(wanted);
  for (bool has_grown = false;; has_grown = true) {
    const uintptr_t start = (free_ + kAlignment - 1) & ~uintptr_t{kAlignment - 1};
    if (free_ != 0 && start <= end_ && wanted <= end_ - start) {
      free_ = start + wanted;
      return reinterpret_cast<std::byte*>(start);  // NOLINT(performance-no-int-to-ptr)
    }
    // As much again as so far, so that there are few blocks.
    const auto more = static_cast<size_t>(asked_);
    if (has_grown || options_.more_memory == nullptr || more != static_cast<uint64_t>(asked_)) break;
    free_ = reinterpret_cast<uintptr_t>(options_.more_memory(options_.user, more));
    end_ = free_ + more;
  }
  lacked_ = asked_;
  return nullptr;
}

std::byte* LentMemory::grow(Context& context, int64_t bytes) {
  std::byte* const block = static_cast<LentMemory&>(context).take(bytes);
  if (block == nullptr && context.escape != nullptr) context.escape->leave(*context.escape);
  return block;
}

std::byte* LentMemory::arena(int64_t slot, int64_t bytes) {
  Slot& own = slots_[slot];
  if (bytes > own.bytes) own = {take(bytes), bytes};
  return own.data;
}

void* LentMemory::output(int64_t /*index*/, const View& view) {
  return take(view.numel() * static_cast<int64_t>(element_size(view.dtype)));
}

}  // namespace taper::device
