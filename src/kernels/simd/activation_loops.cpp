// Apart from the other functions, because the linker keeps all of a file's constants or none.
#define TAPER_ANY_LANES
#include "kernels/elementwise/float_loops.h"
#include "kernels/simd/elementwise.h"
#include "kernels/simd/math.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {

void exp_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<math::exp>(out, a, count);
}

void tanh_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<math::tanh>(out, a, count);
}

void sigmoid_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<math::sigmoid>(out, a, count);
}

void silu_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<math::silu>(out, a, count);
}

void gelu_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<math::gelu>(out, a, count);
}

void hardswish_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<math::hardswish>(out, a, count);
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();
