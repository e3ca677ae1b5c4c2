// The matrix product for the compute types that have no SIMD kernel.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/context.h"
#include "core/view.h"
#include "kernels/elementwise/elements.h"

namespace taper::kernels {

// As batched_gemm.
template <class T>
void plain_matmul(Context& context, const View& a, const View& b, const View& out) {
  if (out.numel() == 0) return;
  const int64_t columns = out.size(-1);
  context.run_tasks(out.numel() / columns, [&](int64_t row, int /*worker*/) {
    const T* left = a.as<T>() + row % out.size(-2) * a.stride(-2);
    const T* right = b.as<T>();
    int64_t batch = row / out.size(-2);
    for (int64_t dim = out.rank - 3; dim >= 0; batch /= out.size(dim--)) {
      left += batch % out.size(dim) * a.stride(dim);
      right += batch % out.size(dim) * b.stride(dim);
    }
    T* const sums = out.as<T>() + row * columns;
    std::fill_n(sums, columns, T{0});
    for (int64_t k = 0; k < a.size(-1); ++k) {
      const T factor = left[k * a.stride(-1)];
      for (int64_t j = 0; j < columns; ++j) {
        sums[j] = element::add(sums[j], element::mul(factor, right[k * b.stride(-2) + j * b.stride(-1)]));
      }
    }
  });
}

}  // namespace taper::kernels
