#include "core/view.h"

#include <cstring>

#include "core/sizes/dims.h"

namespace taper {

View view_of(const Tensor& tensor) {
  return {static_cast<std::byte*>(tensor.data()), tensor.shape().data(), tensor.strides().data(),
          static_cast<int32_t>(tensor.shape().size()), tensor.dtype()};
}

void copy_elements(const View& from, const View& to) {
  const auto element = static_cast<int64_t>(element_size(from.dtype));
  // Trailing dimensions that are contiguous on both sides move as one run.
  int64_t rank = from.rank;
  int64_t run = 1;
  while (rank > 0 && from.strides[rank - 1] == run && to.strides[rank - 1] == run) run *= from.shape[--rank];

  Ints position = Ints::filled(rank, 0);
  int64_t source = 0;
  int64_t target = 0;
  for (int64_t left = from.numel(); left > 0; left -= run) {
    std::memcpy(to.data + target * element, from.data + source * element, run * element);
    for (int64_t dim = rank - 1; dim >= 0; --dim) {
      const int64_t step = position[dim] + 1 < from.shape[dim] ? 1 : -position[dim];
      position[dim] += step;
      source += step * from.strides[dim];
      target += step * to.strides[dim];
      if (step == 1) break;
    }
  }
}

}  // namespace taper
