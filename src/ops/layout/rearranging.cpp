// Copies of a tensor with its elements mirrored, rotated, repeated or shuffled.
#include "ops/indexing/jagged.h"
#include "ops/ops.h"

namespace taper {
namespace {

Value flip_dims(Value x, const Ints& dims) {
  const uint32_t chosen = dim_mask(dims, x.rank());
  for (int64_t dim = 0; dim < x.rank(); ++dim) {
    if ((chosen >> dim & 1) != 0) x = flip(x, dim);
  }
  return x;
}

Value flip_rows(Value x) { return flip(x, 0); }
Value flip_columns(Value x) { return flip(x, 1); }

Value rot90(Value x, int64_t turns, const Ints& dims) {
  if (dims.size() != 2 || dims_outside(dims, x.rank()).size() != x.rank() - 2)
    fail("{} is no plane of {}", dims, x);
  if (turns % 2 == 0) return turns % 4 == 0 ? x : flip_dims(x, dims);
  return transpose(flip(x, dims[(turns & 3) == 1 ? 1 : 0]), dims[0], dims[1]);
}

Value roll_dim(Value x, int64_t dim, SymInt shift) {
  const SymInt wrapped = shift % symbolic_max(x.size(dim), 1);
  const SymInt rest = x.size(dim) - wrapped;
  return wrapped.is(0) ? x : concat({slice(x, dim, rest, wrapped), slice(x, dim, 0, rest)}, dim);
}

Value roll(Value x, const Shape& shifts, const Ints& dims) {
  if (shifts.size() != std::max<int64_t>(dims.size(), 1)) fail("each dimension needs one shift");
  if (known(x.numel() == 0)) return x;
  if (dims.empty()) return reshape(roll_dim(flatten(x), 0, shifts[0]), x.shape());
  for (int64_t at = 0; at < dims.size(); ++at) x = roll_dim(x, dims[at], shifts[at]);
  return x;
}

// Merges `dim` with a new dimension of `count` copies, which goes at `copies_dim`: before it or after it.
Value with_copies(Value x, int64_t dim, int64_t copies_dim, SymInt count) {
  if (count.is(1)) return x;
  x = unsqueeze(x, copies_dim);
  return flatten(broadcast_to(x, x.shape().with(copies_dim, count)), dim, dim + 1);
}

Value repeat(Value x, const Shape& repeats) {
  if (repeats.size() < x.rank()) fail("{} has more dimensions than the repeats {}", x, repeats);
  while (x.rank() < repeats.size()) x = unsqueeze(x, 0);
  for (int64_t dim = x.rank() - 1; dim >= 0; --dim) x = with_copies(x, dim, dim, repeats[dim]);
  return x;
}

Value tile(Value x, Shape repeats) {
  while (repeats.size() < x.rank()) repeats.insert(0, 1);
  return repeat(x, repeats);
}

Value interleave_evenly(Value x, SymInt count, Maybe<int64_t> along_dim, Maybe<SymInt> total) {
  x = along_dim ? as_vector_at_least(x) : flatten(x);
  const int64_t dim = wrap_dim(along_dim.value_or(0), x.rank());
  if (total) require(*total == x.size(dim) * count, "the repeats do not add up to {}", *total);
  return with_copies(x, dim, dim + 1, count);
}

// Position i, counts[i] times.
Value repeated_positions(Value counts, Maybe<SymInt> total) {
  const Segments runs = segments_of(counts, total);
  return cast(segments_begun(runs.offsets, runs.total) - 1, counts.dtype());
}

Value interleave(Value x, Value counts, Maybe<int64_t> along_dim, Maybe<SymInt> total) {
  x = along_dim ? as_vector_at_least(x) : flatten(x);
  const int64_t dim = along_dim.value_or(0);
  return take(x, dim, repeated_positions(broadcast_to(cast(counts, DType::kInt64), {x.size(dim)}), total));
}

// Cuts the last three dimensions into `parts`, puts those in `order`, and merges them into `sizes`.
Value shuffle_image(Value x, const Shape& parts, const Ints& order, const Shape& sizes) {
  Shape shape = x.shape().slice(0, x.rank() - 3);
  Shape cut = {product(shape)};
  cut.append(parts);
  shape.append(sizes);
  return reshape(permute(reshape(x, cut), order), shape);
}

Value pixel_shuffle(Value x, SymInt factor) {
  require(factor > 0, "the factor must be positive");
  const SymInt channels = x.size(-3) / (factor * factor);
  return shuffle_image(x, {channels, factor, factor, x.size(-2), x.size(-1)}, {0, 1, 4, 2, 5, 3},
                       {channels, x.size(-2) * factor, x.size(-1) * factor});
}

Value pixel_unshuffle(Value x, SymInt factor) {
  require(factor > 0, "the factor must be positive");
  const SymInt height = x.size(-2) / factor;
  const SymInt width = x.size(-1) / factor;
  return shuffle_image(x, {x.size(-3), height, factor, width, factor}, {0, 1, 3, 5, 2, 4},
                       {x.size(-3) * factor * factor, height, width});
}

Value channel_shuffle(Value x, SymInt groups) {
  require(groups > 0, "the number of groups must be positive");
  return flatten(transpose(unflatten(x, 1, {groups, -1}), 1, 2), 1, 2);
}

// What undoes a broadcast.
Value sum_to_size(Value x, const Shape& shape) {
  broadcast_to(full(shape, 0, x.dtype()), x.shape());  // checks the shape
  const int64_t added = x.rank() - shape.size();
  Ints dims = identity_order(added);
  for (int64_t dim = added; dim < x.rank(); ++dim) {
    if (!decided_true(shape[dim - added] == x.size(dim))) dims.push_back(dim);
  }
  return dims.empty() && !shape.empty() ? x : reshape(sum(accumulating(x, {}), dims, true), shape);
}

}  // namespace

extern constexpr Operator kAtenFlip = def<"aten::flip(Tensor self, int[] dims) -> Tensor", flip_dims>();
extern constexpr Operator kAtenFlipud = def<"aten::flipud(Tensor self) -> Tensor", flip_rows>();
extern constexpr Operator kAtenFliplr = def<"aten::fliplr(Tensor self) -> Tensor", flip_columns>();
extern constexpr Operator kAtenRot90 =
    def<"aten::rot90(Tensor self, int k=1, int[] dims=[0, 1]) -> Tensor", rot90>();
extern constexpr Operator kAtenRoll =
    def<"aten::roll(Tensor self, SymInt[1] shifts, int[1] dims=[]) -> Tensor", roll>();
extern constexpr Operator kAtenRepeat =
    def<"aten::repeat(Tensor self, SymInt[] repeats) -> Tensor", repeat>();
extern constexpr Operator kAtenTile = def<"aten::tile(Tensor self, SymInt[] dims) -> Tensor", tile>();
extern constexpr Operator kAtenRepeatInterleaveTensor =
    def<"aten::repeat_interleave.Tensor(Tensor repeats, *, SymInt? output_size=None) -> Tensor",
        repeated_positions>();
extern constexpr Operator kAtenRepeatInterleaveSelfTensor =
    def<"aten::repeat_interleave.self_Tensor(Tensor self, Tensor repeats, int? dim=None, *, SymInt? "
        "output_size=None) -> Tensor",
        interleave>();
extern constexpr Operator kAtenRepeatInterleaveSelfInt =
    def<"aten::repeat_interleave.self_int(Tensor self, SymInt repeats, int? dim=None, *, SymInt? "
        "output_size=None) -> Tensor",
        interleave_evenly>();
extern constexpr Operator kAtenPixelShuffle =
    def<"aten::pixel_shuffle(Tensor self, int upscale_factor) -> Tensor", pixel_shuffle>();
extern constexpr Operator kAtenPixelUnshuffle =
    def<"aten::pixel_unshuffle(Tensor self, int downscale_factor) -> Tensor", pixel_unshuffle>();
extern constexpr Operator kAtenChannelShuffle =
    def<"aten::channel_shuffle(Tensor self, SymInt groups) -> Tensor", channel_shuffle>();
extern constexpr Operator kAtenNativeChannelShuffle =
    def<"aten::native_channel_shuffle(Tensor self, SymInt groups) -> Tensor", channel_shuffle>();
extern constexpr Operator kAtenSumToSize =
    def<"aten::sum_to_size(Tensor(a) self, SymInt[] size) -> Tensor(a)", sum_to_size>();

}  // namespace taper
