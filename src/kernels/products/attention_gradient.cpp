#include "kernels/products/attention_gradient.h"

#include <cmath>

#include "kernels/products/attention_blocks.h"
#include "kernels/products/gemm.h"
#include "kernels/products/panels.h"
#include "kernels/products/product.h"
#include "kernels/products/tiles.h"

namespace taper::kernels {
namespace {

// The depth of the products for keys and values. A larger block would skip less under a causal mask.
constexpr int64_t kBlockQueries = 8 * kTallTile;

// Computes a head's weights again, a block of queries at a time, against all the keys that those see.
class HeadGradient {
 public:
  HeadGradient(Context& context, const Attention& problem, const AttentionGradients& gradients)
      : cpu_(context.cpu),
        problem_(problem),
        gradients_(gradients),
        keys_(problem.key.shape[2]),
        depth_(problem.key.shape[3]),
        value_depth_(problem.value.shape[3]),
        panel_(tile_set[cpu_].panel_width),
        padded_keys_(round_up(keys_, kMaxPanelWidth)),
        stride_(padded_keys_ | kLineFloats),
        scratch_(context, padded_keys_ * (depth_ + value_depth_) + packed_matrix_size(depth_, keys_) +
                              kBlockQueries * (2 * stride_ + std::max(depth_, value_depth_))) {}

  void run(int64_t batch, int64_t head, int worker) const {
    const int64_t heads = problem_.query.shape[1];
    const int64_t queries = problem_.query.shape[2];
    const int64_t key_head = head / (heads / problem_.key.shape[1]);
    float* const key_panels = scratch_.of(worker);
    float* const value_panels = key_panels + padded_keys_ * depth_;
    float* const key_rows = value_panels + padded_keys_ * value_depth_;
    float* const weights = key_rows + packed_matrix_size(depth_, keys_);
    float* const slopes = weights + kBlockQueries * stride_;
    float* const turned = slopes + kBlockQueries * stride_;
    const int64_t width = round_up(depth_, kLineFloats);
    if (scratch_.needs_filling(worker, batch * heads + key_head)) {
      pack_across(problem_.key, batch, key_head, key_panels);
      pack_across(problem_.value, batch, key_head, value_panels);
      pack_panel(
          cpu_,
          {head_row<float>(problem_.key, batch, key_head, 0), depth_, keys_, 1, problem_.key.strides[2]},
          width, key_rows);
    }
    float* const of_key = gradients_.of_key.as<float>() + (batch * heads + head) * depth_ * keys_;
    float* const of_value = gradients_.of_value.as<float>() + (batch * heads + head) * value_depth_ * keys_;
    std::fill_n(of_key, depth_ * keys_, 0.0F);
    std::fill_n(of_value, value_depth_ * keys_, 0.0F);

    for (int64_t first = 0; first < queries; first += kBlockQueries) {
      ScoreBlock block = block_at(batch, head, first, weights);
      const Rows query = {head_row<float>(problem_.query, batch, head, first), problem_.query.strides[2],
                          depth_};
      const Rows of_out = {head_row<float>(gradients_.of_out, batch, head, first),
                           gradients_.of_out.strides[2], value_depth_};
      against_keys(block, query, key_panels, weights);
      against_keys(block, of_out, value_panels, slopes);
      weigh(block, slopes);
      multiply(cpu_,
               {.rows = block.queries,
                .columns = depth_,
                .depth = block.keys,
                .a = slopes,
                .a_stride = stride_,
                .b = key_rows,
                .b_stride = width,
                .panel_stride = panel_,
                .out = gradients_.of_query.as<float>() + ((batch * queries + first) * heads + head) * depth_,
                .out_stride = heads * depth_});
      add_over_queries(block, query, slopes, turned, of_key);
      add_over_queries(block, of_out, weights, turned, of_value);
    }
  }

 private:
  struct Rows {
    const float* data;
    int64_t stride;
    int64_t depth;
  };

  void pack_across(const View& rows, int64_t batch, int64_t head, float* panels) const {
    for (int64_t first = 0; first < keys_; first += panel_) {
      pack_panel(cpu_,
                 {head_row<float>(rows, batch, head, first), std::min(panel_, keys_ - first), rows.shape[3],
                  rows.strides[2], 1},
                 panel_, panels + first * rows.shape[3]);
    }
  }

  ScoreBlock block_at(int64_t batch, int64_t head, int64_t first, float* scores) const {
    ScoreBlock block{};
    block.queries = std::min(kBlockQueries, problem_.query.shape[2] - first);
    block.keys = keys_;
    block.scores = scores;
    block.scores_stride = stride_;
    block.scale = problem_.scale;
    block.causal_keys = problem_.causal ? first + 1 : keys_;
    if (const View* const mask = problem_.mask) {
      block.mask_stride = mask->strides[2];
      if (mask->dtype == DType::kBool) block.keep = head_row<uint8_t>(*mask, batch, head, first);
      if (mask->dtype != DType::kBool) block.bias = head_row<float>(*mask, batch, head, first);
    }
    block.keys = std::min(std::max<int64_t>(keys_in_sight(block), 1), keys_);
    return block;
  }

  void against_keys(const ScoreBlock& block, const Rows& rows, const float* panels, float* out) const {
    multiply(cpu_, {.rows = block.queries,
                    .columns = round_up(block.keys, tile_set[cpu_].lanes),
                    .depth = rows.depth,
                    .a = rows.data,
                    .a_stride = rows.stride,
                    .b = panels,
                    .b_stride = panel_,
                    .panel_stride = std::max<int64_t>(panel_ * rows.depth, 1),
                    .out = out,
                    .out_stride = stride_});
  }

  void weigh(ScoreBlock block, float* slopes) const {
    constexpr int64_t kPart = kBlockQueries / 2;
    static_assert(kPart <= kMaxScoreQueries);
    for (int64_t left = block.queries; left > 0; left -= kPart) {
      float maxima[kPart];
      float totals[kPart] = {};
      std::fill_n(maxima, kPart, -INFINITY);
      block.queries = std::min(left, kPart);
      block.maxima = maxima;
      block.totals = totals;
      score_routines[cpu_].weigh(block);
      for (int64_t query = 0; query < block.queries; ++query, block.scores += stride_, slopes += stride_)
        score_slopes[cpu_](block.scores, slopes, block.keys, totals[query], block.scale);
      block.causal_keys += kPart;
      if (block.keep != nullptr) block.keep += block.queries * block.mask_stride;
      if (block.bias != nullptr) block.bias += block.queries * block.mask_stride;
    }
  }

  // out += rows^T @ scores
  void add_over_queries(const ScoreBlock& block, const Rows& rows, const float* scores, float* turned,
                        float* out) const {
    pack_panel(cpu_, {rows.data, block.queries, rows.depth, rows.stride, 1}, kBlockQueries, turned);
    multiply(cpu_, {.rows = rows.depth,
                    .columns = block.keys,
                    .depth = block.queries,
                    .a = turned,
                    .a_stride = kBlockQueries,
                    .b = scores,
                    .b_stride = stride_,
                    .panel_stride = panel_,
                    .out = out,
                    .out_stride = keys_,
                    .accumulates = true});
  }

  const Cpu& cpu_;
  const Attention& problem_;
  const AttentionGradients& gradients_;
  int64_t keys_;
  int64_t depth_;
  int64_t value_depth_;
  int64_t panel_;
  int64_t padded_keys_;
  int64_t stride_;  // of the scores
  WorkerScratch scratch_;
};

}  // namespace

void attention_gradient(Context& context, const Attention& problem, const AttentionGradients& gradients) {
  const HeadGradient gradient(context, problem, gradients);
  if (context.measuring) return;
  const View& query = problem.query;
  const int64_t heads = query.shape[0] * query.shape[1];
  const int64_t cost = heads * product_cost(query.shape[2], problem.key.shape[2],
                                            3 * query.shape[3] + 2 * problem.value.shape[3]);
  for_each_item(context, heads, cost, [&](int64_t item, int worker) {
    gradient.run(item / query.shape[1], item % query.shape[1], worker);
  });
}

}  // namespace taper::kernels
