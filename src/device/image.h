// A compiled model's plans, and what ties them together: one block of words, which is stored compressed.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "runtime/plan.h"

namespace taper::device {

// Memory that the plans know as a constant.
struct Block {
  static constexpr int64_t kStored = -1;  // it is used where it lies in the weights
  static constexpr int64_t kState = -2;   // the plans write it, and it starts as the weights have it

  int64_t bytes;
  int64_t recipe;  // one of those, or the plan that computes it when the model is opened
};

// An argument of type Any.
struct Object {
  static constexpr int64_t kBody = -1;

  int64_t symbol;  // in Description::symbols, or kBody
  int64_t index;   // the body's plan, or a format's place among those of its symbol
};

// Its first plan is a gate, with no steps. The gate's symbols are the sizes that a caller gives, and its
// checks are the export's conditions. Its numbers are the symbols of the plans that follow, and then the
// shapes of the inputs. Of those plans, a call takes the first whose assumptions hold.
struct ProgramPlans {
  int64_t gate;
  int64_t end;
  int64_t symbols;
};

// The head of the block. All plans index the same kernels, loops, objects and constants.
struct Image {
  static constexpr int64_t kAnyLevel = -1;

  int64_t fingerprint;  // which the weights repeat
  int64_t only_level;   // in kKnownLevels
  int64_t kernels;      // without the planner's steps
  int64_t loops;
  int64_t plans;
  int64_t executor_bytes;  // the most that any plan needs, as are the next two
  int64_t arena_slots;
  int64_t gate_numbers;
  int64_t packs_alone;  // 1 if a recipe takes scratch, of which there is only one thread's
  Table<Block> blocks;  // the state first, and each after those that it is made of
  Table<Object> objects;
  Table<ProgramPlans> programs;

  // The plans follow each other.
  Plan* first_plan() { return reinterpret_cast<Plan*>(programs.end()); }
};

inline Plan* plan_after(Plan& plan) {
  return reinterpret_cast<Plan*>(reinterpret_cast<std::byte*>(&plan) + plan.block_bytes);
}

// Replaces each index by its distance from the last of its kind, or back. Equal layers then have equal words.
template <bool kToDistances>
void convert_indices(Plan& plan) {
  const auto convert = [](int64_t& field, uint64_t& last) {
    const auto given = static_cast<uint64_t>(field);
    field = static_cast<int64_t>(kToDistances ? given - last : given + last);
    last = kToDistances ? given : given + last;
  };
  std::array<uint64_t, 16> last{};
  for (Operand& operand : plan.operands) convert(operand.first, last[static_cast<size_t>(operand.kind)]);
  for (Buffer& buffer : plan.buffers) {
    convert(buffer.index, last[6 + static_cast<size_t>(buffer.kind)]);
    convert(buffer.first_step, last[12]);
    uint64_t first_step = last[12];
    convert(buffer.last_step, first_step);
  }
  for (PlannedView& view : plan.views) {
    convert(view.buffer, last[13]);
    convert(view.numbers, last[14]);
  }
  for (Step& step : plan.steps) convert(step.operands, last[15]);
}

// Small numbers of either sign become small, and so do the rows of a SymInt.
constexpr uint64_t shortened(uint64_t word) {
  const uint64_t turned = std::rotl(word, 1);
  return turned << 1 ^ (0 - (turned >> 63));
}
constexpr uint64_t lengthened(uint64_t code) { return std::rotr(code >> 1 ^ (0 - (code & 1)), 1); }

// The words are stored as pieces: some words as they are, shortened, and then a run that repeats earlier
// ones. A piece begins with this byte. Its other numbers have 7 bits to a byte.
struct PieceHead {
  static constexpr uint8_t kMostWords = 3;    // with this many, the rest of the count follows
  static constexpr uint8_t kMostLength = 31;  // and the same after the words
  static constexpr int kLengthShift = 3;
  static constexpr uint8_t kNewDistance = 4;  // which comes last; otherwise it stays
};

// Its indices are stored as distances.
Image& unpack_image(const uint8_t* packed, uint64_t* words, int64_t count);

}  // namespace taper::device
