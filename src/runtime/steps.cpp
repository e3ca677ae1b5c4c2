#include "runtime/steps.h"

#include <bit>
#include <cstring>

#include "kernels/elementwise/chain.h"
#include "kernels/layout/copy.h"

namespace taper {

Status copy_step(Context& context, const KernelArg* args) {
  // They are one where the caller has an input stand for the output that returns it.
  if (args[0].view().data != args[1].view().data) kernels::copy(context, args[0].view(), args[1].view());
  return {};
}

Status chain_step(Context& context, const KernelArg* args) {
  const size_t length = args[0].count / sizeof(kernels::Instruction);
  return kernels::run_chain(context, {static_cast<const kernels::Instruction*>(args[0].data), length},
                            static_cast<const kernels::AnyLoop*>(args[1].data), args[2].items<View>(),
                            args[3].view());
}

int64_t element_bits(int64_t word, DType dtype) {
  return dtype == DType::kFloat32 ? std::bit_cast<uint32_t>(static_cast<float>(std::bit_cast<double>(word)))
                                  : word;
}

Status number_step(Context& /*context*/, const KernelArg* args) {
  const View& out = args[1].view();
  const int64_t bits = element_bits(args[0].number(), out.dtype);
  std::memcpy(out.data, &bits, element_size(out.dtype));
  return {};
}

}  // namespace taper
