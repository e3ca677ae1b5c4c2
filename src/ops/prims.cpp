// PyTorch's own primitives, which some of run_decompositions()' rules leave in a graph.
#include "ops/ops.h"

namespace taper {
namespace {

Value prims_copy(Value x) { return x; }
Value copy_strided(Value x, const Shape& /*strides*/) { return x; }

Value broadcast_in_dim(Value x, const Shape& shape, const Ints& dims) {
  if (dims.size() != x.rank() || !std::ranges::is_sorted(dims))
    fail("{} does not place the dimensions of {}", dims, x);
  Shape padded = Shape::filled(shape.size(), 1);
  for (int64_t dim = 0; dim < x.rank() && !shape.empty(); ++dim)
    padded[wrap_dim(dims[dim], shape.size())] = x.size(dim);
  return broadcast_to(reshape(x, padded), shape);
}

Value prims_iota(SymInt length, SymInt start, SymInt step, DType dtype, bool /*requires_grad*/) {
  return cast(iota(length) * step + start, dtype);
}

// Unlike ATen's, an empty list names no dimension.
Value prims_sum(Value x, const Maybe<Ints>& dims, Maybe<DType> dtype) {
  x = cast(x, dtype.value_or(x.dtype()));
  return dims && dims->empty() ? x : sum(x, dims.value_or(Ints{}));
}

Value prims_div(Value a, Value b) { return is_float(result_type({a, b})) ? a / b : trunc_div(a, b); }

}  // namespace

extern constexpr Operator kPrimsCopyStrided =
    def<"prims::copy_strided(Tensor a, SymInt[] stride) -> Tensor", copy_strided>();
extern constexpr Operator kPrimsClone =
    def<"prims::clone(Tensor self, *, MemoryFormat? memory_format=None) -> Tensor", prims_copy>();
extern constexpr Operator kPrimsViewOf = def<"prims::view_of(Tensor(a) a) -> Tensor(a)", prims_copy>();
extern constexpr Operator kPrimsDevicePut =
    def<"prims::device_put(Tensor a, Device device, bool non_blocking=False) -> Tensor", prims_copy>();
extern constexpr Operator kPrimsConvert =
    def<"prims::convert_element_type(Tensor a, ScalarType dtype) -> Tensor", cast>();
extern constexpr Operator kPrimsBroadcastInDim =
    def<"prims::broadcast_in_dim(Tensor(a) a, SymInt[] shape, int[] broadcast_dimensions) -> Tensor(a)",
        broadcast_in_dim>();
extern constexpr Operator kPrimsIota =
    def<"prims::iota(SymInt length, *, SymInt start, SymInt step, ScalarType dtype, Device device, bool "
        "requires_grad) -> Tensor",
        prims_iota>();
extern constexpr Operator kPrimsSum =
    def<"prims::sum(Tensor inp, int[]? dims, *, ScalarType? output_dtype=None) -> Tensor", prims_sum>();
extern constexpr Operator kPrimsDiv = def<"prims::div(Tensor self, Tensor other) -> Tensor", prims_div>();

}  // namespace taper
