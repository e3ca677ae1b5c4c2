#include "kernels/products/cached_attention.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/dtype.h"
#include "kernels/products/half_tiles.h"
#include "kernels/products/scores.h"
#include "kernels/products/stored_rows.h"
#include "kernels/products/tiles.h"
#include "kernels/reductions/folds.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

constexpr int64_t kBlockRows = 4 * kTallTile;
constexpr int64_t kKeysAtOnce = 256;
constexpr int64_t kScoresStride = kKeysAtOnce + kLineFloats;

// With fewer blocks than this, their keys are shared out too.
constexpr int64_t kEnoughItems = 12;

const std::byte* row_of(const View& view, int64_t batch, int64_t head, int64_t row) {
  if (view.data == nullptr) return nullptr;  // it is empty
  return view.data + (batch * view.strides[0] + head * view.strides[1] + row * view.strides[2]) *
                         static_cast<int64_t>(element_size(view.dtype));
}

struct KeySpan {
  int64_t size() const { return end - first; }

  int64_t first;
  int64_t end;
};

// Rows that share their keys: the heads of a group for one query, or some queries of one head.
struct QueryBlock {
  int64_t batch;
  int64_t head;
  int64_t query;
  int64_t rows;
};

// A block's sums over some of its keys. All its floats lie in a row.
struct Partial {
  static int64_t floats(int64_t width) { return kBlockRows * (width + 2); }

  ScoreBlock of(const QueryBlock& queries) const {
    ScoreBlock block{};
    block.queries = queries.rows;
    block.sums = data;
    block.sums_stride = width;
    block.maxima = data + kBlockRows * width;
    block.totals = block.maxima + kBlockRows;
    return block;
  }

  float* data;
  int64_t width;
};

class Attender {
 public:
  Attender(Context& context, const CachedAttention& problem, const View& out)
      : cpu_(context.cpu),
        problem_(problem),
        out_(out),
        group_(out.shape[2] / problem.key.shape[1]),
        along_(std::min(group_, kBlockRows) > std::min(out.shape[1], kBlockRows) ? 1 : 2),
        length_(along_ == 1 ? group_ : out.shape[1]),
        blocks_(out.shape[0] * out.shape[1] * out.shape[2] / length_ * ceil_div(length_, kBlockRows)),
        most_parts_(ceil_div(kEnoughItems, blocks_)),
        depth_(round_up(problem.key.shape[3], kStoredStep)),
        width_(round_up(out.shape[3], kLineFloats)),
        partial_floats_(round_up(Partial::floats(width_), kLineFloats)),
        scratch_(context,
                 stored_panel_floats(cpu_) + kBlockRows * (kScoresStride + depth_) +
                     kKeysAtOnce * std::max(depth_, width_) + partial_floats_,
                 most_parts_ > 1 ? blocks_ * most_parts_ * partial_floats_ : 0) {}

  void run(Context& context) const {
    const int64_t keys = keys_of(block_at(blocks_ - 1)).size();
    const int64_t parts = std::clamp<int64_t>(keys / kKeysAtOnce, 1, most_parts_);
    const int64_t cost = blocks_ * product_cost(std::min(length_, kBlockRows), keys, depth_ + width_);
    for_each_item(context, blocks_ * parts, cost, [&](int64_t item, int worker) {
      const QueryBlock queries = block_at(item / parts);
      const KeySpan all = keys_of(queries);
      const int64_t part = item % parts;
      float* const own = scratch_.of(worker);
      const ScoreBlock block = (parts > 1 ? partial(item) : Partial{own, width_}).of(queries);
      attend(queries, {all.first + all.size() * part / parts, all.first + all.size() * (part + 1) / parts},
             block, own + partial_floats_);
      if (parts == 1) finish(queries, block);
    });
    for (int64_t at = 0; parts > 1 && at < blocks_; ++at) {
      const QueryBlock queries = block_at(at);
      const ScoreBlock whole = partial(at * parts).of(queries);
      for (int64_t part = 1; part < parts; ++part) merge(whole, partial(at * parts + part).of(queries));
      finish(queries, whole);
    }
  }

 private:
  Partial partial(int64_t item) const { return {scratch_.shared() + item * partial_floats_, width_}; }

  QueryBlock block_at(int64_t index) const {
    const int64_t pieces = ceil_div(length_, kBlockRows);
    const int64_t first = index % pieces * kBlockRows;
    const int64_t rows = std::min(kBlockRows, length_ - first);
    const int64_t heads = out_.shape[2];
    index /= pieces;
    if (along_ == 2) return {index / heads, index % heads, first, rows};
    const int64_t head = index / out_.shape[1] * group_;
    return {head / heads, head % heads + first, index % out_.shape[1], rows};
  }

  KeySpan keys_of(const QueryBlock& queries) const {
    if (problem_.visible == nullptr) return {0, problem_.key.shape[2]};
    const View& visible = *problem_.visible;
    const auto* row =
        reinterpret_cast<const int64_t*>(row_of(visible, queries.batch, queries.head, queries.query));
    KeySpan span{INT64_MAX, 0};
    for (int64_t at = 0; at < queries.rows; ++at, row += visible.strides[along_])
      span = {std::min(span.first, row[0]), std::max(span.end, row[visible.strides[3]])};
    return span;
  }

  // Rows that are no whole number of vectors are copied to `room`, and filled up with zeros to `width`.
  static StoredRows whole_vectors(const View& view, const std::byte* first, int64_t dim, int64_t rows,
                                  int64_t width, float* room) {
    const auto element = static_cast<int64_t>(element_size(view.dtype));
    const StoredRows stored{first, view.strides[dim] * element};
    if (view.shape[3] == width && stored.stride % 4 == 0) return stored;
    auto* const copy = reinterpret_cast<std::byte*>(room);
    std::memset(copy, 0, rows * width * element);
    for (int64_t row = 0; row < rows; ++row)
      std::memcpy(copy + row * width * element, stored.from(row).data, view.shape[3] * element);
    return {copy, width * element};
  }

  void attend(const QueryBlock& queries, KeySpan keys, ScoreBlock block, float* panel) const {
    block.scores = panel + stored_panel_floats(cpu_);
    block.scores_stride = kScoresStride;
    block.scale = problem_.scale;
    float* const query_room = block.scores + kBlockRows * kScoresStride;
    float* const room = query_room + kBlockRows * depth_;
    std::fill_n(block.maxima, queries.rows, -INFINITY);
    std::fill_n(block.totals, queries.rows, 0.0F);
    if (keys.size() == 0) std::fill_n(block.sums, queries.rows * width_, 0.0F);

    const StoredRows query =
        whole_vectors(problem_.query, row_of(problem_.query, queries.batch, queries.head, queries.query),
                      along_, queries.rows, depth_, query_room);
    Product scoring{.rows = queries.rows,
                    .depth = depth_,
                    .a = reinterpret_cast<const float*>(query.data),
                    .a_stride = query.stride / 4,
                    .out = block.scores,
                    .out_stride = kScoresStride,
                    .spare = panel};
    const DType dtype = problem_.value.dtype;
    const TileSet* const tiles = dtype == DType::kFloat32 ? &tile_set[cpu_] : tiles_that_widen(cpu_, dtype);
    // One tile with rows to spare reads the values once, and two or three single rows would each read them.
    Product summing{.rows = queries.rows == 1 ? 1 : std::max(queries.rows, kMediumTile),
                    .columns = width_,
                    .a = block.scores,
                    .a_stride = kScoresStride,
                    .panel_stride = tiles->panel_width >> tiles->shift,
                    .out = block.sums,
                    .out_stride = width_,
                    .tiles = tiles,
                    .spare = panel};
    for (int64_t row = queries.rows; row < summing.rows; ++row)
      std::fill_n(block.scores + row * kScoresStride, std::min(keys.size(), kKeysAtOnce), 0.0F);

    const int64_t key_head = queries.head / group_;
    for (int64_t first = keys.first; first < keys.end; first += kKeysAtOnce) {
      scoring.columns = summing.depth = block.keys = std::min(kKeysAtOnce, keys.end - first);
      multiply_stored(cpu_, rows_of_floats(cpu_, problem_.key.dtype), scoring,
                      whole_vectors(problem_.key, row_of(problem_.key, queries.batch, key_head, first), 2,
                                    block.keys, depth_, room),
                      {0, queries.rows, 0, block.keys});
      block.causal_keys = block.keys;
      if (const View* const mask = problem_.mask) {
        const std::byte* const row = row_of(*mask, queries.batch, queries.head, queries.query);
        if (mask->dtype == DType::kBool) block.keep = reinterpret_cast<const uint8_t*>(row) + first;
        if (mask->dtype != DType::kBool) block.bias = reinterpret_cast<const float*>(row) + first;
        block.mask_stride = mask->strides[along_];
      }
      score_routines[cpu_].weigh(block);
      const StoredRows values =
          whole_vectors(problem_.value, row_of(problem_.value, queries.batch, key_head, first), 2, block.keys,
                        width_, room);
      summing.b = reinterpret_cast<const float*>(values.data);
      summing.b_stride = values.stride / 4;
      summing.ahead = {reinterpret_cast<intptr_t>(values.data) + block.keys * values.stride,
                       std::min(kKeysAtOnce, keys.end - first - block.keys) * values.stride};
      multiply(cpu_, summing);
      summing.accumulates = true;
    }
  }

  static void merge(const ScoreBlock& whole, const ScoreBlock& part) {
    for (int64_t row = 0; row < whole.queries; ++row) {
      const float greatest = std::max(whole.maxima[row], part.maxima[row]);
      const auto weight = [&](float own) { return own == greatest ? 1 : std::exp(own - greatest); };
      const float kept = weight(whole.maxima[row]);
      const float added = weight(part.maxima[row]);
      float* const sums = whole.sums + row * whole.sums_stride;
      for (int64_t c = 0; c < whole.sums_stride; ++c)
        sums[c] = sums[c] * kept + part.sums[row * part.sums_stride + c] * added;
      whole.totals[row] = whole.totals[row] * kept + part.totals[row] * added;
      whole.maxima[row] = greatest;
    }
  }

  void finish(const QueryBlock& queries, const ScoreBlock& block) const {
    for (int64_t row = 0; problem_.is_plain_softmax && row < queries.rows; ++row) {
      if (block.totals[row] == 0 && problem_.key.shape[2] > 0) block.totals[row] = NAN;
    }
    const int64_t size = out_.shape[3];
    const int64_t first = (queries.batch * out_.shape[1] + queries.query) * out_.shape[2] + queries.head;
    score_routines[cpu_].finish(block, size, out_.as<float>() + first * size,
                                along_ == 1 ? size : out_.shape[2] * size);
  }

  const Cpu& cpu_;
  const CachedAttention& problem_;
  const View& out_;
  int64_t group_;
  int64_t along_;   // the dimension of the queries that a block's rows run along
  int64_t length_;  // of the run that shares its keys
  int64_t blocks_;
  int64_t most_parts_;
  int64_t depth_;
  int64_t width_;
  int64_t partial_floats_;
  WorkerScratch scratch_;
};

// Whole cache lines that are hidden are passed over at once.
template <class T, class IsHidden>
KeySpan trimmed(const T* row, int64_t keys, const IsHidden& is_hidden) {
  constexpr int64_t kLine = kAlignment / sizeof(T);
  const auto hides_line = [&](int64_t at) {
    const auto* const bytes = reinterpret_cast<const std::byte*>(row + at);
    return is_hidden(row[at]) && std::memcmp(bytes, bytes + sizeof(T), (kLine - 1) * sizeof(T)) == 0;
  };
  KeySpan span{0, keys};
  while (span.size() > kLine && hides_line(span.end - kLine)) span.end -= kLine;
  while (span.size() > kLine && hides_line(span.first)) span.first += kLine;
  // One key is always left, to show a NaN in the query.
  while (span.size() > 1 && is_hidden(row[span.end - 1])) --span.end;
  while (span.size() > 1 && is_hidden(row[span.first])) ++span.first;
  return span;
}

}  // namespace

void cached_attention(Context& context, const CachedAttention& problem, const View& out) {
  if (out.numel() == 0) return;
  const Attender attender(context, problem, out);
  if (!context.measuring) attender.run(context);
}

void find_visible_keys(Context& context, const View& mask, float gap, const View& out) {
  const int64_t keys = mask.shape[3];
  for_each_item(context, out.numel() / 2, mask.numel(), [&](int64_t at, int) {
    const int64_t head = at / mask.shape[2];
    const std::byte* const row = row_of(mask, head / mask.shape[1], head % mask.shape[1], at % mask.shape[2]);
    KeySpan span{};
    if (mask.dtype == DType::kBool) {
      span = trimmed(row, keys, [](std::byte keeps) { return keeps == std::byte{0}; });
    } else {
      const auto* const biases = reinterpret_cast<const float*>(row);
      float greatest = -INFINITY;
      if (keys > 0) max_runs[context.cpu](&greatest, biases, 1, 0, keys, 1);
      span = trimmed(biases, keys, [&](float bias) { return greatest - bias > gap; });
    }
    out.as<int64_t>()[2 * at] = span.first;
    out.as<int64_t>()[2 * at + 1] = span.end;
  });
}

}  // namespace taper::kernels
