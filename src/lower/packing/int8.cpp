// Dynamic int8: linear and recurrent layers whose weights are quantised at load, and activations on the fly.
// Only taper::use_int8 leads here, so a build that does not ask for it links none of this.
#include "graph/body.h"
#include "kernels/products/int8_gemm.h"
#include "ops/ops.h"
#include "ops/products/epilogue.h"
#include "ops/products/matmul.h"
#include "ops/products/recurrent_steps.h"

namespace taper {

extern const Rewrite kPackDense;

namespace {

constexpr kernels::MatrixFormat kInt8Matrices = {kernels::packed_int8_size, kernels::multiply_int8, true};

TensorType int8_matrices_type(Value weights) {
  TensorType type{DType::kFloat32, weights.shape().slice(0, weights.rank() - 2)};
  checked_mul(checked_mul(weights.size(-2).fixed(), weights.size(-1).fixed()), kAlignment);
  type.shape.push_back(kernels::packed_int8_size(weights.size(-2).fixed(), weights.size(-1).fixed()));
  return type;
}

void pack_int8_kernel(Context& context, Strided weights, Dense out) {
  const int32_t batch_rank = weights.rank - 2;
  for (int64_t at = 0; at < (batch_rank > 0 ? weights.size(0) : 1); ++at) {
    const View matrix{reinterpret_cast<std::byte*>(weights.as<float>() + at * weights.stride(0)),
                      weights.shape + batch_rank, weights.strides + batch_rank, 2, weights.dtype};
    kernels::pack_int8_matrix(context, matrix, out.as<float>() + at * out.size(-1));
  }
}

TensorType int8_dense_type(Value x, Value weight, Maybe<Value> /*bias*/, Maybe<Value> /*residual*/,
                           double /*min*/, double /*max*/, bool /*then_hardswish*/) {
  return {x.dtype(), {x.size(0), weight.size(0)}};
}

TensorType packed_int8_dense_type(Value x, Value /*packed*/, Maybe<Value> /*bias*/, Maybe<Value> /*residual*/,
                                  double /*min*/, double /*max*/, bool /*then_hardswish*/, SymInt columns) {
  return {x.dtype(), {x.size(0), columns}};
}

void int8_dense_kernel(Context& context, Rows x, Dense packed, Maybe<Dense> bias, Maybe<Dense> residual,
                       double min, double max, bool then_hardswish, int64_t columns, Dense out) {
  kernels::multiply_int8(&context,
                         {.rows = x.size(0),
                          .columns = columns,
                          .depth = x.size(1),
                          .a = x.as<float>(),
                          .a_stride = x.stride(0),
                          .b = packed.as<float>(),
                          .epilogue = kernel_epilogue(bias, residual, min, max, then_hardswish),
                          .residual_stride = columns,
                          .out = out.as<float>(),
                          .out_stride = columns},
                         context.scratch<float>(kernels::int8_spare_size(x.size(0), x.size(1))));
}

}  // namespace

extern constexpr Operator kPackInt8 = def<"taper::pack_int8(Tensor weights) -> Tensor", int8_matrices_type>();
extern constexpr Kernel kPackInt8Float32 = impl<kPackInt8, pack_int8_kernel>(DType::kFloat32);

extern constexpr Operator kInt8Dense =
    def<"taper::int8_dense(Tensor x, Tensor weight, Tensor? bias, Tensor? residual, float min, float max, "
        "bool hardswish) -> Tensor",
        int8_dense_type>(Role::kProduct);
extern constexpr Operator kPackedInt8Dense =
    def<"taper::packed_int8_dense(Tensor x, Tensor packed, Tensor? bias, Tensor? residual, float min, float "
        "max, bool hardswish, SymInt columns) -> Tensor",
        packed_int8_dense_type>();
extern constexpr Kernel kPackedInt8DenseFloat32 = impl<kPackedInt8Dense, int8_dense_kernel>(DType::kFloat32);

// These three take their matrices plain until lowering has packed them.
extern constexpr Operator kInt8Lstm = only_if(
    kHasLstm,
    def<"taper::int8_lstm(Tensor inputs, Tensor weights, Tensor initial, Tensor cell, Tensor? projection) -> "
        "(Tensor, Tensor)",
        packed_lstm_type>());
extern constexpr Kernel kInt8LstmFloat32 =
    impl<kInt8Lstm, packed_lstm_kernel<kInt8Matrices>>(DType::kFloat32);
extern constexpr Operator kInt8Gru = only_if(
    kHasGru,
    def<"taper::int8_gru(Tensor inputs, Tensor weights, Tensor initial, Tensor new_gate_bias) -> Tensor",
        packed_gru_type>());
extern constexpr Kernel kInt8GruFloat32 = impl<kInt8Gru, packed_gru_kernel<kInt8Matrices>>(DType::kFloat32);
extern constexpr Operator kInt8Rnn = only_if(
    kHasRnn, def<"taper::int8_rnn(Tensor inputs, Tensor weights, Tensor initial, bool relu) -> Tensor",
                 packed_rnn_type>());
extern constexpr Kernel kInt8RnnFloat32 = impl<kInt8Rnn, packed_rnn_kernel<kInt8Matrices>>(DType::kFloat32);

namespace {

Value pack_int8(Value weights) { return call(kPackInt8, {weights}); }

// What is computed in each call, such as attention's keys, is no weight, and stays in float32.
bool is_quantizable(Value weights) {
  return weights.node().constant &&
         known((weights.numel() > 0) & (weights.size(-1) <= kernels::kMaxInt8Depth));
}

Arg pack_int8_dense(const Node& node) {
  const std::span<const Arg> args = node.args;
  const Value weight = node.operand(kWeightArg);
  if (!is_quantizable(weight)) return kPackDense.apply(node);
  return call(kPackedInt8Dense, {args[0], pack_int8(weight), args[kBiasArg], args[kResidualArg],
                                 args[kMinArg], args[kMaxArg], args[kHardswishArg], weight.size(0)});
}

template <const Rewrite& kInFloat32>
Arg pack_int8_steps(const Node& node) {
  const bool projects = node.args.size() > 4 && !node.args[4].is_none();
  const bool quantizes = is_quantizable(node.operand(1)) && (!projects || is_quantizable(node.operand(4)));
  return quantizes ? with_packed_matrices(node, *node.op, pack_int8) : kInFloat32.apply(node);
}

// NOLINTNEXTLINE(misc-no-recursion): the reader limits the depth
void switch_to_int8(std::span<Node* const> nodes) {
  constexpr std::array<std::array<const Operator*, 2>, 4> kSwitches = {
      {{&kDense, &kInt8Dense}, {&kLstmSteps, &kInt8Lstm}, {&kGruSteps, &kInt8Gru}, {&kRnnSteps, &kInt8Rnn}}};
  for (Node* node : nodes) {
    for (const auto& [plain, quantized] : kSwitches) {
      if (node->op == plain && compute_type(node->dtype()) == DType::kFloat32) node->op = quantized;
    }
    // By name, so as not to link control flow.
    const std::string_view name = node->op->name();
    if (name != "taper::cond" && name != "taper::while" && name != "taper::scan") continue;
    for (const Arg& arg : node->args) {
      if (arg.kind() == Arg::Kind::kPointer) switch_to_int8(static_cast<const Body*>(arg.pointer())->nodes);
    }
  }
}

void use_int8() { switch_to_int8(Tracer::current().graph().nodes); }

}  // namespace

// Changes the graph that has been traced so far.
extern constexpr Operator kUseInt8 = def<"taper::use_int8() -> ()", use_int8>();
extern constexpr Rewrite kPackInt8Dense =
    rewrite(Entry::Kind::kPacking, kInt8Dense, DType::kFloat32, pack_int8_dense);
extern constexpr Rewrite kPackInt8Lstm =
    only_if(kHasLstm, rewrite(Entry::Kind::kPacking, kInt8Lstm, DType::kFloat32, pack_int8_steps<kPackLstm>));
extern constexpr Rewrite kPackInt8Gru =
    only_if(kHasGru, rewrite(Entry::Kind::kPacking, kInt8Gru, DType::kFloat32, pack_int8_steps<kPackGru>));
extern constexpr Rewrite kPackInt8Rnn =
    only_if(kHasRnn, rewrite(Entry::Kind::kPacking, kInt8Rnn, DType::kFloat32, pack_int8_steps<kPackRnn>));

}  // namespace taper
