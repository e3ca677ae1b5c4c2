#include "ops/images/sliding.h"

#include "ops/ops.h"

namespace taper {

Ints per_dimension(const Ints& values, int64_t count, int64_t lowest) {
  constexpr int64_t kLargest = INT32_MAX;  // so that kernels can multiply two of them
  const bool in_range =
      std::ranges::all_of(values, [&](int64_t value) { return value >= lowest && value <= kLargest; });
  if (!in_range || (values.size() != 1 && values.size() != count)) {
    fail("{} must be {} numbers from {} to {}", values, count, lowest, kLargest);
  }
  return values.size() == count ? values : Ints::filled(count, values[0]);
}

void slide_over(Value images, const Ints& after, bool ceil_mode, Sliding& sliding) {
  sliding.output = {};
  for (int64_t dim = 0; dim < sliding.size.size(); ++dim) {
    const int64_t stride = sliding.stride[dim];
    const SymInt extent = images.size(1 + dim) + sliding.padding[dim];
    const SymInt room = extent + after[dim] - SymInt(sliding.size[dim] - 1) * sliding.dilation[dim] - 1;
    // With ceil_mode, the last window may stick out, but must start before the far padding.
    const SymInt last =
        ceil_mode ? symbolic_min(ceil_div(room, stride), (extent - 1) / stride) : room / stride;
    require(last >= 0, "a window of {} does not fit in an image of {}", sliding.size,
            images.shape().slice(1, images.rank() - 1));
    sliding.output.push_back(last + 1);
  }
}

Value sliding_windows(Value images, const Sliding& sliding, Scalar fill) {
  for (int64_t dim = 0; dim < sliding.size.size(); ++dim) {
    const SymInt needed = (sliding.output[dim] - 1) * sliding.stride[dim] +
                          SymInt(sliding.size[dim] - 1) * sliding.dilation[dim] + 1;
    const SymInt after = symbolic_max(needed - sliding.padding[dim] - images.size(1 + dim), 0);
    images = slice(pad(images, 1 + dim, sliding.padding[dim], after, fill), 1 + dim, 0, needed);
  }
  for (int64_t dim = 0; dim < sliding.size.size(); ++dim) {
    images = window(images, 1 + dim, sliding.size[dim], sliding.stride[dim], sliding.dilation[dim]);
  }
  return images;
}

Value overlap_add(Value windows, const Sliding& sliding, const Shape& image) {
  const int64_t rank = image.size();
  Value pixels = 0;
  Value inside = true;
  for (int64_t dim = 0; dim < rank; ++dim) {
    const Value at =
        along(iota(sliding.output[dim]) * sliding.stride[dim] - sliding.padding[dim], dim, 2 * rank) +
        along(iota(sliding.size[dim]) * sliding.dilation[dim], rank + dim, 2 * rank);
    pixels = pixels * image[dim] + at;
    inside = inside & (at >= 0) & (at < image[dim]);
  }
  // What falls in the padding goes to one spare pixel at the end.
  const SymInt area = product(image);
  const Value sums =
      scatter(full({windows.size(0), area + 1, windows.size(-1)}, 0, windows.dtype()), 1,
              along(where(inside, pixels, area), 1, 3), flatten(windows, 1, -2), Combine::kSum);
  return unflatten(slice(sums, 1, 0, area), 1, image);
}

Value to_images(Value x, int64_t spatial_rank) {
  require_rank(x, spatial_rank + 1, spatial_rank + 2);
  return move_dim(x.rank() == spatial_rank + 1 ? unsqueeze(x, 0) : x, 1, -1);
}

Value from_images(Value images, int64_t rank) {
  const Value x = move_dim(images, -1, 1);
  return x.rank() > rank ? drop_dim(x, 0) : x;
}

void add_height(Value& images, Sliding& sliding) {
  images = unsqueeze(images, 1);
  for (Ints* list : {&sliding.size, &sliding.stride, &sliding.dilation}) list->insert(0, 1);
  sliding.padding.insert(0, 0);
  sliding.output.insert(0, 1);
}

kernels::Window kernel_window(Extents size, Extents stride, Extents dilation, Extents padding) {
  return {{size[0], size[1]}, {stride[0], stride[1]}, {dilation[0], dilation[1]}, {padding[0], padding[1]}};
}

}  // namespace taper
