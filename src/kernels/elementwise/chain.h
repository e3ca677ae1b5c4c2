// Runs a chain of elementwise loops block by block, so that intermediate values never leave L1.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/context.h"
#include "core/view.h"
#include "kernels/elementwise/loop.h"

namespace taper::kernels {

// Registers below the number of inputs are those inputs. The rest are temporaries, each a block of elements
// of up to 8 bytes. Unused operands are register 0.
struct Instruction {
  uint16_t loop = 0;    // in the table that comes with the program
  uint16_t result = 0;  // a temporary, and none of the operands
  std::array<uint16_t, 3> operands{};
  uint16_t element_bytes = 8;  // of the result
};

inline constexpr int64_t kMaxChainInputs = 16;
inline constexpr int64_t kMaxChainRegisters = 64;

// The last instruction's result goes to `out`. The inputs have its shape, and all have any strides and dtype.
Status run_chain(Context& context, std::span<const Instruction> program, const AnyLoop* loops,
                 std::span<const View> inputs, const View& out);

}  // namespace taper::kernels
