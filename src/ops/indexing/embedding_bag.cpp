// Sums, means and maxima of bags of embeddings.
#include "ops/indexing/embedding_bag.h"

#include "graph/implement.h"
#include "kernels/indexing/bags.h"
#include "ops/indexing/jagged.h"
#include "ops/ops.h"

namespace taper {
namespace {

Value pool_bags_parts(Value table, Value indices, Value offsets, bool maximum) {
  const Value rows = take(table, 0, indices);
  offsets = valid_offsets(offsets, rows.size(0));
  if (!maximum) return combine_segments(rows, offsets, Combine::kSum, 0);
  return where(unsqueeze(segment_lengths(offsets), 1) > 0,
               combine_segments(rows, offsets, Combine::kMax, -INFINITY), 0);
}

Status pool_bags_kernel(Context& context, Rows table, Dense indices, Dense offsets, bool maximum, Dense out) {
  return kernels::pool_bags(context, table, indices, offsets, maximum, out);
}

}  // namespace

extern constexpr Operator kPoolBags =
    def<"taper::pool_bags(Tensor table, Tensor indices, Tensor offsets, bool maximum) -> Tensor",
        pool_bags_parts>();
extern constexpr Kernel kPoolBagsFloat32 = impl<kPoolBags, pool_bags_kernel>(DType::kFloat32);

Value pool_bags(Value table, Value indices, Value offsets, bool maximum) {
  return call(kPoolBags, {table, indices, offsets, maximum});
}

namespace {

enum BagMode { kSumBags, kMeanBags, kMaxBags };

// The pooled bags, and for the gradient: each index's bag, each bag's size, and where its maxima came from.
std::array<Value, 4> embedding_bag(Value table, Value indices, Value offsets, bool /*scale_grad_by_freq*/,
                                   int64_t mode, bool /*sparse*/, Maybe<Value> sample_weights,
                                   bool has_last_offset, Maybe<int64_t> padding) {
  require_rank(table, 2, 2);
  require_rank(offsets, 1, 1);
  if (mode < kSumBags || mode > kMaxBags) fail("{} is not a mode of embedding_bag", mode);
  indices = cast(flatten(indices), DType::kInt64);
  const SymInt total = indices.size(0);
  offsets = pad(cast(offsets, DType::kInt64), 0, 0, has_last_offset ? 0 : 1, total);
  Value sizes = segment_lengths(offsets);
  const Value rows = take(table, 0, indices);

  Value pooled;
  if (sample_weights || padding) {
    Value terms = sample_weights ? rows * unsqueeze(flatten(*sample_weights), 1) : rows;
    if (padding) {
      const Value counts = indices != wrap_position(*padding, table.size(0));
      terms = where(unsqueeze(counts, 1), terms, mode == kMaxBags ? -INFINITY : 0.0);
      sizes = combine_segments(cast(counts, DType::kInt64), offsets, Combine::kSum, 0);
    }
    pooled = where(unsqueeze(sizes, 1) > 0, pool_bags(terms, iota(total), offsets, mode == kMaxBags), 0);
  } else {
    pooled = pool_bags(table, indices, offsets, mode == kMaxBags);
  }

  const Value slots = segments_begun(offsets, total);
  Value sources = sizes;
  if (mode == kMeanBags) pooled = pooled / unsqueeze(maximum(sizes, 1), 1);
  if (mode == kMaxBags) {
    const Value is_best = rows == take(pad(pooled, 0, 1, 1, 0), 0, slots);
    const Value first =
        combine_segments(where(is_best, unsqueeze(iota(total), 1), total), offsets, Combine::kMin, total);
    sources = take(pad(indices, 0, 0, 1, 0), 0, first);
  }
  return {pooled, slots - 1, sizes, sources};
}

// Here no padding is spelt -1.
std::array<Value, 4> core_embedding_bag(Value table, Value indices, Value offsets, bool scale_grad_by_freq,
                                        int64_t mode, bool sparse, Maybe<Value> sample_weights,
                                        bool has_last_offset, int64_t padding) {
  return embedding_bag(table, indices, offsets, scale_grad_by_freq, mode, sparse, sample_weights,
                       has_last_offset, padding < 0 ? Maybe<int64_t>() : padding);
}

std::array<Value, 4> unpadded_embedding_bag(Value table, Value indices, Value offsets,
                                            bool scale_grad_by_freq, int64_t mode, bool sparse,
                                            Maybe<Value> sample_weights, bool has_last_offset) {
  return embedding_bag(table, indices, offsets, scale_grad_by_freq, mode, sparse, sample_weights,
                       has_last_offset, {});
}

}  // namespace

extern constexpr Operator kAtenEmbeddingBag =
    def<"aten::embedding_bag(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq=False, "
        "int mode=0, bool sparse=False, Tensor? per_sample_weights=None, bool include_last_offset=False) -> "
        "(Tensor, Tensor, Tensor, Tensor)",
        unpadded_embedding_bag>();
extern constexpr Operator kAtenEmbeddingBagPaddingIdx =
    def<"aten::embedding_bag.padding_idx(Tensor weight, Tensor indices, Tensor offsets, bool "
        "scale_grad_by_freq, int mode, bool sparse, Tensor? per_sample_weights, bool include_last_offset, "
        "int? padding_idx) -> (Tensor, Tensor, Tensor, Tensor)",
        embedding_bag>();
extern constexpr Operator kAtenCoreEmbeddingBag =
    def<"aten::_embedding_bag(Tensor weight, Tensor indices, Tensor offsets, bool scale_grad_by_freq=False, "
        "int mode=0, bool sparse=False, Tensor? per_sample_weights=None, bool include_last_offset=False, int "
        "padding_idx=-1) -> (Tensor, Tensor, Tensor, Tensor)",
        core_embedding_bag>();
extern constexpr Operator kAtenEmbeddingBagForwardOnly =
    def<"aten::_embedding_bag_forward_only(Tensor weight, Tensor indices, Tensor offsets, bool "
        "scale_grad_by_freq=False, int mode=0, bool sparse=False, Tensor? per_sample_weights=None, bool "
        "include_last_offset=False, int padding_idx=-1) -> (Tensor, Tensor, Tensor, Tensor)",
        core_embedding_bag>();

}  // namespace taper
