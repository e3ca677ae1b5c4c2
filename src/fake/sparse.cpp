// Sparse matrices that a model makes. The reader puts a node with a sparse operand into the namespace
// `sparse`, so only what is defined here applies to one. Its value is the dense matrix, as a sum of entries
// into zeros. These operators take the entries back out of that, so the dense matrix is computed only for
// to_dense().
#include "fake/fake_pass.h"
#include "ops/ops.h"
#include "ops/sizes.h"

namespace taper {
namespace {

// Entries may repeat a position, and then add up.
struct SparseMatrix {
  Value rows;
  Value columns;
  Value values;
  Shape shape;

  Value dense() const {
    if (shape.size() != 2) fail("a sparse tensor must be a matrix, but its shape is {}", shape);
    require_rank(values, 1, 1);
    require_same_shape(rows.shape(), values.shape());
    const Value inside = (rows >= 0) & (rows < shape[0]) & (columns >= 0) & (columns < shape[1]);
    const Value positions =
        checked(rows * shape[1] + columns, inside, "a sparse matrix has an index out of range");
    return call(kReshape, {call(kScatterCombine, {full({product(shape)}, 0, values.dtype()), 0, positions,
                                                  values, static_cast<int64_t>(Combine::kSum)}),
                           shape});
  }

  SparseMatrix transposed() const { return {columns, rows, values, {shape[1], shape[0]}}; }

  Value times(Value x) const {
    require_rank(x, 1, 2);
    require_same_dtype(values, x);
    require(x.size(0) == shape[1], "a sparse matrix of the shape {} cannot multiply {}", shape, x);
    const auto for_each_column = [&](Value vector) { return with_trailing_dims(vector, x.rank()); };
    return scatter(full(x.shape().with(0, shape[0]), 0, x.dtype()), 0, for_each_column(rows),
                   take(x, 0, columns) * for_each_column(values), Combine::kSum);
  }
};

SparseMatrix entries_of(Value dense) {
  require_rank(dense, 2, 2);
  const Node* sum = &dense.node();
  while (sum->op == &kCast || sum->op == &kReshape) sum = &sum->operand(0).node();
  if (sum->op != &kScatterCombine || sum->operand(3).rank() != 1) fail("{} is not a sparse matrix", dense);
  const SymInt width = symbolic_max(dense.size(1), 1);
  const Value rows = trunc_div(sum->operand(2), width);
  return {rows, sum->operand(2) - rows * width, sum->operand(3), dense.shape()};
}

// Whether the current node's argument is.
bool is_sparse(size_t at) {
  const FakePass& pass = FakePass::current();
  const ExportedArg& arg = pass.node().inputs[at];
  return arg.kind == ExportedArg::Kind::kValue && pass.graph().values[arg.integer].is_sparse;
}

Value from_coordinates(Value indices, Value values, const Shape& shape, Maybe<DType> dtype,
                       Maybe<int64_t> /*layout*/, Maybe<bool> /*coalesced*/) {
  require_rank(indices, 2, 2);
  require(indices.size(0) == 2, "a sparse tensor must be a matrix, but its indices are {}", indices);
  indices = cast(indices, DType::kInt64);
  return SparseMatrix{select(indices, 0, 0), select(indices, 0, 1),
                      cast(values, dtype.value_or(values.dtype())), shape}
      .dense();
}

Value from_counted_coordinates(int64_t /*sparse_dims*/, int64_t /*dense_dims*/, const Shape& shape,
                               Value indices, Value values, Maybe<DType> dtype, Maybe<int64_t> layout,
                               Maybe<bool> coalesced) {
  return from_coordinates(indices, values, shape, dtype, layout, coalesced);
}

Value to_sparse(Value x, Maybe<int64_t> /*layout*/, const Maybe<Ints>& /*block*/,
                Maybe<int64_t> /*dense_dims*/) {
  require_rank(x, 2, 2);
  const Value positions = true_positions(x != 0);
  const SymInt width = symbolic_max(x.size(1), 1);
  const Value rows = trunc_div(positions, width);
  return SparseMatrix{rows, positions - rows * width, take(flatten(x), 0, positions), x.shape()}.dense();
}

Value sparse_as_is(Value x) { return x; }
Value sparse_to_dense(Value x, Maybe<DType> dtype, Maybe<bool> /*masked*/) {
  return cast(x, dtype.value_or(x.dtype()));
}
Value sparse_t(Value x) { return entries_of(x).transposed().dense(); }
Value sparse_transpose(Value x, int64_t a, int64_t b) {
  return wrap_dim(a, 2) == wrap_dim(b, 2) ? x : sparse_t(x);
}
SymInt sparse_size(Value x, int64_t dim) { return x.size(dim); }

Value sparse_permute(Value x, const Ints& order) {
  if (order.size() != 2) fail("{} is no order of the dimensions of {}", order, x);
  return sparse_transpose(x, order[0], 0);
}

// `first` is the place of `a` among the node's arguments.
Value product_of_either(Value a, Value b, size_t first) {
  if (is_sparse(first) == is_sparse(first + 1)) fail("exactly one factor must be sparse");
  if (is_sparse(first)) return entries_of(a).times(b);
  return transpose(entries_of(b).transposed().times(transpose(a, 0, -1)), 0, -1);
}

Value sparse_product(Value a, Value b) { return product_of_either(a, b, 0); }

Value sparse_addmm(Value x, Value a, Value b, Scalar beta, Scalar alpha) {
  const Value term = product_of_either(a, b, 1) * alpha;
  return beta.is(0) ? term : x * beta + term;
}

Value sparse_scaled(Value x, Value factor) {
  if (!is_sparse(0)) std::swap(x, factor);
  if (is_sparse(0) == is_sparse(1)) fail("exactly one factor must be sparse");
  SparseMatrix matrix = entries_of(x);
  if (factor.rank() > 0) {
    const std::array at = {matrix.rows, matrix.columns};
    factor = index(broadcast_to(factor, x.shape()), at);
  }
  matrix.values = matrix.values * factor;
  return matrix.dense();
}

}  // namespace

// A layout is a number here, since a Layout must be the strided one.
extern constexpr Operator kAtenSparseCooTensor =
    def<"aten::sparse_coo_tensor.indices_size(Tensor indices, Tensor values, SymInt[] size, *, ScalarType? "
        "dtype=None, int? layout=None, Device? device=None, bool? pin_memory=None, bool? is_coalesced=None) "
        "-> Tensor",
        from_coordinates>();
extern constexpr Operator kAtenSparseCooTensorUnsafe =
    def<"aten::_sparse_coo_tensor_unsafe(Tensor indices, Tensor values, SymInt[] size, *, ScalarType? "
        "dtype=None, int? layout=None, Device? device=None, bool? pin_memory=None, bool? is_coalesced=None) "
        "-> Tensor",
        from_coordinates>();
extern constexpr Operator kAtenSparseCooTensorWithDims =
    def<"aten::_sparse_coo_tensor_with_dims_and_tensors(int sparse_dim, int dense_dim, SymInt[] size, Tensor "
        "indices, Tensor values, *, ScalarType? dtype=None, int? layout=None, Device? device=None, bool? "
        "pin_memory=False, bool? is_coalesced=None) -> Tensor",
        from_counted_coordinates>();
extern constexpr Operator kAtenToSparse =
    def<"aten::to_sparse(Tensor self, *, int? layout=None, int[2]? blocksize=None, int? dense_dim=None) -> "
        "Tensor",
        to_sparse>();
extern constexpr Operator kAtenCoreToSparse =
    def<"aten::_to_sparse(Tensor self, *, int? layout=None, int[2]? blocksize=None, int? dense_dim=None) -> "
        "Tensor",
        to_sparse>();
extern constexpr Operator kSparseToDense =
    def<"sparse::to_dense(Tensor self, ScalarType? dtype=None, *, bool? masked_grad=None) -> Tensor",
        sparse_to_dense>();
extern constexpr Operator kSparseCoreToDense =
    def<"sparse::_to_dense(Tensor self, ScalarType? dtype=None, bool? masked_grad=None) -> Tensor",
        sparse_to_dense>();
extern constexpr Operator kSparseCoalesce = def<"sparse::coalesce(Tensor self) -> Tensor", sparse_as_is>();
extern constexpr Operator kSparseCoreCoalesce =
    def<"sparse::_coalesce(Tensor self) -> Tensor", sparse_as_is>();
extern constexpr Operator kSparseSize =
    def<"sparse::sym_size.int(Tensor self, int dim) -> SymInt", sparse_size>();
extern constexpr Operator kSparseT = def<"sparse::t(Tensor self) -> Tensor", sparse_t>();
extern constexpr Operator kSparseNumpyT = def<"sparse::numpy_T(Tensor self) -> Tensor", sparse_t>();
extern constexpr Operator kSparseTranspose =
    def<"sparse::transpose.int(Tensor self, int dim0, int dim1) -> Tensor", sparse_transpose>();
extern constexpr Operator kSparsePermute =
    def<"sparse::permute(Tensor self, int[] dims) -> Tensor", sparse_permute>();
extern constexpr Operator kSparseMul =
    def<"sparse::mul.Tensor(Tensor self, Tensor other) -> Tensor", sparse_scaled>();
extern constexpr Operator kSparseMatmul =
    def<"sparse::matmul(Tensor self, Tensor other) -> Tensor", sparse_product>();
extern constexpr Operator kSparseMm = def<"sparse::mm(Tensor self, Tensor mat2) -> Tensor", sparse_product>();
extern constexpr Operator kSparseMv = def<"sparse::mv(Tensor self, Tensor vec) -> Tensor", sparse_product>();
extern constexpr Operator kSparseSparseMm =
    def<"sparse::_sparse_mm(Tensor sparse, Tensor dense) -> Tensor", sparse_product>();
extern constexpr Operator kSparseAddmm =
    def<"sparse::addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> Tensor",
        sparse_addmm>();
extern constexpr Operator kSparseSparseAddmm =
    def<"sparse::_sparse_addmm(Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1) -> "
        "Tensor",
        sparse_addmm>();

}  // namespace taper
