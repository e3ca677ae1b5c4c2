#include "ops/indexing/indexing.h"

#include "graph/implement.h"
#include "graph/rules.h"
#include "graph/sharding.h"
#include "ops/ops.h"
#include "ops/sizes.h"

namespace taper {

extern const Operator kTrueList;

namespace {

TensorType gather_type(Value x, int64_t dim, Value index) {
  require_same_shape(x.shape().with(dim, index.size(dim)), index.shape());
  return {x.dtype(), index.shape()};
}

TensorType scatter_type(Value x, int64_t dim, Value index, Value source) {
  require_same_dtype(x, source);
  require_same_shape(gather_type(x, dim, index).shape, source.shape());
  return x.type();
}

TensorType scatter_combine_type(Value x, int64_t dim, Value index, Value source, int64_t /*combine*/) {
  return scatter_type(x, dim, index, source);
}

Status gather_kernel(Context& context, Strided x, int64_t dim, Strided index, Strided out) {
  return kernels::gather(context, x, dim, index, out);
}

Status scatter_kernel(Context& context, Strided /*x*/, int64_t dim, Strided index, Strided source,
                      Strided out) {
  return kernels::scatter(context, dim, index, source, out);
}

template <class T>
Status scatter_combine_kernel(Context& context, Strided /*x*/, int64_t dim, Strided index, Strided source,
                              int64_t combine, Strided out) {
  return kernels::scatter_combine<T>(context, dim, index, source, static_cast<Combine>(combine), out);
}

Value as_index(Value index) {
  if (!is_integer(index.dtype()) && !known(index.numel() == 0))
    fail("an index must be an integer, not {}", index.dtype());
  return cast(index, DType::kInt64);
}

// `index` with the sizes of `x` outside `dim`.
Value spread_index(Value x, int64_t dim, Value index) {
  require_rank(x, 1, kMaxRank);
  require_rank(index, x.rank(), x.rank());
  return broadcast_to(as_index(index), x.shape().with(dim, index.size(dim)));
}

Value aten_gather(Value x, int64_t dim, Value index, bool /*sparse_grad*/) {
  dim = wrap_dim(dim, x.rank());
  if (known(index.numel() == 0)) return full(index.shape(), 0, x.dtype());
  const Value positions = as_vector_at_least(index);
  return reshape(gather(cropped_to(as_vector_at_least(x), positions, dim), dim, positions), index.shape());
}

Value index_select(Value x, int64_t dim, Value index) {
  require_rank(index, 0, 1);
  const Value taken = take(as_vector_at_least(x), dim, as_vector_at_least(index));
  return x.rank() == 0 ? reshape(taken, {}) : taken;
}

Value embedding(Value weight, Value indices, SymInt /*padding_idx*/, bool /*scale_grad_by_freq*/,
                bool /*sparse*/) {
  require_rank(weight, 2, 2);
  return take(weight, 0, indices);
}

Value take_flat(Value x, Value index) { return take(flatten(x), 0, wrap_index(index, x.numel())); }

Value take_along_dim(Value x, Value index, Maybe<int64_t> along_dim) {
  if (!along_dim) return gather(flatten(x), 0, flatten(index));
  require_rank(index, x.rank(), x.rank());
  if (x.rank() == 0) return aten_gather(x, *along_dim, index, false);
  const int64_t dim = wrap_dim(*along_dim, x.rank());
  x = broadcast_to(x, broadcast_shapes(x.shape(), index.shape().with(dim, 1)));
  return gather(x, dim, wrap_index(index, x.size(dim)));
}

Value masked_select(Value x, Value mask) {
  const Shape shape = broadcast_shapes(x.shape(), mask.shape());
  return take(flatten(broadcast_to(x, shape)), 0, true_positions(broadcast_to(mask, shape)));
}

// For each true element, how many lie at or before it; zero for the others.
Value rank_among_true(Value mask) {
  const Value ones = cast(flatten(cast(mask, DType::kBool)), DType::kInt64);
  return cumsum(ones, 0) * ones;
}

Value masked_scatter(Value x, Value mask, Value source) {
  require_same_dtype(x, source);
  const Shape shape = broadcast_shapes(x.shape(), mask.shape());
  const Value ranks = reshape(rank_among_true(broadcast_to(mask, shape)), shape);
  return where(mask, take(pad(flatten(source), 0, 1, 0, 0), 0, ranks), x);
}

Value true_list_parts(Value mask, SymInt count) {
  const Value ranks = rank_among_true(mask);
  // All other elements land in one spare slot at the front.
  const Value slots = where(ranks <= count, ranks, 0);
  return slice(scatter(full({count + 1}, -1, DType::kInt64), 0, slots, iota(mask.numel())), 0, 1, count);
}

void true_list_kernel(Context& /*context*/, Dense mask, int64_t /*count*/, Dense out) {
  kernels::list_true(mask, out);
}

// The positions of the first `count` true elements, and -1 for each that is missing.
Value first_true_positions(Value mask, SymInt count) {
  return call(kTrueList, {cast(mask, DType::kBool), count});
}

// [positions, rank]
Value coordinates_of(Value positions, const Shape& shape) {
  if (shape.empty()) return full({positions.size(0), 0}, 0, DType::kInt64);
  std::vector<Value> columns(shape.size(), positions);
  for (int64_t dim = shape.size() - 1; dim > 0; --dim) {
    const SymInt size = symbolic_max(shape[dim], 1);
    columns[dim - 1] = trunc_div(columns[dim], size);
    columns[dim] = columns[dim] - columns[dim - 1] * size;
  }
  return stack(columns, 1);
}

Value nonzero_static(Value x, SymInt count, SymInt fill) {
  require(count >= 0, "the size must not be negative");
  const Value positions = first_true_positions(x, count);
  return where(unsqueeze(positions, 1) < 0, fill, coordinates_of(positions, x.shape()));
}

std::vector<Value> nonzero_columns(Value x) {
  const Value coordinates = nonzero(as_vector_at_least(x));
  std::vector<Value> columns(coordinates.size(1).fixed());
  for (int64_t dim = 0; dim < std::ssize(columns); ++dim) columns[dim] = select(coordinates, 1, dim);
  return columns;
}

shard::Split gather_split(const shard::Cut& cut) {
  if (cut.dim != cut.node.args[1].integer()) return shard::all_alike(cut);
  if (cut.port > 0) return {{}, cut.through(1, cut.dim), cut.through(2, cut.dim)};
  return cut.block.is(cut.size(0, cut.dim))
             ? shard::Split{cut.through(0, cut.dim), {}, shard::Placement::partial()}
             : shard::Split();
}

// Where the rows are cut, each rank looks up the indices that fall into its own.
Arg look_up_own_rows(const shard::Part& part) {
  if (!part.split[2].is_partial()) return {};
  const shard::Placement& cut = part.split[0];
  const Value rows = part.args[0].tensor();
  Value index = part.args[2].tensor();
  const Shape shape = index.shape();
  if (index.node().op == &kExpand) index = index.node().operand(0);
  const SymInt total = part.whole.operand(0).size(cut.dim);
  index = checked(index, (index >= 0) & (index < total), text("an index is out of range for {} rows", total));
  const Value own = index - total / cut.units * part.first_unit;
  const Value is_here = (own >= 0) & (own < rows.size(cut.dim));
  const Value found = call(kGather, {rows, cut.dim, broadcast_to(where(is_here, own, 0), shape)});
  // Adding -0.0 changes nothing, not even the sign of a zero.
  return where(is_here, found, scalar(is_float(found.dtype()) ? Scalar(-0.0) : Scalar(0), found.dtype()));
}

bool combines_by_sum(const Node& node) {
  return node.args.back().integer() == static_cast<int64_t>(Combine::kSum);
}

}  // namespace

extern constexpr Operator kGather =
    def<"taper::gather(Tensor x, int dim, Tensor index) -> Tensor", gather_type>();
extern constexpr Kernel kGatherKernel = impl<kGather, gather_kernel>();
extern constexpr ShardingRule kGatherSharding = sharding(kGather, gather_split, look_up_own_rows);
extern constexpr Linearity kGatherLinearity = linear_in(kGather, {0});

extern constexpr Operator kScatter =
    def<"taper::scatter(Tensor x, int dim, Tensor index, Tensor source) -> Tensor", scatter_type>(
        Role::kUpdate);
extern constexpr Kernel kScatterKernel = impl<kScatter, scatter_kernel>();
extern constexpr ShardingRule kScatterSharding = sharding(kScatter, shard::across<1>);
extern constexpr Linearity kScatterLinearity = linear_in(kScatter, {0, 3});

extern constexpr Operator kScatterCombine =
    def<"taper::scatter_combine(Tensor x, int dim, Tensor index, Tensor source, int combine) -> Tensor",
        scatter_combine_type>(Role::kUpdate);
extern constexpr Kernel kScatterCombineFloat32 =
    impl<kScatterCombine, scatter_combine_kernel<float>>(DType::kFloat32);
extern constexpr Kernel kScatterCombineFloat64 =
    impl<kScatterCombine, scatter_combine_kernel<double>>(DType::kFloat64);
extern constexpr Kernel kScatterCombineInt64 =
    impl<kScatterCombine, scatter_combine_kernel<int64_t>>(DType::kInt64);
extern constexpr ShardingRule kScatterCombineSharding = sharding(kScatterCombine, shard::across<1>);
extern constexpr Linearity kScatterCombineLinearity = linear_in(kScatterCombine, {0, 3}, combines_by_sum);

extern constexpr Operator kTrueList =
    def<"taper::list_true(Tensor mask, SymInt count) -> Tensor", true_list_parts>();
extern constexpr Kernel kTrueListBool = impl<kTrueList, true_list_kernel>(DType::kBool);

extern constexpr Operator kWrapIndex =
    def<"taper::wrap_index(Tensor index, Tensor size) -> Tensor", binary_type>(Role::kPointwise);

Value gather(Value x, int64_t dim, Value index) {
  dim = wrap_dim(dim, x.rank());
  return call(kGather, {x, dim, spread_index(x, dim, index)});
}

Value scatter(Value x, int64_t dim, Value index, Value source, Maybe<Combine> combine) {
  dim = wrap_dim(dim, x.rank());
  index = spread_index(x, dim, index);
  source = broadcast_to(cast(source, x.dtype()), index.shape());
  if (!combine) return call(kScatter, {x, dim, index, source});
  return call(kScatterCombine, {x, dim, index, source, static_cast<int>(*combine)});
}

Value cropped_to(Value x, Value index, int64_t dim) {
  require_rank(index, x.rank(), x.rank());
  for (int64_t other = 0; other < x.rank(); ++other) {
    if (other != dim) x = slice(x, other, 0, index.size(other));
  }
  return x;
}

Value take(Value x, int64_t dim, Value index) {
  require_rank(x, 1, kMaxRank);
  return unflatten(gather(x, dim, along(index, dim, x.rank())), dim, index.shape());
}

Value wrap_index(Value index, SymInt size) {
  return pointwise(kWrapIndex, DType::kInt64, {as_index(index), size});
}

Value true_positions(Value mask) {
  const Value count = sum(cast(cast(mask, DType::kBool), DType::kInt64), {});
  return first_true_positions(mask, data_dependent_size(count, mask.numel()));
}

Value nonzero(Value x) { return coordinates_of(true_positions(x), x.shape()); }

extern constexpr Operator kAtenGather =
    def<"aten::gather(Tensor self, int dim, Tensor index, *, bool sparse_grad=False) -> Tensor",
        aten_gather>();
extern constexpr Operator kAtenIndexSelect =
    def<"aten::index_select(Tensor self, int dim, Tensor index) -> Tensor", index_select>();
extern constexpr Operator kAtenEmbedding =
    def<"aten::embedding(Tensor weight, Tensor indices, SymInt padding_idx=-1, bool "
        "scale_grad_by_freq=False, bool sparse=False) -> Tensor",
        embedding>();
extern constexpr Operator kAtenMaskedSelect =
    def<"aten::masked_select(Tensor self, Tensor mask) -> Tensor", masked_select>();
extern constexpr Operator kAtenMaskedScatter =
    def<"aten::masked_scatter(Tensor self, Tensor mask, Tensor source) -> Tensor", masked_scatter>();
extern constexpr Operator kAtenTake = def<"aten::take(Tensor self, Tensor index) -> Tensor", take_flat>();
extern constexpr Operator kAtenTakeAlongDim =
    def<"aten::take_along_dim(Tensor self, Tensor indices, int? dim=None) -> Tensor", take_along_dim>();
extern constexpr Operator kAtenNonzero = def<"aten::nonzero(Tensor self) -> Tensor", nonzero>();
extern constexpr Operator kAtenArgwhere = def<"aten::argwhere(Tensor self) -> Tensor", nonzero>();
extern constexpr Operator kAtenNonzeroStatic =
    def<"aten::nonzero_static(Tensor self, *, SymInt size, int fill_value=-1) -> Tensor", nonzero_static>();
extern constexpr Operator kAtenNonzeroNumpy =
    def<"aten::nonzero_numpy(Tensor self) -> Tensor[]", nonzero_columns>();
extern constexpr Operator kAtenWhereTrue =
    def<"aten::where(Tensor condition) -> Tensor[]", nonzero_columns>();

}  // namespace taper
