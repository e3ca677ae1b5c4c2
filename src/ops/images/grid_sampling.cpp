// Reads images at coordinates that are data, from -1 to 1 across each dimension.
#include "graph/implement.h"
#include "kernels/images/sample.h"
#include "ops/images/resampling.h"
#include "ops/ops.h"

namespace taper {

extern const Operator kSamplePoints;

namespace {

enum GridMode { kGridLinear, kGridNearest, kGridCubic };
enum GridPadding { kGridZeros, kGridBorder, kGridReflection };

struct GridAxis {
  SymInt size;
  int64_t padding;
  bool align_corners;

  // From one edge to the other, in pixels.
  SymInt span() const { return align_corners ? size - 1 : size; }
  double margin() const { return align_corners ? 0 : 0.5; }

  // In half precision PyTorch rounds each step, which moves a point by a visible part of a pixel.
  Value in_pixels(Value coordinate) const {
    return rounded(rounded(rounded(coordinate + 1) * span() / 2) - margin());
  }

  Value folded_inside(Value at) const {
    if (padding == kGridZeros) return at;
    if (padding == kGridReflection) {
      const SymInt period = 2 * symbolic_max(span(), 1);
      const Value phase = fmod(abs(rounded(at + margin())), period);
      at = rounded(rounded(minimum(phase, Value(period) - phase)) - margin());
    }
    // A NaN goes to zero, and the edges have no gradient.
    return where(at > 0, where(at < size - 1, at, size - 1), 0);
  }
};

// The pixels that each point is made of along one dimension, and their shares. Both are [taps, points].
struct GridTaps {
  Value pixels;
  Value weights;
};

GridTaps grid_taps(Value coordinates, const GridAxis& axis, int64_t mode) {
  Value at = unsqueeze(axis.in_pixels(coordinates), 0);
  if (mode != kGridCubic) at = axis.folded_inside(at);
  at = cast(at, compute_type(at.dtype()));
  Value pixels = round(at);
  Value weights = full_like(at, 1);
  if (mode != kGridNearest) {
    const Value offsets = unsqueeze(mode == kGridCubic ? iota(4) - 1 : iota(2), 1);
    const Value fraction = at - floor(at);
    const Value distance = where(offsets > 0, offsets - fraction, fraction - offsets);
    pixels = floor(at) + offsets;
    weights = mode == kGridCubic ? cubic_weight(distance) : 1 - distance;
  }
  return {mode == kGridCubic ? axis.folded_inside(pixels) : pixels, weights};
}

// As kernels::sample. The images count as one list of pixels, so the batch is the outermost dimension.
Value sample_parts(Value images, Values pixels, Values shares, bool keeps_nan) {
  require_rank(images, std::ssize(pixels) + 2, std::ssize(shares) + 2);
  if (pixels.empty() || pixels.size() != shares.size()) fail("each dimension needs its pixels and weights");
  const SymInt points = pixels[0].size(1);
  const SymInt batch = images.size(0);
  const Value image = broadcast_to(unsqueeze(iota(batch), 1), {batch, points / symbolic_max(batch, 1)});
  Value positions = reshape(image, {1, points});
  Value inside = full({1, 1}, true, DType::kBool);
  Value weights = full({1, 1}, 1, images.dtype());
  for (int64_t dim = 0; dim < std::ssize(pixels); ++dim) {
    const Value at = pixels[dim];
    for (const Value table : {at, shares[dim]}) {
      require_same_dtype(images, table);
      require_same_shape(table.shape(), {at.size(0), points});
    }
    const Value fits = (at >= 0) & (at < images.size(1 + dim));
    positions = flatten(
        unsqueeze(positions, 1) * images.size(1 + dim) + cast(where(fits, at, 0), DType::kInt64), 0, 1);
    inside = flatten(unsqueeze(inside, 1) & fits, 0, 1);
    weights = flatten(unsqueeze(weights, 1) * shares[dim], 0, 1);
  }
  require((positions.size(0) > 0) & (positions.size(0) <= kernels::kMaxSampleTaps),
          "there are too many taps");
  const Value counted = keeps_nan ? inside | isnan(weights) : inside;
  return resample(as_matrix(images), 0, transpose(where(counted, positions, -1), 0, 1),
                  transpose(weights, 0, 1));
}

void sample_kernel(Context& context, Dense images, std::span<const Dense> pixels,
                   std::span<const Dense> weights, bool keeps_nan, Dense out) {
  std::array<View, 2 * kMaxRank> views;
  std::ranges::copy(weights, std::ranges::copy(pixels, views.begin()).out);
  kernels::sample(context, images, std::span(views).first(pixels.size()),
                  std::span(views).subspan(pixels.size(), weights.size()), keeps_nan, out);
}

Value grid_sampler(Value x, Value grid, int64_t mode, int64_t padding, bool align_corners) {
  require_rank(x, 4, 5);
  require_rank(grid, x.rank(), x.rank());
  require_float(x);
  require_same_dtype(x, grid);
  require((grid.size(0) == x.size(0)) & (grid.size(-1) == x.rank() - 2), "the grid {} does not fit {}", grid,
          x);
  if (mode < kGridLinear || mode > kGridCubic || padding < kGridZeros || padding > kGridReflection)
    fail("{} and {} are not modes of interpolation and padding", mode, padding);

  std::vector<Value> pixels;
  std::vector<Value> weights;
  for (int64_t dim = 2; dim < x.rank(); ++dim) {
    // The grid's coordinates begin with the last dimension.
    const GridTaps taps = grid_taps(select(as_matrix(grid), 1, x.rank() - 1 - dim),
                                    {x.size(dim), padding, align_corners}, mode);
    pixels.push_back(taps.pixels);
    weights.push_back(taps.weights);
  }
  // Only in two dimensions does PyTorch make a NaN of a point that is not finite.
  const Value images = move_dim(cast(x, compute_type(x.dtype())), 1, -1);
  const Value samples = call(kSamplePoints, {images, pixels, weights, x.rank() == 4});
  return cast(move_dim(unflatten(samples, 0, grid.shape().slice(0, grid.rank() - 1)), -1, 1), x.dtype());
}

Value affine_grid(Value theta, const Shape& image, bool align_corners) {
  const int64_t rank = image.size() - 2;
  if (rank != 2 && rank != 3) fail("{} is not the shape of a batch of images or volumes", image);
  require_float(theta);
  require_same_shape(theta.shape(), {image[0], rank, rank + 1});
  for (int64_t dim = 0; dim < rank; ++dim) theta = unsqueeze(theta, 1);
  Value grid = select(theta, -1, rank);
  for (int64_t dim = 0; dim < rank; ++dim) {
    const SymInt size = image[2 + dim];
    const Value centred = cast(iota(size) * 2 - (size - 1), theta.dtype());
    const Value coordinates = centred / (align_corners ? symbolic_max(size - 1, 1) : size);
    grid = grid + along(coordinates, 1 + dim, rank + 2) * select(theta, -1, rank - 1 - dim);
  }
  return grid;
}

}  // namespace

extern constexpr Operator kSamplePoints =
    def<"taper::sample_points(Tensor images, Tensor[] pixels, Tensor[] weights, bool keeps_nan) -> Tensor",
        sample_parts>();
extern constexpr Kernel kSamplePointsFloat32 = impl<kSamplePoints, sample_kernel>(DType::kFloat32);

extern constexpr Operator kAtenGridSampler =
    def<"aten::grid_sampler(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool "
        "align_corners) -> Tensor",
        grid_sampler>();
extern constexpr Operator kAtenGridSampler2d =
    def<"aten::grid_sampler_2d(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool "
        "align_corners) -> Tensor",
        grid_sampler>();
extern constexpr Operator kAtenGridSampler3d =
    def<"aten::grid_sampler_3d(Tensor input, Tensor grid, int interpolation_mode, int padding_mode, bool "
        "align_corners) -> Tensor",
        grid_sampler>();
extern constexpr Operator kAtenAffineGridGenerator =
    def<"aten::affine_grid_generator(Tensor theta, SymInt[] size, bool align_corners) -> Tensor",
        affine_grid>();

}  // namespace taper
