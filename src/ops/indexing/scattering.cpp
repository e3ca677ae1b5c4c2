// ATen's writes at positions that one tensor gives.
#include "ops/elementwise/arithmetic.h"
#include "ops/ops.h"

namespace taper {
namespace {

// How written values meet each other, and what was there.
struct Merge {
  Maybe<Combine> combine;
  bool averages = false;
  bool includes_self = true;
};

Merge merge_named(std::string_view name, bool includes_self) {
  if (name == "sum" || name == "add" || name == "mean") return {Combine::kSum, name == "mean", includes_self};
  if (name == "prod" || name == "multiply") return {Combine::kProduct, false, includes_self};
  if (name == "amax" || name == "max") return {Combine::kMax, false, includes_self};
  if (name == "amin" || name == "min") return {Combine::kMin, false, includes_self};
  fail("'{}' is not a reduction", name);
}

Scalar identity_for(Combine combine, DType dtype) {
  if (combine == Combine::kMax) return lowest_of(dtype);
  if (combine == Combine::kMin) return highest_of(dtype);
  return combine == Combine::kSum ? 0 : 1;
}

Value scatter_merging(Value x, int64_t dim, Value index, Value source, const Merge& merge) {
  if (merge.combine && !merge.includes_self)
    x = scatter(x, dim, index, identity_for(*merge.combine, x.dtype()));
  x = scatter(x, dim, index, source, merge.combine);
  if (!merge.averages) return x;
  const Value start = full(index.shape().with(dim, x.size(dim)), merge.includes_self ? 1 : 0, DType::kInt64);
  const Value counts = maximum(scatter(start, dim, index, 1, Combine::kSum), 1);
  return cast(is_float(x.dtype()) ? x / counts : floor_div(rounded(x), counts), x.dtype());
}

// Writes to the corner of `x` that `index` spans in the dimensions from `first` on.
Value scatter_corner(Value x, int64_t dim, Value index, Value source, const Merge& merge, int64_t first = 0) {
  while (first < x.rank() && (first == dim || decided_true(index.size(first) == x.size(first)))) ++first;
  if (first == x.rank()) return scatter_merging(x, dim, index, source, merge);
  const Value corner = slice(x, first, 0, index.size(first));
  return insert_slice(x, scatter_corner(corner, dim, index, source, merge, first + 1), first, 0);
}

// Each element of `index` places one of `source`, or a number.
Value scatter_elements(Value x, int64_t dim, Value index, Value source, const Merge& merge) {
  dim = wrap_dim(dim, x.rank());
  if (known(index.numel() == 0)) return x;
  const Value target = as_vector_at_least(x);
  index = as_vector_at_least(index);
  require_rank(index, target.rank(), target.rank());
  if (!source->weak) {
    require_same_dtype(x, source);
    source = slice(cropped_to(as_vector_at_least(source), index, dim), dim, 0, index.size(dim));
  }
  return reshape(scatter_corner(target, dim, index, source, merge), x.shape());
}

Value scatter_over(Value x, int64_t dim, Value index, Value source) {
  return scatter_elements(x, dim, index, source, {});
}

Value scatter_add(Value x, int64_t dim, Value index, Value source) {
  return scatter_elements(x, dim, index, source, {Combine::kSum});
}

Value scatter_reduce(Value x, int64_t dim, Value index, Value source, std::string_view reduction,
                     bool includes_self) {
  return scatter_elements(x, dim, index, source, merge_named(reduction, includes_self));
}

Value scatter_onto(Value x, int64_t dim, Value index, Value source, std::string_view reduction) {
  return scatter_reduce(x, dim, index, source, reduction, true);
}

// Each element of `index` places one slice of `source`.
Value scatter_slices(Value x, int64_t dim, Value index, Value source, const Merge& merge) {
  require_rank(index, 0, 1);
  dim = wrap_dim(dim, x.rank());
  const Value target = as_vector_at_least(x);
  if (source.rank() > 0) require_same_shape(source.shape(), target.shape().with(dim, index.numel()));
  return reshape(scatter_merging(target, dim, along(index, dim, target.rank()), source, merge), x.shape());
}

Value index_copy(Value x, int64_t dim, Value index, Value source) {
  require_same_dtype(x, source);
  return scatter_slices(x, dim, index, source, {});
}

Value index_add(Value x, int64_t dim, Value index, Value source, Scalar alpha) {
  require_same_dtype(x, source);
  return scatter_slices(x, dim, index, alpha.is(1) ? source : source * scalar(alpha, x.dtype()),
                        {Combine::kSum});
}

Value index_reduce(Value x, int64_t dim, Value index, Value source, std::string_view reduction,
                   bool includes_self) {
  require_same_dtype(x, source);
  return scatter_slices(x, dim, index, source, merge_named(reduction, includes_self));
}

Value index_fill(Value x, int64_t dim, Value index, Value fill) {
  require_rank(fill, 0, 0);
  require_rank(index, 0, 1);
  const Value target = as_vector_at_least(x);
  const SymInt size = target.size(dim);
  const Value is_filled =
      scatter(full({size}, false, DType::kBool), 0, flatten(wrap_index(index, size)), true);
  const Value mask = along(is_filled, wrap_dim(dim, x.rank()), target.rank());
  return reshape(where(mask, cast(fill, x.dtype()), target), x.shape());
}

Value put_flat(Value x, Value index, Value source, bool accumulate) {
  require_same_dtype(x, source);
  const Merge merge = accumulate ? Merge{Combine::kSum} : Merge{};
  return reshape(scatter_slices(flatten(x), 0, flatten(wrap_index(index, x.numel())), flatten(source), merge),
                 x.shape());
}

}  // namespace

extern constexpr Operator kAtenScatterSrc =
    def<"aten::scatter.src(Tensor self, int dim, Tensor index, Tensor src) -> Tensor", scatter_over>();
extern constexpr Operator kAtenScatterValue =
    def<"aten::scatter.value(Tensor self, int dim, Tensor index, Scalar value) -> Tensor", scatter_over>();
extern constexpr Operator kAtenScatterReduce =
    def<"aten::scatter.reduce(Tensor self, int dim, Tensor index, Tensor src, *, str reduce) -> Tensor",
        scatter_onto>();
extern constexpr Operator kAtenScatterValueReduce = def<
    "aten::scatter.value_reduce(Tensor self, int dim, Tensor index, Scalar value, *, str reduce) -> Tensor",
    scatter_onto>();
extern constexpr Operator kAtenScatterAdd =
    def<"aten::scatter_add(Tensor self, int dim, Tensor index, Tensor src) -> Tensor", scatter_add>();
extern constexpr Operator kAtenScatterReduceTwo =
    def<"aten::scatter_reduce.two(Tensor self, int dim, Tensor index, Tensor src, str reduce, *, bool "
        "include_self=True) -> Tensor",
        scatter_reduce>();
extern constexpr Operator kAtenIndexCopy =
    def<"aten::index_copy(Tensor self, int dim, Tensor index, Tensor source) -> Tensor", index_copy>();
extern constexpr Operator kAtenIndexAdd =
    def<"aten::index_add(Tensor self, int dim, Tensor index, Tensor source, *, Scalar alpha=1) -> Tensor",
        index_add>();
extern constexpr Operator kAtenIndexReduce =
    def<"aten::index_reduce(Tensor self, int dim, Tensor index, Tensor source, str reduce, *, bool "
        "include_self=True) -> Tensor",
        index_reduce>();
extern constexpr Operator kAtenIndexFillIntTensor =
    def<"aten::index_fill.int_Tensor(Tensor self, int dim, Tensor index, Tensor value) -> Tensor",
        index_fill>();
extern constexpr Operator kAtenPut =
    def<"aten::put(Tensor self, Tensor index, Tensor source, bool accumulate=False) -> Tensor", put_flat>();

}  // namespace taper
