// Diagonals and triangles of matrices.
#include "ops/indexing/jagged.h"
#include "ops/ops.h"

namespace taper {
namespace {

struct DiagonalSpan {
  SymInt row;
  SymInt column;
  SymInt length;
};

// In the last two dimensions.
DiagonalSpan diagonal_span(Value x, SymInt offset) {
  const SymInt row = max(-offset, 0);
  const SymInt column = max(offset, 0);
  return {row, column, max(min(x.size(-2) - row, x.size(-1) - column), 0)};
}

// The order that brings two dimensions to the end.
Ints plane_last(int64_t rank, int64_t dim1, int64_t dim2) {
  Ints order = dims_outside({dim1, dim2}, rank);
  order.append(Ints{wrap_dim(dim1, rank), wrap_dim(dim2, rank)});
  return order;
}

Value diagonal_view(Value x, SymInt offset, int64_t dim1, int64_t dim2) {
  x = permute(x, plane_last(x.rank(), dim1, dim2));
  const auto [row, column, length] = diagonal_span(x, offset);
  return main_diagonal(slice(slice(x, -2, row, length), -1, column, length));
}

// In a flattened matrix, a diagonal is a slice.
Value diagonal_scatter(Value x, Value content, SymInt offset, int64_t dim1, int64_t dim2) {
  require_same_shape(diagonal_view(x, offset, dim1, dim2).shape(), content.shape());
  const Ints order = plane_last(x.rank(), dim1, dim2);
  x = permute(x, order);
  const DiagonalSpan span = diagonal_span(x, offset);
  if (known(span.length == 0)) return permute(x, inverse_order(order));
  const Value written = insert_slice(flatten(x, -2), cast(content, x.dtype()), -1,
                                     span.row * x.size(-1) + span.column, x.size(-1) + 1);
  return permute(reshape(written, x.shape()), inverse_order(order));
}

Value embed_diagonal(Value x, SymInt offset, int64_t dim1, int64_t dim2) {
  const SymInt size = x.size(-1) + max(offset, -offset);
  Shape shape = x.shape().with(x.rank() - 1, size);
  shape.push_back(size);
  return permute(diagonal_scatter(full(shape, 0, x.dtype()), x, offset, -2, -1),
                 inverse_order(plane_last(shape.size(), dim1, dim2)));
}

Value diagflat(Value x, SymInt offset) { return embed_diagonal(flatten(x), offset, 0, 1); }

Value diag(Value x, SymInt offset) {
  require_rank(x, 1, 2);
  return x.rank() == 1 ? diagflat(x, offset) : diagonal_view(x, offset, 0, 1);
}

// With `wrap`, a tall matrix's diagonal starts again after a gap of one row.
Value fill_diagonal(Value x, Scalar fill, bool wrap) {
  require_rank(x, 2, kMaxRank);
  SymInt step = 1;
  for (int64_t dim = 1; dim < x.rank(); ++dim) {
    if (x.rank() > 2) require(x.size(dim) == x.size(0), "the dimensions of {} must be equal", x);
    step = step * x.size(dim) + 1;
  }
  const SymInt count = wrap ? ceil_div(x.numel(), step) : min(x.size(0), x.size(1));
  return reshape(insert_slice(flatten(x), full({count}, fill, x.dtype()), 0, 0, step), x.shape());
}

// Which diagonal each element of a matrix lies on.
Value diagonal_numbers(SymInt rows, SymInt columns) { return iota(columns) - unsqueeze(iota(rows), 1); }

template <bool kLower>
Value keep_triangle(Value x, SymInt offset) {
  const Value numbers = diagonal_numbers(x.size(-2), x.size(-1));
  return where(kLower ? numbers <= offset : numbers >= offset, x, scalar(0, x.dtype()));
}

Value rectangular_eye(SymInt rows, SymInt columns, Maybe<DType> dtype) {
  return cast(diagonal_numbers(rows, columns) == 0, dtype.value_or(DType::kFloat32));
}

Value square_eye(SymInt size, Maybe<DType> dtype) { return rectangular_eye(size, size, dtype); }

template <bool kLower>
Value triangle_indices(SymInt rows, SymInt columns, SymInt offset, Maybe<DType> dtype) {
  // The two triangles meet where row i has had clamp(i + edge, 0, columns) elements.
  const SymInt edge = min(max(offset, -rows), columns) + (kLower ? 1 : 0);
  const auto widths_up_to = [&](SymInt last) {
    const SymInt growing = min(max(last, 0), columns);
    return growing * (growing + 1) / 2 + max(last - columns, 0) * columns;
  };
  const SymInt below = widths_up_to(edge + rows - 1) - widths_up_to(edge - 1);
  const Value widths = clamp(iota(rows) + edge, 0, columns);
  const Segments runs =
      segments_of(kLower ? widths : columns - widths, kLower ? below : rows * columns - below);
  const Value row = segments_begun(runs.offsets, runs.total) - 1;
  const Value column = iota(runs.total) - take(runs.offsets, 0, row);
  const std::array both = {row, kLower ? column : column + take(widths, 0, row)};
  return cast(stack(both, 0), dtype.value_or(DType::kInt64));
}

}  // namespace

extern constexpr Operator kAtenDiagonal =
    def<"aten::diagonal(Tensor(a) self, int offset=0, int dim1=0, int dim2=1) -> Tensor(a)", diagonal_view>();
extern constexpr Operator kAtenLinalgDiagonal =
    def<"aten::linalg_diagonal(Tensor(a) A, *, int offset=0, int dim1=-2, int dim2=-1) -> Tensor(a)",
        diagonal_view>();
extern constexpr Operator kAtenDiagonalScatter =
    def<"aten::diagonal_scatter(Tensor self, Tensor src, int offset=0, int dim1=0, int dim2=1) -> Tensor",
        diagonal_scatter>();
extern constexpr Operator kAtenDiagEmbed =
    def<"aten::diag_embed(Tensor self, int offset=0, int dim1=-2, int dim2=-1) -> Tensor", embed_diagonal>();
extern constexpr Operator kAtenDiagflat =
    def<"aten::diagflat(Tensor self, int offset=0) -> Tensor", diagflat>();
extern constexpr Operator kAtenDiag = def<"aten::diag(Tensor self, int diagonal=0) -> Tensor", diag>();
extern constexpr Operator kAtenFillDiagonal =
    def<"aten::fill_diagonal_(Tensor(a!) self, Scalar fill_value, bool wrap=False) -> Tensor(a!)",
        fill_diagonal>();
extern constexpr Operator kAtenTril =
    def<"aten::tril(Tensor self, SymInt diagonal=0) -> Tensor", keep_triangle<true>>();
extern constexpr Operator kAtenTriu =
    def<"aten::triu(Tensor self, SymInt diagonal=0) -> Tensor", keep_triangle<false>>();
extern constexpr Operator kAtenTrilIndices =
    def<"aten::tril_indices(int row, int col, int offset=0, *, ScalarType? dtype=None, Layout? layout=None, "
        "Device? device=None, bool? pin_memory=None) -> Tensor",
        triangle_indices<true>>();
extern constexpr Operator kAtenTriuIndices =
    def<"aten::triu_indices(int row, int col, int offset=0, *, ScalarType? dtype=None, Layout? layout=None, "
        "Device? device=None, bool? pin_memory=None) -> Tensor",
        triangle_indices<false>>();
extern constexpr Operator kAtenEye =
    def<"aten::eye(SymInt n, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? "
        "pin_memory=None) -> Tensor",
        square_eye>();
extern constexpr Operator kAtenEyeM =
    def<"aten::eye.m(SymInt n, SymInt m, *, ScalarType? dtype=None, Layout? layout=None, Device? "
        "device=None, bool? pin_memory=None) -> Tensor",
        rectangular_eye>();

}  // namespace taper
