// Shares out the memory that a compiled model's caller lends it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/context.h"
#include "device/c_types.h"
#include "runtime/executor.h"

namespace taper::device {

// For one run: its Context, and where its arenas, outputs and scratch come from.
class LentMemory final : public Context, public RunMemory {
 public:
  struct Slot {
    std::byte* data;
    int64_t bytes;
  };

  // What taking so many bytes uses up.
  static int64_t share(int64_t bytes) { return (bytes + kAlignment - 1) & -kAlignment; }

  LentMemory(const kernels::Cpu& processor, const taper_compiled_options& options, std::span<Slot> slots,
             void* block, size_t bytes);

  std::byte* arena(int64_t slot, int64_t bytes) override;
  void* output(int64_t index, const View& view) override;

  // The bytes that the run had asked for when it found too few, or 0.
  int64_t lacked() const { return lacked_; }

 private:
  static std::byte* grow(Context& context, int64_t bytes);
  std::byte* take(int64_t bytes);

  const taper_compiled_options& options_;
  Slot* slots_;
  uintptr_t free_;
  uintptr_t end_;
  int64_t asked_ = kAlignment;
  int64_t lacked_ = 0;
};

}  // namespace taper::device
