#include "kernels/float_loops.h"
#include "kernels/simd/target.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {

void add_loop(void* out, const void* a, const void* b, const void* /*c*/, int64_t count) {
  const hn::ScalableTag<float> d;
  for (int64_t i = 0; i < count; i += static_cast<int64_t>(hn::Lanes(d))) {
    const auto sum = hn::Add(hn::LoadU(d, static_cast<const float*>(a) + i),
                             hn::LoadU(d, static_cast<const float*>(b) + i));
    hn::StoreU(sum, d, static_cast<float*>(out) + i);
  }
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();
