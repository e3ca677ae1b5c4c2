// Binary search, membership and distinct elements.
#include "graph/implement.h"
#include "graph/sharding.h"
#include "kernels/indexing/order.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/indexing/sorting.h"
#include "ops/ops.h"

namespace taper {

extern const Operator kOrderRows;

namespace {

TensorType search_type(Value sequence, Value values, bool /*right*/) {
  require_same_dtype(sequence, values);
  require_rank(values, 1, kMaxRank);
  require_same_shape(sequence.shape().slice(0, sequence.rank() - 1),
                     values.shape().slice(0, values.rank() - 1));
  return {DType::kInt64, values.shape()};
}

template <class T>
void search_kernel(Context& context, Dense sequence, Dense values, bool right, Dense out) {
  kernels::search_sorted<T>(context, sequence, values, right, out);
}

TensorType row_order_type(Value matrix) { return {DType::kInt64, {matrix.size(0)}}; }

template <class T>
void row_order_kernel(Context& /*context*/, Dense matrix, Dense out) {
  kernels::order_rows<T>(matrix, out);
}

Value searchsorted(Value sequence, Value values, bool narrow, bool right, Maybe<std::string_view> side,
                   Maybe<Value> sorter) {
  if (side && *side != "right" && (*side != "left" || right))
    fail("side must be 'left' or 'right', and agree with right");
  if (sorter) {
    require_same_shape(sequence.shape(), sorter->shape());
    sequence = gather(sequence, -1, *sorter);
  }
  return cast(search_sorted(sequence, values, right || side == "right"),
              narrow ? DType::kInt32 : DType::kInt64);
}

Value bucketize(Value values, Value boundaries, bool narrow, bool right) {
  require_rank(boundaries, 1, 1);
  return searchsorted(boundaries, values, narrow, right, {}, {});
}

Value isin(Value elements, Value set, bool /*assume_unique*/, bool invert) {
  const DType dtype = promote_together(elements, set);
  if (known(set.numel() == 1) || known(elements.numel() == 1)) {
    const Value equal = any(unsqueeze(rounded(elements), -1) == rounded(flatten(set)), {-1});
    return invert ? !equal : equal;
  }
  // A NaN equals nothing, but would mislead the search.
  const Value members = sorted(flatten(set));
  const Value searchable = is_float(dtype) ? where(isnan(members), INFINITY, members) : members;
  const Value place = search_sorted(searchable, elements, false);
  const Value found =
      (place < members.size(0)) & (take(pad(members, 0, 0, 1, 0), 0, place) == rounded(elements));
  return invert ? !found : found;
}

// The distinct slices along the first dimension, which of them each slice is, and how often each occurs.
std::array<Value, 3> distinct_slices(Value x, bool only_neighbours) {
  const SymInt count = x.size(0);
  const Value matrix = reshape(x, {count, product(x.shape().slice(1))});
  const Value positions = only_neighbours ? Value() : x.rank() == 1 ? argsort(x) : call(kOrderRows, {matrix});
  const Value rows = only_neighbours ? matrix : take(matrix, 0, positions);
  const SymInt first = symbolic_min(count, 1);
  const Value differs = any(slice(rows, 0, first, count - first) != slice(rows, 0, 0, count - first), {1});
  const Value begins = pad(differs, 0, first, 0, true);
  const Value starts = true_positions(begins);
  const Value groups = cumsum(cast(begins, DType::kInt64), 0) - 1;
  const Value lengths = slice(pad(starts, 0, 0, 1, count), 0, 1, starts.size(0)) - starts;
  if (only_neighbours) return {take(x, 0, starts), groups, lengths};
  return {take(x, 0, take(positions, 0, starts)), scatter(full_like(groups, 0), 0, positions, groups),
          lengths};
}

std::array<Value, 3> distinct(Value x, Maybe<int64_t> dim, bool only_neighbours, bool with_inverse,
                              bool with_counts) {
  const auto [values, inverse, counts] =
      distinct_slices(dim ? move_dim(x, *dim, 0) : flatten(x), only_neighbours);
  if (dim) return {move_dim(values, 0, *dim), inverse, counts};
  const Value nothing = full({0}, 0, DType::kInt64);
  return {values, with_inverse ? reshape(inverse, x.shape()) : nothing, with_counts ? counts : nothing};
}

// As on PyTorch's CPU, the result is sorted whether or not that is asked for.
std::array<Value, 3> unique_with_counts(Value x, bool /*sorted*/, bool with_inverse, bool with_counts) {
  return distinct(x, {}, false, with_inverse, with_counts);
}

std::array<Value, 2> unique(Value x, bool /*sorted*/, bool with_inverse) {
  const std::array<Value, 3> results = distinct(x, {}, false, with_inverse, false);
  return {results[0], results[1]};
}

std::array<Value, 3> unique_dim(Value x, int64_t dim, bool /*sorted*/, bool with_inverse, bool with_counts) {
  return distinct(x, dim, false, with_inverse, with_counts);
}

std::array<Value, 3> unique_consecutive(Value x, bool with_inverse, bool with_counts, Maybe<int64_t> dim) {
  return distinct(x, dim, true, with_inverse, with_counts);
}

std::array<Value, 3> unique_dim_consecutive(Value x, int64_t dim, bool with_inverse, bool with_counts) {
  return distinct(x, dim, true, with_inverse, with_counts);
}

shard::Split search_split(const shard::Cut& cut) {
  if (cut.dim < cut.ports[0].rank() - 1) return shard::all_alike(cut);
  return cut.port == 0 ? shard::Split() : shard::Split{{}, cut.through(1, cut.dim), cut.through(2, cut.dim)};
}

}  // namespace

extern constexpr Operator kSearchSorted =
    def<"taper::search_sorted(Tensor sequence, Tensor values, bool right) -> Tensor", search_type>();
extern constexpr Kernel kSearchSortedFloat32 = impl<kSearchSorted, search_kernel<float>>(DType::kFloat32);
extern constexpr Kernel kSearchSortedFloat64 = impl<kSearchSorted, search_kernel<double>>(DType::kFloat64);
extern constexpr Kernel kSearchSortedInt64 = impl<kSearchSorted, search_kernel<int64_t>>(DType::kInt64);
extern constexpr ShardingRule kSearchSortedSharding = sharding(kSearchSorted, search_split);

extern constexpr Operator kOrderRows = def<"taper::order_rows(Tensor matrix) -> Tensor", row_order_type>();
extern constexpr Kernel kOrderRowsFloat32 = impl<kOrderRows, row_order_kernel<float>>(DType::kFloat32);
extern constexpr Kernel kOrderRowsFloat64 = impl<kOrderRows, row_order_kernel<double>>(DType::kFloat64);
extern constexpr Kernel kOrderRowsInt64 = impl<kOrderRows, row_order_kernel<int64_t>>(DType::kInt64);

Value search_sorted(Value sequence, Value values, bool right) {
  require_rank(sequence, 1, kMaxRank);
  const bool number = values->weak;
  promote_together(sequence, values);
  if (number) values = rounded(values);
  return reshape(call(kSearchSorted, {sequence, sequence.rank() == 1 ? flatten(values) : values, right}),
                 values.shape());
}

extern constexpr Operator kAtenSearchsorted =
    def<"aten::searchsorted.Tensor(Tensor sorted_sequence, Tensor self, *, bool out_int32=False, bool "
        "right=False, str? side=None, Tensor? sorter=None) -> Tensor",
        searchsorted>();
extern constexpr Operator kAtenBucketize =
    def<"aten::bucketize.Tensor(Tensor self, Tensor boundaries, *, bool out_int32=False, bool right=False) "
        "-> Tensor",
        bucketize>();
extern constexpr Operator kAtenIsin =
    def<"aten::isin.Tensor_Tensor(Tensor elements, Tensor test_elements, *, bool assume_unique=False, bool "
        "invert=False) -> Tensor",
        isin>();
extern constexpr Operator kAtenIsinTensorScalar =
    def<"aten::isin.Tensor_Scalar(Tensor elements, Scalar test_element, *, bool assume_unique=False, bool "
        "invert=False) -> Tensor",
        isin>();
extern constexpr Operator kAtenIsinScalarTensor =
    def<"aten::isin.Scalar_Tensor(Scalar element, Tensor test_elements, *, bool assume_unique=False, bool "
        "invert=False) -> Tensor",
        isin>();
extern constexpr Operator kAtenUnique =
    def<"aten::_unique(Tensor self, bool sorted=True, bool return_inverse=False) -> (Tensor, Tensor)",
        unique>();
extern constexpr Operator kAtenUnique2 =
    def<"aten::_unique2(Tensor self, bool sorted=True, bool return_inverse=False, bool return_counts=False) "
        "-> (Tensor, Tensor, Tensor)",
        unique_with_counts>();
extern constexpr Operator kAtenUniqueDim =
    def<"aten::unique_dim(Tensor self, int dim, bool sorted=True, bool return_inverse=False, bool "
        "return_counts=False) -> (Tensor, Tensor, Tensor)",
        unique_dim>();
extern constexpr Operator kAtenUniqueConsecutive =
    def<"aten::unique_consecutive(Tensor self, bool return_inverse=False, bool return_counts=False, int? "
        "dim=None) -> (Tensor, Tensor, Tensor)",
        unique_consecutive>();
extern constexpr Operator kAtenUniqueDimConsecutive =
    def<"aten::unique_dim_consecutive(Tensor self, int dim, bool return_inverse=False, bool "
        "return_counts=False) -> (Tensor, Tensor, Tensor)",
        unique_dim_consecutive>();

}  // namespace taper
