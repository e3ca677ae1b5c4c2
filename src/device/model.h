// A compiled model at work. It lies at the start of its caller's memory, and all that it keeps follows it.
#pragma once

#include <array>
#include <cstdint>

#include "device/api.h"
#include "device/image.h"
#include "device/lent_memory.h"
#include "device/weights.h"
#include "kernels/simd_level.h"

namespace taper::device {

struct SizeRules {
  Evaluate* evaluate;
};

class Model {
 public:
  // The memory from `this` on that a linked model takes. Its blocks, and what makes them, lie beyond.
  static int64_t linked_bytes(const Image& image, int64_t image_words);

  // Takes each step below, within the memory up to `end`.
  taper_compiled_status open(const Description& description, const void* weights, size_t bytes,
                             const taper_compiled_options* options, std::byte* end);

  // Where the image is unpacked to.
  uint64_t* image_words();

  // It touches no block, so that plans can be measured without any.
  void link(Image& image, const Description& description);

  void reset();

  // Chooses the plan that the next run() takes.
  taper_compiled_status bind(int program, const int64_t* sizes);
  void unbind() { program_ = -1; }
  Status bind_plan(int64_t plan, const int64_t* symbols = nullptr, int64_t count = 0);

  // What the bound plan takes of an arena, up to the first size that depends on data.
  int64_t arena_bytes();

  taper_compiled_status run(const void* const* inputs, Output* outputs, void* arena, size_t bytes);

  // Notes why, for message().
  taper_compiled_status refuse(taper_compiled_status code, const Status& why);

  const char* message() const { return message_.data(); }
  bool is_loaded() const { return weights_ != nullptr; }
  std::span<std::byte> state() const { return {blocks_, state_end_}; }
  const Executor& executor() const { return *executor_; }

  // After bind(): the sizes of all inputs in a row.
  const int64_t* input_sizes() const { return numbers_ + image_->programs[program_].symbols; }

  kernels::Cpu cpu;

 private:
  taper_compiled_status choose_cpu(int64_t only_level);
  taper_compiled_status load(const void* weights, size_t bytes, std::byte* end);
  void place(const Image& image, int64_t image_words);
  LentMemory lend(void* block, size_t bytes) const;

  taper_compiled_options options_{};
  RandomState random_;
  const WeightsHeader* weights_ = nullptr;
  Image* image_ = nullptr;
  Executor* executor_ = nullptr;
  int program_ = -1;  // the one that is bound to sizes_

  KernelFunction** kernels_ = nullptr;
  kernels::AnyLoop* loops_ = nullptr;
  const void** objects_ = nullptr;
  const void** constants_ = nullptr;
  LinkedPlan* plans_ = nullptr;
  LentMemory::Slot* slots_ = nullptr;
  int64_t* sizes_ = nullptr;
  int64_t* numbers_ = nullptr;  // the gate's
  std::byte* executor_state_ = nullptr;
  std::byte* blocks_ = nullptr;
  std::byte* state_end_ = nullptr;
  std::byte* end_ = nullptr;
  std::array<char, 200> message_{};
};

}  // namespace taper::device
