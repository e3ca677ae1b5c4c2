#include "lower/packing/packed.h"

#include "graph/implement.h"
#include "kernels/products/stored_rows.h"
#include "ops/images/convolution.h"
#include "ops/ops.h"
#include "ops/products/matmul.h"
#include "runtime/host_cpu.h"

namespace taper {
namespace {

// A geometry is a WeightShape's numbers in their order. A matrix has only the first two.
kernels::WeightShape shape_of(Extents geometry) {
  if (geometry.size() == 2) return {geometry[0], geometry[1]};
  const auto pair = [&](size_t at) { return std::array{geometry[at], geometry[at + 1]}; };
  return {geometry[0], geometry[1], geometry[2], {pair(3), pair(5), pair(7), pair(9)}};
}

Ints matrix_geometry(Value weights) { return {weights.size(-1).fixed(), weights.size(-2).fixed()}; }

Ints geometry_of(const Node& layer) {
  const Value weight = layer.operand(1);
  if (weight.rank() == 2) return matrix_geometry(weight);
  Ints geometry = {layer.operand(0).size(-1).fixed(), weight.size(0).fixed(),
                   layer.args[kGroupsArg].integer(), weight.size(2).fixed(), weight.size(3).fixed()};
  for (const ConvArg pair : {kStrideArg, kDilationArg, kPaddingArg})
    geometry.append(layer.args[pair].integers());
  return geometry;
}

// Weights of three dimensions are several matrices.
TensorType pack_type(Value weights, const WeightFormat* format, const Ints& geometry) {
  checked_mul(weights.numel().fixed(), kAlignment * kAlignment);
  const kernels::WeightShape shape = shape_of(geometry);
  if (!Tracer::current().catalog().modes().portable) format = &format->on(host_cpu(), shape);
  return {DType::kFloat32, {weights.rank() == 3 ? weights.size(0) : 1, format->packed_size(shape)}};
}

void pack_kernel(Context& context, Strided weights, const WeightFormat* format, Extents geometry, Dense out) {
  const kernels::WeightShape shape = shape_of(geometry);
  format = &format->on(context.cpu, shape);
  const int32_t skipped = weights.rank == 3 ? 1 : 0;
  for (int64_t at = 0; at < out.size(0); ++at) {
    const View one{reinterpret_cast<std::byte*>(weights.as<float>() + at * weights.stride(0)),
                   weights.shape + skipped, weights.strides + skipped, weights.rank - skipped};
    format->pack(context, shape, one, out.as<float>() + at * format->packed_size(shape));
  }
}

TensorType packed_product_type(Maybe<Value> /*rows*/, Maybe<Value> /*images*/, Value /*packed*/,
                               Maybe<Value> /*plain*/, const WeightFormat* /*format*/,
                               std::span<const SymInt> /*geometry*/, const Shape& shape, Values /*terms*/,
                               SymInt /*factors*/, Scalar /*min*/, Scalar /*max*/,
                               Maybe<const Loop*> /*activation*/, Maybe<Value> /*byte_addend*/,
                               Maybe<Value> /*addend_coding*/, Maybe<Value> /*result_coding*/) {
  return {DType::kFloat32, shape};
}

template <bool kOnBytes>
void packed_product_kernel(Context& context, const Maybe<Rows>& rows, const Maybe<Dense>& images,
                           Dense packed, const Maybe<Strided>& plain, const WeightFormat* format,
                           Extents geometry, Extents /*shape*/, std::span<const Dense> operands,
                           int64_t factors, double min, double max, Maybe<const Loop*> activation,
                           const Maybe<Dense>& byte_addend, const Maybe<Dense>& addend_coding,
                           const Maybe<Dense>& result_coding, Dense out) {
  kernels::ByteEnds bytes;
  if (kOnBytes && byte_addend && !context.measuring)
    bytes = {byte_addend->as<uint8_t>(), elements_of<float>(addend_coding)[0],
             elements_of<float>(addend_coding)[1]};
  if (kOnBytes && result_coding && !context.measuring) {
    bytes.out_inverse = result_coding->as<float>()[0];
    bytes.out_zero = result_coding->as<float>()[1];
  }
  kernels::Term terms[kernels::kMaxTerms];
  for (size_t at = 0; at < operands.size(); ++at)
    terms[at] = {operands[at].as<float>(), operands[at].rank == 1 ? 0 : out.size(-1),
                 (factors >> at & 1) != 0};
  const kernels::Epilogue epilogue = {{terms, operands.size()},
                                      static_cast<float>(min),
                                      static_cast<float>(max),
                                      activation ? (*activation)->function(context.cpu) : nullptr};
  const kernels::WeightShape shape = shape_of(geometry);
  format->on(context.cpu, shape)
      .run(context, {shape, rows ? View(*rows) : View(*images), packed, plain.value_or(Strided()), epilogue,
                     out, kOnBytes ? &bytes : nullptr});
}

// By the textbook's count, which Winograd's method undercuts.
SymInt packed_product_flops(const Node& node) {
  const kernels::WeightShape shape = shape_of(node.args[kGeometryArg].integers());
  return 2 * node.result().numel() *
         (shape.window.size[0] * shape.window.size[1] * shape.in_channels / shape.groups);
}

}  // namespace

extern constexpr Operator kPack =
    def<"taper::pack(Tensor weights, Any format, int[] geometry) -> Tensor", pack_type>();
extern constexpr Kernel kPackFloat32 = impl<kPack, pack_kernel>(DType::kFloat32);

// It takes either rows, or images or bytes, which are contiguous.
extern constexpr Operator kPackedProduct =
    def<"taper::packed_product(Tensor? rows, Tensor? images, Tensor packed, Tensor? plain, Any format, int[] "
        "geometry, SymInt[] shape, Tensor[] terms, int factors, float min, float max, Any? activation, "
        "Tensor? bytes, Tensor? coding, Tensor? out) -> Tensor",
        packed_product_type>();
extern constexpr Kernel kPackedProductFloat32 =
    with_scratch(impl<kPackedProduct, packed_product_kernel<false>>(DType::kFloat32));
extern constexpr Kernel kPackedProductUInt8 =
    with_scratch(impl<kPackedProduct, packed_product_kernel<true>>(DType::kUInt8));
extern constexpr Cost kPackedProductCost = cost(kPackedProduct, packed_product_flops);

Value pack_matrices(const WeightFormat& format, Value weights) {
  return call(kPack, {weights, Arg::pointing_to(&format), matrix_geometry(weights)});
}

kernels::WeightShape weight_shape(const Node& layer) { return shape_of(geometry_of(layer)); }

bool suits_stored_rows(const Node& layer) {
  constexpr int64_t kFewRows = 8;
  constexpr int64_t kShortestRow = 64;
  const int64_t depth = layer.operand(1).size(1).fixed();
  if (depth < kShortestRow || depth % kernels::kStoredStep != 0) return false;
  const SymInt rows = layer.operand(0).size(0);
  if (rows.estimate() <= kFewRows) return true;
  // A model that keeps a cache is called with single tokens, whatever it was exported with.
  const auto is_cache = [](const Graph::Write& write) { return write.input.rank() > 2; };
  return !rows.is_constant() && std::ranges::any_of(Tracer::current().graph().writes, is_cache);
}

Value pack_layer(const WeightFormat& format, const Node& layer) {
  return call(kPack, {layer.operand(1), Arg::pointing_to(&format), geometry_of(layer)});
}

Value multiply_packed(const WeightFormat& format, const Node& layer, Value x, Value packed, Value plain) {
  std::array<Arg, kResultCodingArg + 1> args;
  args[x.rank() == 2 && x.dtype() == DType::kFloat32 ? 0 : 1] = x;
  args[2] = packed;
  args[3] = plain;
  args[kFormatArg] = Arg::pointing_to(&format);
  args[kGeometryArg] = geometry_of(layer);
  args[kGeometryArg + 1] = layer.result().shape();
  args[kTermsArg] = Arg::list(0);
  args[kFactorsArg] = 0;
  args[kMinArg] = -INFINITY;
  args[kMaxArg] = INFINITY;
  return call_boxed(kPackedProduct, args).tensor();
}

Arg in_format(const WeightFormat& format, const Node& layer, Value (*stored)(const Node&, Value)) {
  const Value packed = pack_layer(format, layer);
  return multiply_packed(format, layer, layer.operand(0), stored != nullptr ? stored(layer, packed) : packed,
                         format.needs_plain ? layer.operand(1) : Value());
}

extern constexpr Rewrite kPackDense = rewrite(
    Entry::Kind::kPacking, kDense, [](const Node& node) { return in_format(kernels::kFloatMatrix, node); });

}  // namespace taper
