// Cuts a tensor into views.
#include "ops/ops.h"
#include "ops/sizes.h"

namespace taper {
namespace {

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
  require((size > 0) | ((size == 0) & (x.size(dim) == 0)), "{} cannot be split into pieces of {}", x, size);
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

// The first pieces take one item each of what is left over.
std::vector<Value> split_evenly(Value x, SymInt sections, int64_t dim) {
  const int64_t count = piece_count(sections);
  if (count == 0) fail("the number of sections must be positive");
  const SymInt size = x.size(dim) / count;
  const SymInt spare = x.size(dim) % count;
  std::vector<Value> pieces(count);
  for (int64_t at = 0; at < count; ++at)
    pieces[at] = slice(x, dim, size * at + symbolic_min(at, spare), size + (spare > at).as_int());
  return pieces;
}

std::vector<Value> split_at(Value x, std::span<const SymInt> cuts, int64_t dim) {
  std::vector<Value> pieces(cuts.size() + 1);
  for (size_t at = 0; at < pieces.size(); ++at) {
    const SliceBounds bounds =
        slice_bounds(x.size(dim), at > 0 ? cuts[at - 1] : 0, at < cuts.size() ? cuts[at] : x.size(dim), 1);
    pieces[at] = slice(x, dim, bounds.start, bounds.length);
  }
  return pieces;
}

std::vector<Value> split_by_tensor(Value x, Value cuts_or_sections, int64_t dim) {
  require_rank(cuts_or_sections, 0, 1);
  if (cuts_or_sections.rank() == 0) return split_evenly(x, item(cuts_or_sections).as_int(), dim);
  std::vector<SymInt> cuts;
  for (const Value cut : unbind(cuts_or_sections, 0)) cuts.push_back(item(cut).as_int());
  return split_at(x, cuts, dim);
}

// For vsplit, hsplit and dsplit. A vector is split horizontally along its one dimension.
int64_t split_dim(Value x, int64_t dim) { return dim == 1 && x.rank() == 1 ? 0 : dim; }

template <int kDim>
std::vector<Value> split_axis_evenly(Value x, SymInt sections) {
  const int64_t dim = split_dim(x, kDim);
  std::vector<Value> pieces = split_evenly(x, sections, dim);
  require(x.size(dim) % sections == 0, "{} sections do not divide dimension {} of {}", sections, dim, x);
  return pieces;
}

template <int kDim>
std::vector<Value> split_axis_at(Value x, std::span<const SymInt> cuts) {
  return split_at(x, cuts, split_dim(x, kDim));
}

}  // namespace

extern constexpr Operator kAtenSplitTensor =
    def<"aten::split.Tensor(Tensor(a -> *) self, SymInt split_size, int dim=0) -> Tensor(a)[]", split>();
extern constexpr Operator kAtenUnsafeSplitTensor =
    def<"aten::unsafe_split.Tensor(Tensor(a) self, SymInt split_size, int dim=0) -> Tensor(a)[]", split>();
extern constexpr Operator kAtenSplitSizes =
    def<"aten::split.sizes(Tensor(a -> *) self, SymInt[] split_size, int dim=0) -> Tensor(a)[]",
        split_with_sizes>();
extern constexpr Operator kAtenSplitWithSizes =
    def<"aten::split_with_sizes(Tensor(a -> *) self, SymInt[] split_sizes, int dim=0) -> Tensor(a)[]",
        split_with_sizes>();
extern constexpr Operator kAtenUnsafeSplitWithSizes =
    def<"aten::unsafe_split_with_sizes(Tensor(a) self, SymInt[] split_sizes, int dim=0) -> Tensor(a)[]",
        split_with_sizes>();
extern constexpr Operator kAtenChunk =
    def<"aten::chunk(Tensor(a -> *) self, int chunks, int dim=0) -> Tensor(a)[]", chunk>();
extern constexpr Operator kAtenUnsafeChunk =
    def<"aten::unsafe_chunk(Tensor(a) self, int chunks, int dim=0) -> Tensor(a)[]", chunk>();
extern constexpr Operator kAtenUnbindInt =
    def<"aten::unbind.int(Tensor(a -> *) self, int dim=0) -> Tensor(a)[]", unbind>();
extern constexpr Operator kAtenTensorSplitSections =
    def<"aten::tensor_split.sections(Tensor(a -> *) self, SymInt sections, int dim=0) -> Tensor(a)[]",
        split_evenly>();
extern constexpr Operator kAtenTensorSplitIndices =
    def<"aten::tensor_split.indices(Tensor(a -> *) self, SymInt[] indices, int dim=0) -> Tensor(a)[]",
        split_at>();
extern constexpr Operator kAtenTensorSplitTensorIndicesOrSections =
    def<"aten::tensor_split.tensor_indices_or_sections(Tensor(a -> *) self, Tensor "
        "tensor_indices_or_sections, int dim=0) -> Tensor(a)[]",
        split_by_tensor>();
extern constexpr Operator kAtenVsplitInt =
    def<"aten::vsplit.int(Tensor(a -> *) self, int sections) -> Tensor(a)[]", split_axis_evenly<0>>();
extern constexpr Operator kAtenHsplitInt =
    def<"aten::hsplit.int(Tensor(a -> *) self, int sections) -> Tensor(a)[]", split_axis_evenly<1>>();
extern constexpr Operator kAtenDsplitInt =
    def<"aten::dsplit.int(Tensor(a -> *) self, int sections) -> Tensor(a)[]", split_axis_evenly<2>>();
extern constexpr Operator kAtenVsplitArray =
    def<"aten::vsplit.array(Tensor(a -> *) self, int[] indices) -> Tensor(a)[]", split_axis_at<0>>();
extern constexpr Operator kAtenHsplitArray =
    def<"aten::hsplit.array(Tensor(a -> *) self, int[] indices) -> Tensor(a)[]", split_axis_at<1>>();
extern constexpr Operator kAtenDsplitArray =
    def<"aten::dsplit.array(Tensor(a -> *) self, int[] indices) -> Tensor(a)[]", split_axis_at<2>>();

}  // namespace taper
