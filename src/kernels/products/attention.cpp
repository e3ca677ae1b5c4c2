#include "kernels/products/attention.h"

#include <algorithm>
#include <cmath>

#include "kernels/products/attention_blocks.h"
#include "kernels/products/half_tiles.h"
#include "kernels/products/matrix_unit.h"
#include "kernels/products/panels.h"
#include "kernels/products/product.h"
#include "kernels/products/scores.h"
#include "kernels/products/tiles.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

constexpr int64_t kKeyBlock = 256;

// What multiplies: tiles of floats, tiles of pairs of bfloat16, or a matrix unit, which takes pairs too.
enum class Multiplier { kFloats, kPairs, kUnit };

constexpr int64_t query_block(Multiplier multiplier) {
  return multiplier == Multiplier::kUnit ? kUnitStripRows : 4 * kTallTile;
}

// Attends from one block of queries at a time, with the keys and values of one head packed for each worker.
template <Multiplier kBy>
class BlockAttention {
 public:
  static constexpr bool kInPairs = kBy != Multiplier::kFloats;
  static constexpr bool kOnUnit = kBy == Multiplier::kUnit;
  static constexpr int64_t kQueryBlock = query_block(kBy);

  BlockAttention(Context& context, const Attention& problem, const View& out)
      : cpu_(context.cpu),
        problem_(problem),
        out_(out),
        keys_(problem.key.shape[2]),
        depth_(packed_count(problem.key.shape[3])),
        width_(round_up(out.shape[3], kLineFloats)),
        few_queries_(!kInPairs && out.shape[1] <= kTallTile),
        scores_stride_(round_up(std::min(keys_, kKeyBlock), kLineFloats) | kLineFloats),
        key_floats_(round_up(keys_, kMaxPanelWidth) * depth_),
        value_floats_(few_queries_ && width_ == out.shape[3] ? 0 : packed_count(keys_) * width_),
        scratch_(context,
                 key_floats_ + value_floats_ + kLineFloats + kQueryBlock * (2 * scores_stride_ + width_) +
                     (kInPairs ? query_floats() + kQueryBlock * gathered_stride(kKeyBlock / 2) : 0)) {}

  void attend(int64_t batch, int64_t head, int64_t first_query, int worker) const {
    const int64_t key_heads = problem_.key.shape[1];
    const int64_t key_head = head / (out_.shape[2] / key_heads);
    float* keys = scratch_.of(worker);
    float* may_skip = keys + key_floats_ + value_floats_;
    if (scratch_.needs_filling(worker, batch * key_heads + key_head))
      *may_skip = pack_head(batch, key_head, keys);
    const float* values =
        value_floats_ > 0 ? keys + key_floats_ : head_row<float>(problem_.value, batch, key_head, 0);
    const int64_t values_stride = value_floats_ > 0 ? width_ : problem_.value.strides[2];

    float maxima[kQueryBlock];
    float totals[kQueryBlock] = {};
    std::fill_n(maxima, kQueryBlock, -INFINITY);
    ScoreBlock block{};
    block.queries = std::min(kQueryBlock, out_.shape[1] - first_query);
    block.scores = may_skip + kLineFloats;
    block.scores_stride = scores_stride_;
    block.scale = problem_.scale;
    block.maxima = maxima;
    block.totals = totals;
    block.sums = block.scores + 2 * kQueryBlock * scores_stride_;
    block.sums_stride = width_;

    const int64_t panel = panel_width();
    Product scoring{.rows = block.queries,
                    .depth = depth_,
                    .a = head_row<float>(problem_.query, batch, head, first_query),
                    .a_stride = problem_.query.strides[2],
                    .b_stride = panel,
                    .panel_stride = panel * depth_,
                    .out = block.scores,
                    .out_stride = scores_stride_};
    Product summing{.rows = block.queries,
                    .columns = width_,
                    .a = block.scores,
                    .a_stride = scores_stride_,
                    .b_stride = values_stride,
                    .panel_stride = panel,
                    .out = block.sums,
                    .out_stride = width_};
    [[maybe_unused]] UnitSettings found;
    if constexpr (kInPairs) {
      scoring.tiles = summing.tiles = pair_tiles(cpu_);
      if constexpr (kOnUnit) matrix_unit(cpu_)->enter(found);
      pair_rows(scoring, problem_.key.shape[3], rounded_rows(keys));
    }
    for (int64_t first_key = 0; first_key < keys_; first_key += kKeyBlock) {
      block.keys = std::min(kKeyBlock, keys_ - first_key);
      block.causal_keys = problem_.causal ? first_query + 1 - first_key : block.keys;
      if (problem_.mask != nullptr) locate_mask(batch, head, first_query, first_key, block);
      // The first key always takes part: it starts the sums, and shows a NaN in the query.
      if (*may_skip != 0) block.keys = std::max<int64_t>(keys_in_sight(block), first_key == 0 ? 1 : 0);
      if (block.keys == 0) continue;
      scoring.columns = round_up(block.keys, tile_set[cpu_].lanes);
      scoring.b = keys + first_key * depth_;
      run(scoring);
      score_routines[cpu_].weigh(block);
      summing.depth = block.keys;
      if constexpr (kInPairs) {
        summing.a = block.scores;
        summing.a_stride = scores_stride_;
        pair_rows(summing, block.keys, rounded_rows(keys) + query_floats());
      }
      summing.b = values + packed_count(first_key) * values_stride;
      run(summing);
      summing.accumulates = true;
    }
    if constexpr (kOnUnit) matrix_unit(cpu_)->leave(found);
    const int64_t out_stride = out_.shape[2] * out_.shape[3];
    float* out = out_.as<float>() + (batch * out_.shape[1] + first_query) * out_stride + head * out_.shape[3];
    score_routines[cpu_].finish(block, out_.shape[3], out, out_stride);
  }

 private:
  static int64_t packed_count(int64_t elements) {
    return round_up(kInPairs ? (elements + 1) / 2 : elements, kOnUnit ? kUnitWords : 1);
  }

  int64_t panel_width() const { return kOnUnit ? kUnitWords : tile_set[cpu_].panel_width; }

  void run(const Product& product) const {
    if constexpr (!kOnUnit) return multiply(cpu_, product);
    const auto bytes = [](const float* floats) { return reinterpret_cast<const std::byte*>(floats); };
    matrix_unit(cpu_)->multiply_pairs(
        {.rows = product.rows,
         .columns = product.columns,
         .steps = product.depth / kUnitWords,
         .a = {bytes(product.a), bytes(product.a + kUnitLines * product.a_stride)},
         .a_stride = 4 * product.a_stride,
         .b = bytes(product.b),
         .b_stride = 4 * product.b_stride,
         .block_stride = 4 * product.panel_stride,
         .sums = reinterpret_cast<std::byte*>(product.out),
         .sums_stride = 4 * product.out_stride,
         .accumulates = product.accumulates});
  }

  int64_t query_floats() const { return kMaxPanelWidth * gathered_stride(depth_); }

  // Room for a panel's keys or a block's queries, and then for their weights.
  float* rounded_rows(float* scratch) const {
    return scratch + key_floats_ + value_floats_ + kLineFloats + kQueryBlock * (2 * scores_stride_ + width_);
  }

  // Replaces a product's first operand, whose rows have `count` floats, by pairs.
  void pair_rows(Product& product, int64_t count, float* pairs) const {
    product.depth = packed_count(count);
    const int64_t stride = kOnUnit ? gathered_stride(product.depth) : product.depth;
    if constexpr (kOnUnit) {
      matrix_unit(cpu_)->gather({product.a, true, product.a_stride, count}, 0, product.rows, pairs, stride);
    } else {
      pair_routines[cpu_].pair_along(cpu_, product.a, product.a_stride, product.rows, count, pairs);
    }
    product.a = pairs;
    product.a_stride = stride;
  }

  void pack_keys(const float* keys, int64_t count, float* panel, float* scratch) const {
    Product rows{.rows = count, .a = keys, .a_stride = problem_.key.strides[2]};
    if constexpr (kInPairs) pair_rows(rows, problem_.key.shape[3], rounded_rows(scratch));
    pack_panel(cpu_, {rows.a, count, depth_, rows.a_stride, 1}, panel_width(), panel);
  }

  void pack_values(const float* values, float* packed) const {
    const int64_t stride = problem_.value.strides[2];
    if constexpr (!kInPairs)
      return pack_panel(cpu_, {values, out_.shape[3], keys_, 1, stride}, width_, packed);
    const auto pair_across = pair_routines[cpu_].pair_across;
    for (int64_t key = 0; key < keys_; key += 2, packed += width_) {
      const float* const row = values + key * stride;
      pair_across(row, key + 1 < keys_ ? row + stride : nullptr, out_.shape[3], width_, packed);
    }
    std::fill_n(packed, (packed_count(keys_) - (keys_ + 1) / 2) * width_, 0.0F);
  }

  // Returns whether hidden keys may be skipped. In PyTorch, one that is not finite spoils the result.
  bool pack_head(int64_t batch, int64_t head, float* packed) const {
    const View& key = problem_.key;
    const int64_t panel = panel_width();
    for (int64_t first = 0; first < keys_ && depth_ > 0; first += panel) {
      pack_keys(head_row<float>(key, batch, head, first), std::min(panel, keys_ - first),
                packed + first * depth_, packed);
    }
    std::fill(packed + round_up(keys_, panel) * depth_, packed + key_floats_, 0.0F);
    if (value_floats_ > 0) pack_values(head_row<float>(problem_.value, batch, head, 0), packed + key_floats_);
    return (problem_.causal || problem_.mask != nullptr) && !few_queries_ &&
           (kInPairs ? pair_routines[cpu_].all_finite : score_routines[cpu_].all_finite)(
               packed, key_floats_ + value_floats_);
  }

  // A mask whose rows are not contiguous is gathered into the space after the scores.
  void locate_mask(int64_t batch, int64_t head, int64_t first_query, int64_t first_key,
                   ScoreBlock& block) const {
    const View& mask = *problem_.mask;
    const bool additive = mask.dtype != DType::kBool;
    const int64_t step = mask.strides[3];
    const auto* keep =
        additive ? nullptr : head_row<uint8_t>(mask, batch, head, first_query) + first_key * step;
    const float* bias =
        additive ? head_row<float>(mask, batch, head, first_query) + first_key * step : nullptr;
    if (step == 1) {
      block.keep = keep;
      block.bias = bias;
      block.mask_stride = mask.strides[2];
      return;
    }
    float* gathered = block.scores + kQueryBlock * scores_stride_;
    block.bias = gathered;
    block.mask_stride = scores_stride_;
    for (int64_t query = 0; query < block.queries; ++query) {
      for (int64_t key = 0; key < block.keys; ++key) {
        const int64_t at = query * mask.strides[2] + key * step;
        gathered[query * scores_stride_ + key] = additive ? bias[at] : keep[at] != 0 ? 0 : -INFINITY;
      }
    }
  }

  const Cpu& cpu_;
  const Attention& problem_;
  const View& out_;
  int64_t keys_;
  int64_t depth_;
  int64_t width_;
  bool few_queries_;  // too few to repay a pass over the values
  int64_t scores_stride_;
  int64_t key_floats_;
  int64_t value_floats_;  // 0 if they are read in place
  WorkerScratch scratch_;
};

template <Multiplier kBy>
void attend_in_blocks(Context& context, const Attention& problem, const View& out) {
  constexpr int64_t kQueryBlock = query_block(kBy);
  const int64_t elements = out.numel();
  const int64_t keys = problem.key.shape[2];
  if (elements == 0 || (keys == 0 && context.measuring)) return;
  if (keys == 0) return static_cast<void>(std::fill_n(out.as<float>(), elements, 0.0F));
  const BlockAttention<kBy> blocks(context, problem, out);
  if (context.measuring) return;
  const int64_t heads = out.shape[2];
  const int64_t blocks_each = ceil_div(out.shape[1], kQueryBlock);
  const int64_t cost =
      out.shape[0] * heads * product_cost(out.shape[1] + 16, keys, problem.key.shape[3] + out.shape[3]);
  for_each_item(context, out.shape[0] * heads * blocks_each, cost, [&](int64_t item, int worker) {
    const int64_t head = item / blocks_each;
    blocks.attend(head / heads, head % heads, item % blocks_each * kQueryBlock, worker);
  });
}

}  // namespace

void attention(Context& context, const Attention& problem, const View& out) {
  attend_in_blocks<Multiplier::kFloats>(context, problem, out);
}

void attention_in_bfloat16(Context& context, const Attention& problem, const View& out) {
  // A few queries do not repay rounding the keys and values.
  if (out.shape[1] < query_block(Multiplier::kPairs)) return attention(context, problem, out);
  if (matrix_unit(context.cpu) != nullptr) return attend_in_blocks<Multiplier::kUnit>(context, problem, out);
  (pair_tiles(context.cpu) != nullptr ? attend_in_blocks<Multiplier::kPairs> : attention)(context, problem,
                                                                                          out);
}

}  // namespace taper::kernels
