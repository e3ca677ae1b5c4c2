// Reads images at coordinates that are data, from -1 to 1 across each dimension.
#include "ops/ops.h"
#include "ops/resampling.h"

namespace taper {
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

  Value in_pixels(Value coordinate) const { return (coordinate + 1) * span() / 2 - margin(); }

  Value folded_inside(Value at) const {
    if (padding == kGridZeros) return at;
    if (padding == kGridReflection) {
      const SymInt period = 2 * symbolic_max(span(), 1);
      const Value phase = fmod(abs(at + margin()), period);
      at = minimum(phase, Value(period) - phase) - margin();
    }
    // A NaN goes to zero, and the edges have no gradient.
    return where(at > 0, where(at < size - 1, at, size - 1), 0);
  }
};

// One pixel for each point, and its share of the result.
struct GridTap {
  Value position;
  Value inside;
  Value weight;
};

std::vector<GridTap> grid_taps(Value coordinate, const GridAxis& axis, int64_t mode) {
  const auto tap = [&](Value pixel, Value weight) {
    const Value inside = (pixel >= 0) & (pixel < axis.size);
    return GridTap{cast(where(inside, pixel, 0), DType::kInt64), inside, weight};
  };
  Value at = axis.in_pixels(coordinate);
  if (mode != kGridCubic) at = axis.folded_inside(at);
  if (mode == kGridNearest) return {tap(round(at), 1)};
  const Value base = floor(at);
  const Value fraction = at - base;
  if (mode == kGridLinear) return {tap(base, 1 - fraction), tap(base + 1, fraction)};
  std::vector<GridTap> taps;
  for (int offset = -1; offset <= 2; ++offset) {
    const Value distance = offset <= 0 ? fraction - offset : offset - fraction;
    taps.push_back(tap(axis.folded_inside(base + offset), cubic_weight(distance)));
  }
  return taps;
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

  // The grid's coordinates begin with the last dimension.
  const Value points = unsqueeze(flatten(cast(grid, compute_type(x.dtype())), 1, -2), 1);
  std::vector<GridTap> corners;
  for (int64_t dim = 2; dim < x.rank(); ++dim) {
    const std::vector<GridTap> taps =
        grid_taps(select(points, -1, x.rank() - 1 - dim), {x.size(dim), padding, align_corners}, mode);
    std::vector<GridTap> product;
    for (const GridTap& corner : corners) {
      for (const GridTap& tap : taps) {
        product.push_back({corner.position * x.size(dim) + tap.position, corner.inside & tap.inside,
                           corner.weight * tap.weight});
      }
    }
    corners = dim == 2 ? taps : product;
  }

  Value total;
  for (const GridTap& corner : corners) {
    const Value term = where(corner.inside, gather(flatten(x, 2), 2, corner.position), 0) * corner.weight;
    total = total.defined() ? total + term : term;
  }
  return cast(unflatten(total, 2, grid.shape().slice(1, grid.rank() - 1)), x.dtype());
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
