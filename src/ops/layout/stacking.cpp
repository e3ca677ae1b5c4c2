// NumPy's ways of bringing several tensors to one shape, and of joining them.
#include "ops/ops.h"

namespace taper {
namespace {

Value as_row_at_least(Value x) { return x.rank() < 2 ? reshape(x, {1, x.numel()}) : x; }
Value as_column_at_least(Value x) { return with_trailing_dims(x, 2); }
Value as_image_at_least(Value x) { return with_trailing_dims(as_row_at_least(x), 3); }

template <auto kReshape>
std::vector<Value> each_reshaped(Values tensors) {
  std::vector<Value> reshaped(tensors.size());
  std::ranges::transform(tensors, reshaped.begin(), kReshape);
  return reshaped;
}

Value vstack(Values tensors) { return cat(each_reshaped<as_row_at_least>(tensors), 0); }
Value dstack(Values tensors) { return cat(each_reshaped<as_image_at_least>(tensors), 2); }
Value column_stack(Values tensors) { return cat(each_reshaped<as_column_at_least>(tensors), 1); }

Value hstack(Values tensors) {
  return cat(each_reshaped<as_vector_at_least>(tensors), !tensors.empty() && tensors[0].rank() > 1 ? 1 : 0);
}

std::vector<Value> broadcast_tensors(Values tensors) {
  Shape shape;
  for (const Value x : tensors) shape = broadcast_shapes(shape, x.shape());
  std::vector<Value> results;
  for (const Value x : tensors) results.push_back(broadcast_to(x, shape));
  return results;
}

std::vector<Value> meshgrid(Values vectors, std::string_view indexing) {
  if (indexing != "ij" && indexing != "xy") fail("indexing must be 'ij' or 'xy', not '{}'", indexing);
  const int64_t rank = std::ssize(vectors);
  const bool swapped = indexing == "xy" && rank > 1;
  std::vector<Value> axes;
  for (int64_t at = 0; at < rank; ++at) {
    require_rank(vectors[at], 0, 1);
    axes.push_back(along(vectors[at], swapped && at < 2 ? 1 - at : at, rank));
  }
  return broadcast_tensors(axes);
}

std::vector<Value> matrix_meshgrid(Values vectors) { return meshgrid(vectors, "ij"); }

Value cartesian_prod(Values vectors) {
  return vectors.size() == 1 ? vectors[0] : as_matrix(stack(matrix_meshgrid(vectors), -1));
}

Value combinations(Value x, int64_t count, bool with_replacement) {
  require_rank(x, 1, 1);
  if (count < 0) fail("a combination cannot have {} items", count);
  if (count == 0) return full({0}, 0, x.dtype());
  const Value positions = iota(x.size(0));
  Value ascending = full(Shape::filled(count, x.size(0)), true, DType::kBool);
  for (int64_t dim = 1; dim < count; ++dim) {
    const Value gap = along(positions, dim, count) - along(positions, dim - 1, count);
    ascending = ascending & (gap >= (with_replacement ? 0 : 1));
  }
  return take(x, 0, nonzero(ascending));
}

Value block_diag(Values tensors) {
  if (tensors.empty()) return full({1, 0}, 0, DType::kFloat32);
  std::vector<Value> blocks = each_reshaped<as_row_at_least>(tensors);
  SymInt width = 0;
  for (const Value block : blocks) {
    require_rank(block, 2, 2);
    width = width + block.size(1);
  }
  SymInt before = 0;
  for (Value& block : blocks) {
    const SymInt start = std::exchange(before, before + block.size(1));
    block = pad(block, 1, start, width - before, 0);
  }
  return cat(blocks, 0);
}

// Each tensor is padded to whole chunks; a chunk's row holds its share of all the tensors.
Value chunk_cat(Values tensors, int64_t dim, int64_t chunks) {
  if (chunks <= 0) fail("the number of chunks must be positive");
  std::vector<Value> parts;
  for (const Value x : tensors) {
    const SymInt size = ceil_div(x.size(dim), chunks);
    const int64_t at = wrap_dim(dim, x.rank());
    const Value whole = pad(x, at, 0, size * chunks - x.size(at), 0);
    parts.push_back(flatten(unflatten(whole, at, {chunks, size}), at + 1));
  }
  return concat(parts, -1);
}

Value pad_sequence(Values sequences, bool batch_first, Scalar fill, std::string_view side) {
  if (side != "left" && side != "right") fail("the side must be 'left' or 'right', not '{}'", side);
  SymInt longest = 0;
  for (const Value x : sequences) longest = symbolic_max(longest, x.size(0));
  std::vector<Value> padded;
  for (const Value x : sequences) {
    const SymInt before = side == "left" ? longest - x.size(0) : 0;
    padded.push_back(insert_slice(full(x.shape().with(0, longest), fill, sequences[0].dtype()),
                                  cast(x, sequences[0].dtype()), 0, before));
  }
  return stack(padded, batch_first ? 0 : 1);
}

}  // namespace

// These give views, though PyTorch's schemas do not say so.
extern constexpr Operator kAtenAtleast1d =
    def<"aten::atleast_1d(Tensor(a) self) -> Tensor(a)", as_vector_at_least>();
extern constexpr Operator kAtenAtleast2d =
    def<"aten::atleast_2d(Tensor(a) self) -> Tensor(a)", as_row_at_least>();
extern constexpr Operator kAtenAtleast3d =
    def<"aten::atleast_3d(Tensor(a) self) -> Tensor(a)", as_image_at_least>();
extern constexpr Operator kAtenAtleast1dSequence =
    def<"aten::atleast_1d.Sequence(Tensor(a)[] tensors) -> Tensor(a)[]", each_reshaped<as_vector_at_least>>();
extern constexpr Operator kAtenAtleast2dSequence =
    def<"aten::atleast_2d.Sequence(Tensor(a)[] tensors) -> Tensor(a)[]", each_reshaped<as_row_at_least>>();
extern constexpr Operator kAtenAtleast3dSequence =
    def<"aten::atleast_3d.Sequence(Tensor(a)[] tensors) -> Tensor(a)[]", each_reshaped<as_image_at_least>>();
extern constexpr Operator kAtenBroadcastTensors =
    def<"aten::broadcast_tensors(Tensor(a)[] tensors) -> Tensor(a)[]", broadcast_tensors>();
extern constexpr Operator kAtenMeshgrid =
    def<"aten::meshgrid(Tensor(a)[] tensors) -> Tensor(a)[]", matrix_meshgrid>();
extern constexpr Operator kAtenMeshgridIndexing =
    def<"aten::meshgrid.indexing(Tensor(a)[] tensors, *, str indexing) -> Tensor(a)[]", meshgrid>();

extern constexpr Operator kAtenVstack = def<"aten::vstack(Tensor[] tensors) -> Tensor", vstack>();
extern constexpr Operator kAtenRowStack = def<"aten::row_stack(Tensor[] tensors) -> Tensor", vstack>();
extern constexpr Operator kAtenHstack = def<"aten::hstack(Tensor[] tensors) -> Tensor", hstack>();
extern constexpr Operator kAtenDstack = def<"aten::dstack(Tensor[] tensors) -> Tensor", dstack>();
extern constexpr Operator kAtenColumnStack =
    def<"aten::column_stack(Tensor[] tensors) -> Tensor", column_stack>();
extern constexpr Operator kAtenCartesianProd =
    def<"aten::cartesian_prod(Tensor(a)[] tensors) -> Tensor(a)", cartesian_prod>();
extern constexpr Operator kAtenCombinations =
    def<"aten::combinations(Tensor self, int r=2, bool with_replacement=False) -> Tensor", combinations>();
extern constexpr Operator kAtenBlockDiag = def<"aten::block_diag(Tensor[] tensors) -> Tensor", block_diag>();
extern constexpr Operator kAtenChunkCat =
    def<"aten::_chunk_cat(Tensor[] tensors, int dim, int num_chunks) -> Tensor", chunk_cat>();
extern constexpr Operator kAtenPadSequence =
    def<"aten::pad_sequence(Tensor[] sequences, bool batch_first=False, float padding_value=0.0, str "
        "padding_side='right') -> Tensor",
        pad_sequence>();

}  // namespace taper
