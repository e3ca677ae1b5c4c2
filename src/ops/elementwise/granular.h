// Loops of cheap functions, which the compiler turns into vector code because they work on whole granules.
#pragma once

#include "graph/implement.h"

namespace taper {

// Operands that kFunction does not take are not read. A bool is a uint8_t here.
template <auto kFunction, class Result, class... Ts>
void granular_loop(void* __restrict out, const void* a, const void* b, const void* c, int64_t count) {
  const std::array operands = {a, b, c};
  [&]<size_t... kAt>(std::index_sequence<kAt...>) {
    for (int64_t first = 0; first < count; first += kernels::kLoopGranule) {
#ifndef __clang__
#pragma GCC ivdep
#endif
      for (int64_t i = 0; i < kernels::kLoopGranule; ++i)
        static_cast<Result*>(out)[first + i] = kFunction(static_cast<const Ts*>(operands[kAt])[first + i]...);
    }
  }
  (std::index_sequence_for<Ts...>());
}

template <auto kFunction, class Result, class... Ts>
constexpr kernels::LoopFunction* granular_loop_of(Result (* /*function*/)(Ts...)) {
  return granular_loop<kFunction, Result, Ts...>;
}

template <auto kFunction>
constexpr Loop granular(const Operator& op, DType operand, DType result) {
  return {code_for(op, Entry::Kind::kLoop, operand), result, granular_loop_of<kFunction>(kFunction)};
}

}  // namespace taper
