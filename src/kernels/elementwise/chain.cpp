#include "kernels/elementwise/chain.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "kernels/layout/move.h"
#include "kernels/loop_nest.h"
#include "kernels/ranges.h"

namespace taper::kernels {
namespace {

constexpr int64_t kBlockElements = 512;  // or as many bytes as fill a register, where all are bytes
constexpr int64_t kWidestElement = 8;

// In the nest, `out` is operand 0 and the inputs follow.
static_assert(kMaxChainInputs + 1 <= kMaxNestOperands);

// How an operand's elements lie, in the order of the walk.
enum class Spacing : uint8_t {
  kUneven,
  kEven,        // one step apart within a block
  kContiguous,  // within a block
  kDense,       // contiguous from block to block too
};

// A block is the whole of each axis below `top_`, and a stretch of that one.
class Chain {
 public:
  Chain(const Cpu& cpu, std::span<const Instruction> program, const AnyLoop* loops, int64_t registers,
        std::span<const View> inputs, const View& out)
      : cpu_(cpu), program_(program), loops_(loops), nest_(out, inputs), registers_(registers) {}

  Status run(Context& context) {
    choose_block();
    const ptrdiff_t share = registers_ * register_bytes_;
    auto* const scratch = context.scratch<std::byte>(share * context.workers());
    if (nest_.numel == 0 || context.measuring) return {};
    for (ptrdiff_t operand = 0; operand < nest_.operands; ++operand) {
      spacing_[operand] = spacing_of(operand);
      // A loop's result must not overlap its operands.
      if (operand > 0 && nest_.data[operand] == nest_.data[0])
        spacing_[0] = std::min(spacing_[0], Spacing::kEven);
    }
    for_ranges(
        context, nest_.tile_count(), nest_.numel * (std::ssize(program_) + nest_.operands),
        [&](int64_t first, int64_t last, int worker) { run_blocks(first, last, scratch + worker * share); });
    return failure_.status();
  }

 private:
  void choose_block() {
    ptrdiff_t widths = 0;
    for (const Instruction& step : program_) widths |= step.element_bytes;
    for (ptrdiff_t operand = 0; operand < nest_.operands; ++operand) widths |= nest_.element_bytes[operand];
    const ptrdiff_t block = widths == 1 ? kBlockElements * kWidestElement : kBlockElements;
    // One cache line between them keeps them from all falling in the same cache sets. With wider gaps, a long
    // chain would crowd into half of L1.
    const ptrdiff_t held = std::min<int64_t>(block, (nest_.numel + kAlignment - 1) & -kAlignment);
    register_bytes_ = held * static_cast<int64_t>(std::bit_floor<uint64_t>(widths)) + kAlignment;
    if (nest_.numel == 0) return;
    while (top_ + 1 < nest_.rank && nest_.axes[top_ + 1].size > 1 &&
           slice_ * nest_.axes[top_].size <= block) {
      nest_.axes[top_].tile = nest_.axes[top_].size;
      slice_ *= nest_.axes[top_++].size;
    }
    Axis& axis = nest_.axes[top_];
    axis.tile = axis.size;
    if (slice_ * axis.size <= block) return;
    axis.tile = block / slice_;
    // Blocks of whole granules can be used where they lie.
    const int64_t multiple = std::max<int64_t>(kLoopGranule >> std::countr_zero<uint64_t>(slice_), 1);
    if (axis.tile > multiple) axis.tile &= -multiple;
  }

  Spacing spacing_of(ptrdiff_t operand) const {
    const ptrdiff_t step = nest_.axes[0].steps[operand];
    ptrdiff_t even_axes = 1;
    for (ptrdiff_t reach = step * nest_.axes[0].size; even_axes < nest_.rank; ++even_axes) {
      const Axis& axis = nest_.axes[even_axes];
      if (axis.size > 1 && axis.steps[operand] != reach) break;
      reach *= axis.size;
    }
    if (even_axes <= top_) return Spacing::kUneven;
    if (step != nest_.element_bytes[operand]) return Spacing::kEven;
    return even_axes == nest_.rank ? Spacing::kDense : Spacing::kContiguous;
  }

  // Moves `size` positions of `axis`, which hold `slice` elements each, between an operand and its register.
  [[gnu::noinline]] void transfer_axis(ptrdiff_t operand, std::byte* memory, std::byte* packed,
                                       ptrdiff_t axis, ptrdiff_t size, ptrdiff_t slice) const {
    const ptrdiff_t element = nest_.element_bytes[operand];
    Sweep inner{slice, element, nest_.axes[0].steps[operand]};
    Sweep outer{size, slice * element, nest_.axes[axis].steps[operand]};
    if (axis > 1) {
      const ptrdiff_t below = nest_.axes[axis - 1].size;
      for (ptrdiff_t i = 0; i < size; ++i) {
        transfer_axis(operand, memory + i * outer.from_step, packed + i * outer.to_step, axis - 1, below,
                      slice / below);
      }
      return;
    }
    if (operand == 0) {
      std::swap(inner.to_step, inner.from_step);
      std::swap(outer.to_step, outer.from_step);
      std::swap(memory, packed);
    }
    move_tile(cpu_, packed, memory, element, inner, outer);
  }

  // An input's block goes to its register, and the result's comes from it.
  [[gnu::noinline]] void transfer(ptrdiff_t operand, const Cursor& at, std::byte* packed) const {
    const ptrdiff_t size = at.extent(top_);
    if (spacing_[operand] == Spacing::kUneven) {
      transfer_axis(operand, at.data(operand), packed, top_, size, slice_);
    } else {
      transfer_axis(operand, at.data(operand), packed, 0, 1, size * slice_);
    }
  }

  [[gnu::noinline]] int64_t elements_before(int64_t block) const {
    const Axis& axis = nest_.axes[top_];
    const int64_t blocks = ceil_div(axis.size, axis.tile);
    return (block / blocks * axis.size + block % blocks * axis.tile) * slice_;
  }

  void run_blocks(int64_t first, int64_t last, std::byte* scratch) {
    std::array<std::byte*, kMaxChainRegisters> registers;
    for (ptrdiff_t i = 0; i < registers_; ++i) registers[i] = scratch + i * register_bytes_;
    // What each input's register holds.
    std::array<const std::byte*, kMaxNestOperands> held_from;
    std::array<ptrdiff_t, kMaxNestOperands> held_count;
    for (ptrdiff_t operand = 1; operand < nest_.operands; ++operand) held_count[operand] = 0;

    const bool is_large = !kIsMicrocontroller && nest_.numel > (1 << 16) && program_.size() > 2;
    int64_t left = last - first == 1 ? 0 : elements_before(last) - elements_before(first);
    for (Cursor at(nest_, first);; at.advance()) {
      const ptrdiff_t count = at.extent(top_) * slice_;
      const ptrdiff_t padded = (count + kLoopGranule - 1) & -kLoopGranule;
      // Loops may run over the end of a dense block into later ones, as long as those are this call's.
      const auto is_direct = [&](ptrdiff_t operand) {
        return spacing_[operand] >= Spacing::kContiguous &&
               (padded == count || (spacing_[operand] == Spacing::kDense && padded <= left));
      };

      for (ptrdiff_t operand = 1; operand < nest_.operands; ++operand) {
        std::byte* packed = scratch + (operand - 1) * register_bytes_;
        const bool direct = is_direct(operand);
        registers[operand - 1] = direct ? at.data(operand) : packed;
        if (direct || (held_count[operand] >= count && held_from[operand] == at.data(operand))) continue;
        if (padded != count) clear_last_granule(packed, padded, nest_.element_bytes[operand]);
        transfer(operand, at, packed);
        held_from[operand] = at.data(operand);
        held_count[operand] = count;
      }

      const bool direct = is_direct(0);
      for (const Instruction& step : program_) {
        void* const out = direct && &step == &program_.back() ? at.data(0) : registers[step.result];
        const auto [a, b, c] = step.operands;
        const AnyLoop& loop = loops_[step.loop];
        // Memory would lie idle while the loops in the middle work in L1, so each fetches an operand's next
        // block.
        const int64_t ahead = &step - program_.data() - 1;
        if (is_large && ahead >= 0 && ahead < nest_.operands && spacing_[ahead] == Spacing::kDense) {
          const int64_t bytes = count * nest_.element_bytes[ahead];
          const uintptr_t next = reinterpret_cast<uintptr_t>(at.data(ahead)) + bytes;
          for (int64_t line = 0; line < bytes; line += kAlignment)
            __builtin_prefetch(
                reinterpret_cast<const void*>(next + line));  // NOLINT(performance-no-int-to-ptr)
        }
        if (loop.plain != nullptr) {
          loop.plain(out, registers[a], registers[b], registers[c], count);
        } else if (const Status status = loop.checked(out, registers[a], registers[b], registers[c], count);
                   !status.ok()) {
          return failure_.note(first, status);
        }
      }
      if (!direct) transfer(0, at, registers[program_.back().result]);

      if (++first == last) return;
      left -= count;
    }
  }

  // Stale bytes in the padding could be subnormal floats, which are slow, or bools that are neither 0 nor 1.
  static void clear_last_granule(std::byte* packed, ptrdiff_t padded, ptrdiff_t element) {
    std::memset(packed + (padded - kLoopGranule) * element, 0, kLoopGranule * element);
  }

  const Cpu& cpu_;
  std::span<const Instruction> program_;
  const AnyLoop* loops_;
  LoopNest nest_;
  ptrdiff_t top_ = 0;
  ptrdiff_t slice_ = 1;  // the elements at one position of the top axis
  ptrdiff_t registers_;
  ptrdiff_t register_bytes_ = 0;
  FirstFailure failure_;
  std::array<Spacing, kMaxNestOperands> spacing_;
};

}  // namespace

Status run_chain(Context& context, std::span<const Instruction> program, const AnyLoop* loops,
                 std::span<const View> inputs, const View& out) {
  int64_t registers = 0;
  for (const Instruction& step : program) registers = std::max<int64_t>(registers, step.result + 1);
  return Chain(context.cpu, program, loops, registers, inputs, out).run(context);
}

}  // namespace taper::kernels
