// Padding with a constant, or with the tensor's own elements. Negative amounts crop.
#include "ops/layout/padding.h"

#include "ops/ops.h"

namespace taper {
namespace {

// The amounts come in pairs, from the last dimension back.
template <class PadDim>
Value pad_dims(Value x, std::span<const SymInt> amounts, const PadDim& pad_dim) {
  if (amounts.size() % 2 != 0 || std::ssize(amounts) > 2 * x.rank())
    fail("the padding {} must come in pairs, one at most for each dimension of {}", amounts, x);
  for (int64_t at = 0; at < std::ssize(amounts); at += 2)
    x = pad_dim(x, x.rank() - 1 - at / 2, amounts[at], amounts[at + 1]);
  return x;
}

Value constant_pad(Value x, std::span<const SymInt> amounts, Scalar fill) {
  return pad_dims(x, amounts, [&](Value padded, int64_t dim, SymInt before, SymInt after) {
    return pad(padded, dim, before, after, fill);
  });
}

// A border of `width` items for the start of `dim`, or for its end.
using Border = Value(Value x, int64_t dim, SymInt width, bool at_end);

Value reflected_border(Value x, int64_t dim, SymInt width, bool at_end) {
  require(width < x.size(dim), "a padding of {} must be less than dimension {} of {}", width, dim, x);
  return slice(x, dim, at_end ? x.size(dim) - 2 : width, width, -1);
}

Value replicated_border(Value x, int64_t dim, SymInt width, bool at_end) {
  return broadcast_to(slice(x, dim, at_end ? x.size(dim) - 1 : 0, 1), x.shape().with(dim, width));
}

Value wrapped_border(Value x, int64_t dim, SymInt width, bool at_end) {
  return slice(x, dim, at_end ? 0 : x.size(dim) - width, width);
}

Value with_borders(Value x, int64_t dim, SymInt before, SymInt after, Border* border) {
  if (known(before <= 0) && known(after <= 0)) return x;
  return concat({border(x, dim, max(before, 0), false), x, border(x, dim, max(after, 0), true)}, dim);
}

Value crop_negative(Value x, int64_t dim, SymInt before, SymInt after) {
  return pad(x, dim, min(before, 0), min(after, 0), 0);
}

// A border may show elements that are cropped from the other end.
template <Border* kBorder>
Value edge_pad(Value x, std::span<const SymInt> amounts) {
  return pad_dims(x, amounts, [](Value padded, int64_t dim, SymInt before, SymInt after) {
    return crop_negative(with_borders(padded, dim, before, after, kBorder), dim, before, after);
  });
}

// Here it may not.
Value circular_pad(Value x, std::span<const SymInt> amounts) {
  return pad_dims(x, amounts, [](Value padded, int64_t dim, SymInt before, SymInt after) {
    return with_borders(crop_negative(padded, dim, before, after), dim, before, after, wrapped_border);
  });
}

}  // namespace

Value pad_in_mode(Value x, std::span<const SymInt> amounts, std::string_view mode, Maybe<Scalar> fill) {
  if (mode == "constant") return constant_pad(x, amounts, fill.value_or(0));
  if (mode == "reflect") return edge_pad<reflected_border>(x, amounts);
  if (mode == "replicate") return edge_pad<replicated_border>(x, amounts);
  if (mode != "circular") fail("'{}' is not a padding mode", mode);
  return circular_pad(x, amounts);
}

extern constexpr Operator kAtenPad =
    def<"aten::pad(Tensor self, SymInt[] pad, str mode='constant', float? value=None) -> Tensor",
        pad_in_mode>();
extern constexpr Operator kAtenConstantPadNd =
    def<"aten::constant_pad_nd(Tensor self, SymInt[] pad, Scalar value=0) -> Tensor", constant_pad>();
extern constexpr Operator kAtenReflectionPad1d =
    def<"aten::reflection_pad1d(Tensor self, SymInt[2] padding) -> Tensor", edge_pad<reflected_border>>();
extern constexpr Operator kAtenReflectionPad2d =
    def<"aten::reflection_pad2d(Tensor self, SymInt[4] padding) -> Tensor", edge_pad<reflected_border>>();
extern constexpr Operator kAtenReflectionPad3d =
    def<"aten::reflection_pad3d(Tensor self, SymInt[6] padding) -> Tensor", edge_pad<reflected_border>>();
extern constexpr Operator kAtenReplicationPad1d =
    def<"aten::replication_pad1d(Tensor self, SymInt[2] padding) -> Tensor", edge_pad<replicated_border>>();
extern constexpr Operator kAtenReplicationPad2d =
    def<"aten::replication_pad2d(Tensor self, SymInt[4] padding) -> Tensor", edge_pad<replicated_border>>();
extern constexpr Operator kAtenReplicationPad3d =
    def<"aten::replication_pad3d(Tensor self, SymInt[6] padding) -> Tensor", edge_pad<replicated_border>>();
extern constexpr Operator kAtenPadCircular =
    def<"aten::_pad_circular(Tensor self, SymInt[] pad) -> Tensor", circular_pad>();

}  // namespace taper
