// Scaled dot-product attention.
#include "ops/products/attention.h"

#include "graph/implement.h"
#include "graph/rules.h"
#include "kernels/products/attention.h"
#include "kernels/products/cached_attention.h"
#include "ops/ops.h"
#include "ops/products/matmul.h"
#include "ops/random/dropout.h"
#include "ops/reductions/softmax.h"

namespace taper {

Value for_each_head(Value x, SymInt heads) {
  x = unsqueeze(x, 2);
  return flatten(broadcast_to(x, x.shape().with(2, heads / max(x.size(1), 1))), 1, 2);
}

Value masked_scores(Value scores, Maybe<Value> mask, bool causal) {
  if (mask) scores = mask->dtype() == DType::kBool ? where(*mask, scores, -INFINITY) : scores + *mask;
  return causal ? where(iota(scores.size(3)) <= unsqueeze(iota(scores.size(2)), 1), scores, -INFINITY)
                : scores;
}

namespace {

// The shapes are those of kernels::Attention.
Value attend(Value query, Value key, Value value, Maybe<Value> mask, bool causal, Scalar scale,
             double dropped) {
  const Value scores =
      masked_scores(matmul(query, transpose(for_each_head(key, query.size(1)), 2, 3)) * scale, mask, causal);
  // A row that is masked whole must not reach the softmax, whose gradient would then be NaN.
  const Value empty = mask ? all(scores == -INFINITY, {-1}, true) : Value();
  const Value weights =
      mask ? where(empty, 0, softmax(where(empty, 0, scores), -1)) : safe_softmax(scores, -1);
  return transpose(matmul(dropout(weights, dropped, true), for_each_head(value, query.size(1))), 1, 2);
}

Value attention_parts(Value query, Value key, Value value, Maybe<Value> mask, bool causal, Scalar scale) {
  return attend(query, key, value, mask, causal, scale, 0);
}

TensorType attention_type(Value query, Value /*key*/, Value value, Maybe<Value> /*mask*/, bool /*causal*/,
                          Scalar /*scale*/) {
  return {query.dtype(), {query.size(0), query.size(2), query.size(1), value.size(3)}};
}

template <auto kAttend>
void attention_kernel(Context& context, Rows query, Rows key, Rows value, Maybe<Strided> mask, bool causal,
                      double scale, Dense out) {
  kAttend(context, {query, key, value, mask ? &*mask : nullptr, causal, static_cast<float>(scale)}, out);
}

TensorType cached_attention_type(Value query, Value key, Value value, Maybe<Value> mask,
                                 Maybe<Value> /*visible*/, Scalar scale, bool /*is_plain_softmax*/) {
  return attention_type(query, key, value, mask, false, scale);
}

void cached_attention_kernel(Context& context, Rows query, Rows key, Rows value, Maybe<Rows> mask,
                             Maybe<Strided> visible, double scale, bool is_plain_softmax, Dense out) {
  kernels::cached_attention(context,
                            {query, key, value, mask ? &*mask : nullptr, static_cast<float>(scale),
                             visible ? &*visible : nullptr, is_plain_softmax},
                            out);
}

TensorType visible_keys_type(Value mask, double /*gap*/) { return {DType::kInt64, mask.shape().with(3, 2)}; }

void visible_keys_kernel(Context& context, Rows mask, double gap, Dense out) {
  kernels::find_visible_keys(context, mask, static_cast<float>(gap), out);
}

SymInt attention_flops(const Node& node) {
  return 2 * (node.operand(0).numel() + node.result().numel()) * node.operand(1).size(2);
}

}  // namespace

extern constexpr Operator kAttention =
    def<"taper::attention(Tensor query, Tensor key, Tensor value, Tensor? mask, bool causal, float scale) -> "
        "Tensor",
        attention_parts>();
extern constexpr Kernel kAttentionFloat32 =
    with_scratch(impl<kAttention, attention_kernel<kernels::attention>>(DType::kFloat32));
extern constexpr Cost kAttentionCost = cost(kAttention, attention_flops);

extern constexpr Operator kAttentionInBFloat16 = def<
    "taper::attention_in_bfloat16(Tensor query, Tensor key, Tensor value, Tensor? mask, bool causal, float "
    "scale) -> Tensor",
    attention_type>();
extern constexpr Kernel kAttentionInBFloat16Float32 = with_scratch(
    impl<kAttentionInBFloat16, attention_kernel<kernels::attention_in_bfloat16>>(DType::kFloat32));
extern constexpr Cost kAttentionInBFloat16Cost = cost(kAttentionInBFloat16, attention_flops);

extern constexpr Operator kCachedAttention = def<
    "taper::cached_attention(Tensor query, Tensor key, Tensor value, Tensor? mask, Tensor? visible, float "
    "scale, bool plain) -> Tensor",
    cached_attention_type>();
extern constexpr Kernel kCachedAttentionFloat32 =
    with_scratch(impl<kCachedAttention, cached_attention_kernel>(DType::kFloat32));
extern constexpr Cost kCachedAttentionCost = cost(kCachedAttention, attention_flops);

extern constexpr Operator kVisibleKeys =
    def<"taper::visible_keys(Tensor mask, float gap) -> Tensor", visible_keys_type>();
extern constexpr Kernel kVisibleKeysKernel = impl<kVisibleKeys, visible_keys_kernel>();

namespace {

Value scaled_dot_product_attention(Value query, Value key, Value value, Maybe<Value> mask, double dropped,
                                   bool causal, Maybe<Scalar> scale, bool grouped) {
  // PyTorch adds a float32 mask to half-precision scores without rounding it.
  const DType dtype = query.dtype();
  if (mask && mask->dtype() != dtype && mask->dtype() == compute_type(dtype)) {
    for (Value* x : {&query, &key, &value}) *x = cast(*x, mask->dtype());
  }
  // The dimensions before the last two, of which the heads are the last.
  const auto leading = [](Value x) {
    require_rank(x, 2, kMaxRank);
    return x.rank() == 2 ? Shape{1} : Shape(x.shape().slice(0, x.rank() - 2));
  };
  Shape shared = broadcast_shapes(leading(key), leading(value));
  const SymInt own_heads = shared.back();
  if (grouped) shared.back() = 1;
  const Shape batch = broadcast_shapes(leading(query), shared);
  const SymInt key_heads = grouped ? own_heads : batch.back();

  const auto four_dimensional = [&](Value x, SymInt heads, SymInt rows, SymInt columns) {
    Shape shape = batch.with(batch.size() - 1, heads);
    shape.append(Shape{rows, columns});
    return reshape(broadcast_to(x, shape), {product(batch.slice(0, batch.size() - 1)), heads, rows, columns});
  };
  const SymInt queries = query.size(-2);
  const SymInt keys = key.size(-2);
  if (mask) {
    mask = four_dimensional(mask->dtype() == DType::kBool ? *mask : cast(*mask, query.dtype()), batch.back(),
                            queries, keys);
  }
  const Value q = four_dimensional(query, batch.back(), queries, query.size(-1));
  const Value k = four_dimensional(key, key_heads, keys, key.size(-1));
  const Value v = four_dimensional(value, key_heads, keys, value.size(-1));
  const Scalar factor = scale.value_or(1 / calculate(ScalarOp::kSqrt, query.size(-1)));
  const Value out = dropped != 0 ? attend(q, k, v, mask, causal, factor, dropped)
                                 : call(kAttention, {q, k, v, mask, causal, factor});
  Shape shape = std::max({query.rank(), key.rank(), value.rank()}) == 2 ? Shape{} : batch;
  shape.append(Shape{queries, value.size(-1)});
  return cast(reshape(transpose(out, 1, 2), shape), dtype);
}

}  // namespace

extern constexpr Operator kAtenScaledDotProductAttention =
    def<"aten::scaled_dot_product_attention(Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None, "
        "float dropout_p=0.0, bool is_causal=False, *, float? scale=None, bool enable_gqa=False) -> Tensor",
        scaled_dot_product_attention>();

}  // namespace taper
