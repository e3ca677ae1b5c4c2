#include "ops/layout/views.h"

#include "ops/ops.h"

namespace taper {
namespace {

// The size that -1 stands for in `shape`, at `free`.
SymInt inferred_size(Value x, Shape shape, int64_t free) {
  // Cancelling equal sizes first spares a division of polynomials.
  Shape rest = x.shape();
  shape.erase(free);
  require(product(shape) > 0, "the -1 is ambiguous in a shape of {} that has no elements", x);
  for (int64_t dim = shape.size() - 1; dim >= 0; --dim) {
    const SymInt* const same = std::ranges::find_if(rest, [&](SymInt size) { return size.is(shape[dim]); });
    if (same == rest.end()) continue;
    rest.erase(same - rest.begin());
    shape.erase(dim);
  }
  return product(rest) / product(shape);
}

}  // namespace

Value reshape(Value x, const Shape& shape) {
  Shape sizes = shape;
  for (int64_t dim = 0; dim < shape.size(); ++dim) {
    if (shape[dim].is(-1)) sizes[dim] = inferred_size(x, shape, dim);
  }
  return identical(sizes, x.shape()) ? x : call(kReshape, {x, sizes});
}

Value permute(Value x, const Ints& order) {
  Ints dims;
  for (const int64_t dim : order) dims.push_back(wrap_dim(dim, x.rank()));
  return std::ranges::equal(dims, identity_order(x.rank())) ? x : call(kPermute, {x, dims});
}

Value broadcast_to(Value x, const Shape& shape) {
  if (x.rank() > shape.size()) fail("{} cannot be broadcast to {}", x, shape);
  Shape padded = Shape::filled(shape.size() - x.rank(), 1);
  padded.append(x.shape());
  x = reshape(x, padded);
  return identical(shape, padded) ? x : call(kExpand, {x, shape});
}

Value slice(Value x, int64_t dim, SymInt start, SymInt length, SymInt step) {
  if (start.is(0) && step.is(1) && length.is(x.size(dim))) return x;
  return call(kSlice, {x, wrap_dim(dim, x.rank()), start, length, step});
}

Value window(Value x, int64_t dim, SymInt size, SymInt step, SymInt dilation) {
  return call(kWindow, {x, wrap_dim(dim, x.rank()), size, step, dilation});
}

Value main_diagonal(Value x) { return call(kDiagonal, {x}); }

Value transpose(Value x, int64_t a, int64_t b) {
  a = wrap_dim(a, x.rank());
  b = wrap_dim(b, x.rank());
  return a == b ? x : permute(x, identity_order(x.rank()).with(a, b).with(b, a));
}

Value move_dim(Value x, int64_t from, int64_t to) {
  from = wrap_dim(from, x.rank());
  to = wrap_dim(to, x.rank());
  if (from == to) return x;
  Ints order = identity_order(x.rank());
  order.erase(from);
  order.insert(to, from);
  return permute(x, order);
}

Value unsqueeze(Value x, int64_t dim) {
  Shape shape = x.shape();
  shape.insert(wrap_dim(dim, x.rank() + 1), 1);
  return reshape(x, shape);
}

Value drop_dim(Value x, int64_t dim) {
  require(x.size(dim) == 1, "dimension {} of {} must have size 1", dim, x);
  Shape shape = x.shape();
  shape.erase(wrap_dim(dim, x.rank()));
  return reshape(x, shape);
}

Value select(Value x, int64_t dim, SymInt index) {
  const SymInt size = x.size(dim);
  require((index >= -size) & (index < size), "index {} is out of range for dimension {} of {}", index, dim,
          x);
  return drop_dim(slice(x, dim, wrap_position(index, size), 1), dim);
}

Value flip(Value x, int64_t dim) { return slice(x, dim, x.size(dim) - 1, x.size(dim), -1); }

Value flatten(Value x, int64_t first, int64_t last) {
  first = wrap_dim(first, x.rank());
  last = wrap_dim(last, x.rank());
  if (first > last) fail("the first dimension to flatten comes after the last");
  if (x.rank() == 0) return reshape(x, {1});
  Shape shape = x.shape().slice(0, first);
  shape.push_back(product(x.shape().slice(first, last + 1)));
  shape.append(x.shape().slice(last + 1));
  return reshape(x, shape);
}

Value unflatten(Value x, int64_t dim, const Shape& sizes) {
  const SymInt whole = x.size(dim);
  dim = wrap_dim(dim, x.rank());
  Shape shape = x.shape().slice(0, dim);
  if (std::ranges::any_of(sizes, [](SymInt size) { return size.is(-1); }))
    require(product(sizes) != 0, "the -1 is ambiguous in {}", sizes);
  for (const SymInt size : sizes) shape.push_back(size.is(-1) ? whole / -product(sizes) : size);
  require(product(shape.slice(dim)) == whole, "{} does not multiply to dimension {} of {}", sizes, dim, x);
  shape.append(x.shape().slice(dim + 1));
  return reshape(x, shape);
}

Value with_trailing_dims(Value x, int64_t rank) {
  Shape shape = x.shape();
  while (shape.size() < rank) shape.push_back(1);
  return reshape(x, shape);
}

Value as_matrix(Value x, int64_t first) {
  first = wrap_dim(first, x.rank());
  return reshape(x, {product(x.shape().slice(0, first)), product(x.shape().slice(first))});
}

Value along(Value vector, int64_t dim, int64_t rank) {
  return reshape(vector, Shape::filled(rank, 1).with(wrap_dim(dim, rank), vector.numel()));
}

Ints identity_order(int64_t rank) {
  Ints order;
  while (order.size() < rank) order.push_back(order.size());
  return order;
}

Ints inverse_order(const Ints& order) {
  Ints inverse = order;
  for (int64_t at = 0; at < order.size(); ++at) inverse[order[at]] = at;
  return inverse;
}

uint32_t dim_mask(const Ints& dims, int64_t rank) {
  uint32_t mask = 0;
  for (const int64_t dim : dims) {
    const uint32_t bit = 1U << wrap_dim(dim, rank);
    if ((mask & bit) != 0) fail("a dimension is repeated in {}", dims);
    mask |= bit;
  }
  return mask;
}

Ints dims_outside(const Ints& dims, int64_t rank) {
  const uint32_t mask = dim_mask(dims, rank);
  Ints others;
  for (int64_t dim = 0; dim < rank; ++dim) {
    if ((mask >> dim & 1) == 0) others.push_back(dim);
  }
  return others;
}

int64_t piece_count(SymInt count) {
  constexpr int64_t kMaxPieces = 65536;
  const int64_t fixed = count.fixed();
  if (fixed < 0 || fixed > kMaxPieces) fail("cannot make {} pieces: the limit is {}", fixed, kMaxPieces);
  return fixed;
}

SymInt wrap_position(SymInt position, SymInt size) {
  if (decided_true(position >= 0)) return position;
  return position + size * (position < 0).as_int();
}

SliceBounds slice_bounds(SymInt size, Maybe<SymInt> start, Maybe<SymInt> end, SymInt step) {
  require(step > 0, "a slice's step must be positive");
  const auto clamped = [&](SymInt position) { return min(max(wrap_position(position, size), 0), size); };
  if (end && end->is(INT64_MAX)) end = size;
  const SymInt first = clamped(start.value_or(0));
  const SymInt span = max(clamped(end.value_or(size)) - first, 0);
  return {first, (span - 1) / step + 1};
}

}  // namespace taper
