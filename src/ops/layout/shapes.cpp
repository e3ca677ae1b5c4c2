// ATen's views of a whole tensor or of one slice. A result marked (a) shares its argument's memory wherever
// the strides that PyTorch recorded say so; the fake pass works that out, so `reshape` and `view` are one
// function here.
#include "ops/elementwise/complex.h"
#include "ops/ops.h"
#include "ops/sizes.h"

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

Value adjoint(Value x) { return conjugate(matrix_transpose(x)); }
Value adjoint_2d(Value x) { return conjugate(transpose_2d(x)); }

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
    const bool is_chosen = (chosen >> dim & 1) != 0;
    if (is_chosen && decided_true(x.size(dim) == 1)) continue;
    if (is_chosen) require(x.size(dim) != 1, "squeeze cannot drop a size that depends on data");
    shape.push_back(x.size(dim));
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

Value unfold(Value x, int64_t dim, SymInt size, SymInt step) {
  return x.rank() == 0 ? drop_dim(window(flatten(x), dim, size, step), 0) : window(x, dim, size, step);
}

Value narrow_from(Value x, int64_t dim, Value start, SymInt length) {
  return narrow(x, dim, item(start).as_int(), length);
}

Value ravel(Value x) { return flatten(x); }
Value expand_to(Value x, const Shape& shape) { return expand(x, shape, false); }

Value reverse_dims(Value x) {
  Ints order = identity_order(x.rank());
  std::ranges::reverse(order);
  return permute(x, order);
}

Value move_dims(Value x, const Ints& from, const Ints& to) {
  if (from.size() != to.size()) fail("{} and {} must be equally long", from, to);
  const Ints staying = dims_outside(from, x.rank());
  const Ints free = dims_outside(to, x.rank());
  if (x.rank() == 0) return x;
  Ints order = identity_order(x.rank());
  for (int64_t at = 0; at < from.size(); ++at) order[wrap_dim(to[at], x.rank())] = from[at];
  for (int64_t at = 0; at < free.size(); ++at) order[free[at]] = staying[at];
  return permute(x, order);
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
    def<"aten::_unsafe_view(Tensor(a) self, SymInt[] size) -> Tensor(a)", reshape>();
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
extern constexpr Operator kAtenUnfold =
    def<"aten::unfold(Tensor(a) self, int dimension, int size, int step) -> Tensor(a)", unfold>();
extern constexpr Operator kAtenNarrowTensor =
    def<"aten::narrow.Tensor(Tensor(a) self, int dim, Tensor start, SymInt length) -> Tensor(a)",
        narrow_from>();
extern constexpr Operator kAtenRavel = def<"aten::ravel(Tensor(a) self) -> Tensor(a)", ravel>();
extern constexpr Operator kAtenBroadcastTo =
    def<"aten::broadcast_to(Tensor(a) self, SymInt[] size) -> Tensor(a)", expand_to>();
extern constexpr Operator kAtenSwapaxes =
    def<"aten::swapaxes(Tensor(a) self, int axis0, int axis1) -> Tensor(a)", transpose>();
extern constexpr Operator kAtenSwapdims =
    def<"aten::swapdims(Tensor(a) self, int dim0, int dim1) -> Tensor(a)", transpose>();
extern constexpr Operator kAtenMovedimInt =
    def<"aten::movedim.int(Tensor(a) self, int source, int destination) -> Tensor(a)", move_dim>();
extern constexpr Operator kAtenMoveaxisInt =
    def<"aten::moveaxis.int(Tensor(a) self, int source, int destination) -> Tensor(a)", move_dim>();
extern constexpr Operator kAtenMovedimIntlist =
    def<"aten::movedim.intlist(Tensor(a) self, int[] source, int[] destination) -> Tensor(a)", move_dims>();
extern constexpr Operator kAtenMoveaxisIntlist =
    def<"aten::moveaxis.intlist(Tensor(a) self, int[] source, int[] destination) -> Tensor(a)", move_dims>();
extern constexpr Operator kAtenNumpyT = def<"aten::numpy_T(Tensor(a) self) -> Tensor(a)", reverse_dims>();
extern constexpr Operator kAtenMH = def<"aten::mH(Tensor(a) self) -> Tensor(a)", adjoint>();
extern constexpr Operator kAtenAdjoint = def<"aten::adjoint(Tensor(a) self) -> Tensor(a)", adjoint>();
extern constexpr Operator kAtenMatrixH = def<"aten::matrix_H(Tensor(a) self) -> Tensor(a)", adjoint_2d>();

}  // namespace taper
