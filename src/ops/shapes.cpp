// ATen's operators that rearrange a tensor. A result marked (a) shares its argument's memory wherever the
// strides that PyTorch recorded say so; the fake pass works that out, so `reshape` and `view` are one
// function here.
#include "ops/ops.h"

namespace taper {
namespace {

Value unchanged(Value x) { return x; }
Value reshape_like(Value x, Value other) { return reshape(x, other.shape()); }
Value expand_like(Value x, Value other) { return broadcast_to(x, other.shape()); }
Value matrix_transpose(Value x) { return x.rank() == 0 ? x : transpose(x, -2, -1); }

Value transpose_2d(Value x) {
  require_rank(x, 0, 2);
  return transpose(x, 0, -1);
}

Value expand(Value x, Shape shape, bool /*implicit*/) {
  for (int64_t back = std::min(x.rank(), shape.size()); back > 0; --back) {
    SymInt& size = shape[shape.size() - back];
    if (size.is(-1)) size = x.size(-back);
  }
  return broadcast_to(x, shape);
}

Value squeeze_dims(Value x, const Ints& dims) {
  const uint32_t chosen = dim_mask(dims, x.rank());
  Shape shape;
  for (int64_t dim = 0; dim < x.rank(); ++dim) {
    if ((chosen >> dim & 1) == 0 || !decided_true(x.size(dim) == 1)) shape.push_back(x.size(dim));
  }
  return reshape(x, shape);
}

Value squeeze_all(Value x) { return squeeze_dims(x, identity_order(x.rank())); }
Value squeeze_dim(Value x, int64_t dim) { return squeeze_dims(x, {dim}); }

Value python_slice(Value x, int64_t dim, Maybe<SymInt> start, Maybe<SymInt> end, SymInt step) {
  const SliceBounds bounds = slice_bounds(x.size(dim), start, end, step);
  return slice(x, dim, bounds.start, bounds.length, step);
}

Value narrow(Value x, int64_t dim, SymInt start, SymInt length) {
  return slice(x, dim, wrap_position(start, x.size(dim)), length);
}

Value flip_dims(Value x, const Ints& dims) {
  const uint32_t chosen = dim_mask(dims, x.rank());
  for (int64_t dim = 0; dim < x.rank(); ++dim) {
    if ((chosen >> dim & 1) != 0) x = flip(x, dim);
  }
  return x;
}

Value unfold(Value x, int64_t dim, SymInt size, SymInt step) {
  return x.rank() == 0 ? drop_dim(window(flatten(x), dim, size, step), 0) : window(x, dim, size, step);
}

Value diagonal(Value x, int64_t offset, int64_t dim1, int64_t dim2) {
  Ints order = dims_outside({dim1, dim2}, x.rank());
  order.append(Ints{dim1, dim2});
  x = permute(x, order);
  const SymInt row = max(-SymInt(offset), 0);
  const SymInt column = max(offset, 0);
  const SymInt length = max(min(x.size(-2) - row, x.size(-1) - column), 0);
  return main_diagonal(slice(slice(x, -2, row, length), -1, column, length));
}

std::vector<Value> split_with_sizes(Value x, std::span<const SymInt> sizes, int64_t dim) {
  std::vector<Value> pieces;
  SymInt start = 0;
  for (const SymInt size : sizes) {
    pieces.push_back(slice(x, dim, start, size));
    start = start + size;
  }
  require(start == x.size(dim), "the sizes {} do not add up to dimension {} of {}", sizes, dim, x);
  return pieces;
}

std::vector<Value> equal_pieces(Value x, int64_t dim, SymInt size, SymInt count) {
  std::vector<Value> pieces(piece_count(count));
  for (int64_t at = 0; at < std::ssize(pieces); ++at) {
    pieces[at] = slice(x, dim, size * at, at + 1 < std::ssize(pieces) ? size : x.size(dim) - size * at);
  }
  return pieces;
}

std::vector<Value> split(Value x, SymInt size, int64_t dim) {
  return equal_pieces(x, dim, size, decided_true(x.size(dim) == 0) ? 1 : ceil_div(x.size(dim), size));
}

std::vector<Value> chunk(Value x, int64_t chunks, int64_t dim) {
  if (chunks <= 0) fail("the number of chunks must be positive");
  if (decided_true(x.size(dim) == 0)) return equal_pieces(x, dim, 0, chunks);
  return split(x, ceil_div(x.size(dim), chunks), dim);
}

std::vector<Value> unbind(Value x, int64_t dim) {
  std::vector<Value> pieces = equal_pieces(x, dim, 1, x.size(dim));
  for (Value& piece : pieces) piece = drop_dim(piece, dim);
  return pieces;
}

Value repeat(Value x, const Shape& repeats) {
  if (repeats.size() < x.rank()) fail("{} has more dimensions than the repeats {}", x, repeats);
  while (x.rank() < repeats.size()) x = unsqueeze(x, 0);
  for (int64_t dim = 0; dim < x.rank(); ++dim) {
    if (repeats[dim].is(1)) continue;
    x = unsqueeze(x, dim);
    x = flatten(broadcast_to(x, x.shape().with(dim, repeats[dim])), dim, dim + 1);
  }
  return x;
}

}  // namespace

extern constexpr Operator kAtenAlias = def<"aten::alias(Tensor(a) self) -> Tensor(a)", unchanged>();
extern constexpr Operator kAtenDetach = def<"aten::detach(Tensor(a) self) -> Tensor(a)", unchanged>();
extern constexpr Operator kAtenContiguous =
    def<"aten::contiguous(Tensor(a) self, *, MemoryFormat memory_format=0) -> Tensor(a)", unchanged>();
extern constexpr Operator kAtenClone =
    def<"aten::clone(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor", unchanged>();
extern constexpr Operator kAtenLiftFresh = def<"aten::lift_fresh(Tensor(a) self) -> Tensor(a)", unchanged>();
extern constexpr Operator kAtenView =
    def<"aten::view(Tensor(a) self, SymInt[] size) -> Tensor(a)", reshape>();
extern constexpr Operator kAtenUnsafeView =
    def<"aten::_unsafe_view(Tensor self, SymInt[] size) -> Tensor", reshape>();
extern constexpr Operator kAtenReshape =
    def<"aten::reshape(Tensor(a) self, SymInt[] shape) -> Tensor(a)", reshape>();
extern constexpr Operator kAtenViewAs =
    def<"aten::view_as(Tensor(a) self, Tensor other) -> Tensor(a)", reshape_like>();
extern constexpr Operator kAtenReshapeAs =
    def<"aten::reshape_as(Tensor(a) self, Tensor other) -> Tensor(a)", reshape_like>();
extern constexpr Operator kAtenFlatten =
    def<"aten::flatten.using_ints(Tensor(a) self, int start_dim=0, int end_dim=-1) -> Tensor(a)", flatten>();
extern constexpr Operator kAtenUnflatten =
    def<"aten::unflatten.int(Tensor(a) self, int dim, SymInt[] sizes) -> Tensor(a)", unflatten>();
extern constexpr Operator kAtenSqueeze = def<"aten::squeeze(Tensor(a) self) -> Tensor(a)", squeeze_all>();
extern constexpr Operator kAtenSqueezeDim =
    def<"aten::squeeze.dim(Tensor(a) self, int dim) -> Tensor(a)", squeeze_dim>();
extern constexpr Operator kAtenSqueezeDims =
    def<"aten::squeeze.dims(Tensor(a) self, int[] dim) -> Tensor(a)", squeeze_dims>();
extern constexpr Operator kAtenUnsqueeze =
    def<"aten::unsqueeze(Tensor(a) self, int dim) -> Tensor(a)", unsqueeze>();
extern constexpr Operator kAtenPermute =
    def<"aten::permute(Tensor(a) self, int[] dims) -> Tensor(a)", permute>();
extern constexpr Operator kAtenTranspose =
    def<"aten::transpose.int(Tensor(a) self, int dim0, int dim1) -> Tensor(a)", transpose>();
extern constexpr Operator kAtenT = def<"aten::t(Tensor(a) self) -> Tensor(a)", transpose_2d>();
extern constexpr Operator kAtenMt = def<"aten::mT(Tensor(a) self) -> Tensor(a)", matrix_transpose>();
extern constexpr Operator kAtenExpand =
    def<"aten::expand(Tensor(a) self, SymInt[] size, *, bool implicit=False) -> Tensor(a)", expand>();
extern constexpr Operator kAtenExpandAs =
    def<"aten::expand_as(Tensor(a) self, Tensor other) -> Tensor(a)", expand_like>();
extern constexpr Operator kAtenSlice =
    def<"aten::slice.Tensor(Tensor(a) self, int dim=0, SymInt? start=None, SymInt? end=None, SymInt step=1) "
        "-> Tensor(a)",
        python_slice>();
extern constexpr Operator kAtenSelect =
    def<"aten::select.int(Tensor(a) self, int dim, SymInt index) -> Tensor(a)", select>();
extern constexpr Operator kAtenNarrow =
    def<"aten::narrow(Tensor(a) self, int dim, SymInt start, SymInt length) -> Tensor(a)", narrow>();
extern constexpr Operator kAtenFlip = def<"aten::flip(Tensor self, int[] dims) -> Tensor", flip_dims>();
extern constexpr Operator kAtenUnfold =
    def<"aten::unfold(Tensor(a) self, int dimension, int size, int step) -> Tensor(a)", unfold>();
extern constexpr Operator kAtenDiagonal =
    def<"aten::diagonal(Tensor(a) self, int offset=0, int dim1=0, int dim2=1) -> Tensor(a)", diagonal>();
extern constexpr Operator kAtenSplit =
    def<"aten::split.Tensor(Tensor(a -> *) self, SymInt split_size, int dim=0) -> Tensor(a)[]", split>();
extern constexpr Operator kAtenSplitWithSizes =
    def<"aten::split_with_sizes(Tensor(a -> *) self, SymInt[] split_sizes, int dim=0) -> Tensor(a)[]",
        split_with_sizes>();
extern constexpr Operator kAtenChunk =
    def<"aten::chunk(Tensor(a -> *) self, int chunks, int dim=0) -> Tensor(a)[]", chunk>();
extern constexpr Operator kAtenUnbind =
    def<"aten::unbind.int(Tensor(a -> *) self, int dim=0) -> Tensor(a)[]", unbind>();
extern constexpr Operator kAtenRepeat =
    def<"aten::repeat(Tensor self, SymInt[] repeats) -> Tensor", repeat>();

}  // namespace taper
