#include "kernels/images/pool.h"

#include "kernels/images/sliding.h"

namespace taper::kernels {

void max_pool(Context& context, const Window& window, const View& x, const View& out) {
  slide(context, slide_max[context.cpu], window, x, nullptr, {}, out);
}

void sum_pool(Context& context, const Window& window, const View& x, const View& out) {
  slide(context, slide_sum[context.cpu], window, x, nullptr, {}, out);
}

}  // namespace taper::kernels
