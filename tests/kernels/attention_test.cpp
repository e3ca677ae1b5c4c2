#include "kernels/products/attention.h"

#include <cmath>
#include <optional>

#include "kernels/products.h"
#include "kernels/products/cached_attention.h"

namespace taper::kernels {
namespace {

struct AttentionCase {
  // Two sequences, whose pairs of heads share keys. Tokens lie outside heads in memory, as after a linear
  // layer.
  AttentionCase(Random& random, int64_t key_heads, int64_t queries, int64_t keys, int64_t depth,
                int64_t width)
      : query(heads_of(random, 2 * key_heads, queries, depth)),
        key(heads_of(random, key_heads, keys, depth)),
        value(heads_of(random, key_heads, keys, width)),
        mask_shape{2, 2 * key_heads, queries, keys} {}

  static Tensor heads_of(Random& random, int64_t heads, int64_t tokens, int64_t width) {
    const Tensor rows = random.tensor({2, tokens, heads, width});
    round_to_half(rows, DType::kBFloat16);
    return strided(rows, {2, heads, tokens, width}, {tokens * heads * width, width, heads * width, 1});
  }

  // A mask for all heads, which keeps the pairs for which keeps(query, key) holds.
  template <class Keeps>
  void set_mask(Random& random, DType dtype, const Keeps& keeps) {
    const Tensor plane = random.tensor({2, 1, mask_shape[2], mask_shape[3]}, dtype);
    for (int64_t i = 0; i < plane.numel(); ++i) {
      const bool kept = keeps(i / mask_shape[3] % mask_shape[2], i % mask_shape[3]);
      if (dtype == DType::kBool) view_of(plane).as<bool>()[i] = kept;
      if (dtype != DType::kBool && !kept) floats_of(plane)[i] = -kInf;
    }
    mask = broadcast(plane, mask_shape);
  }

  std::vector<double> plain() const {
    const auto [batch, heads, queries, keys] = std::tuple(2, mask_shape[1], mask_shape[2], mask_shape[3]);
    const int64_t depth = view_of(key).size(3);
    const int64_t width = view_of(value).size(3);
    const std::vector<float> q = elements(query);
    const std::vector<float> k = elements(key);
    const std::vector<float> v = elements(value);
    std::vector<float> bias(batch * heads * queries * keys);
    if (mask && mask->dtype() == DType::kBool) {
      std::ranges::transform(bytes_of(*mask), bias.begin(),
                             [](uint8_t kept) { return kept != 0 ? 0 : -kInf; });
    } else if (mask) {
      bias = elements(*mask);
    }
    std::vector<double> out(batch * queries * heads * width);
    for (int64_t row = 0; row < batch * heads * queries; ++row) {
      const int64_t head = row / queries;
      std::vector<double> scores(keys);
      double greatest = std::numeric_limits<double>::lowest();
      for (int64_t j = 0; j < keys; ++j) {
        const double dot =
            dot_product(q.data() + row * depth, k.data() + (head / 2 * keys + j) * depth, depth);
        scores[j] = causal && j > row % queries ? -kInf : dot * scale + bias[row * keys + j];
        greatest = std::max(greatest, scores[j]);
      }
      double total = 0;
      for (double& score : scores) total += score = std::exp(score - greatest);
      double* sums = out.data() + ((head / heads * queries + row % queries) * heads + head % heads) * width;
      for (int64_t j = 0; j < keys; ++j) {
        const float* values = v.data() + (head / 2 * keys + j) * width;
        for (int64_t c = 0; c < width; ++c) sums[c] += (total == 0 ? 0 : scores[j] / total) * values[c];
      }
    }
    return out;
  }

  void check() const {
    SCOPED_TRACE(testing::PrintToString(mask_shape));
    const std::vector<double> expected = plain();
    const View mask_view = mask ? view_of(*mask) : View{};
    const Attention problem{view_of(query), view_of(key), view_of(value), mask ? &mask_view : nullptr,
                            causal,         scale};
    for_each_simd_level([&] {
      expect_result({2, mask_shape[2], mask_shape[1], problem.value.size(3)}, expected, 1e-5,
                    [&](Context& context, const View& out) { attention(context, problem, out); });
      // Each weight is rounded by up to a 256th, and no value exceeds 1.
      in_each_bfloat16_way([&] {
        expect_result(
            {2, mask_shape[2], mask_shape[1], problem.value.size(3)}, expected, 4e-3,
            [&](Context& context, const View& out) { attention_in_bfloat16(context, problem, out); });
      });
    });
  }

  // The same values, which bfloat16 holds exactly, in the same layout.
  static Tensor stored_as(const Tensor& heads, DType dtype) {
    if (dtype == DType::kFloat32) return heads;
    const Tensor halves = Tensor::empty(dtype, Shape{heads.numel()});
    std::transform(floats_of(heads), floats_of(heads) + heads.numel(), view_of(halves).as<uint16_t>(),
                   dtype == DType::kFloat16 ? to_float16 : to_bfloat16);
    return strided(halves, Shape(heads.shape().begin(), heads.shape().end()),
                   Shape(heads.strides().begin(), heads.strides().end()));
  }

  // With `skips`, hidden keys are not read.
  void check_in_place(bool skips, const std::vector<double>& expected) const {
    SCOPED_TRACE(testing::PrintToString(mask_shape));
    const View mask_view = mask ? view_of(*mask) : View{};
    const Tensor visible = Tensor::empty(DType::kInt64, Shape{2, mask_shape[1], mask_shape[2], 2});
    const View visible_view = view_of(visible);
    for (const DType dtype : {DType::kFloat32, DType::kFloat16, DType::kBFloat16}) {
      const Tensor keys = stored_as(key, dtype);
      const Tensor values = stored_as(value, dtype);
      const CachedAttention problem{view_of(query),  view_of(keys),
                                    view_of(values), mask ? &mask_view : nullptr,
                                    scale,           skips ? &visible_view : nullptr};
      for_each_simd_level([&] {
        expect_result({2, mask_shape[2], mask_shape[1], problem.value.size(3)}, expected, 1e-5,
                      [&](Context& context, const View& out) {
                        if (skips) find_visible_keys(context, mask_view, 1e8, visible_view);
                        cached_attention(context, problem, out);
                      });
      });
    }
  }

  Tensor query;
  Tensor key;
  Tensor value;
  Shape mask_shape;
  std::optional<Tensor> mask;
  bool causal = false;
  float scale = 0.7F;
};

TEST(Attention, EqualsThePlainLoopWithMasksInAnyLayout) {
  Random random;
  for (int trial = 0; trial < 100; ++trial) {
    const Shape sizes = {random.integer(1, 2), random.pick({0, 1, 5, 7, 26}),
                         random.pick({0, 1, 9, 16, 37, 70}), random.pick({0, 1, 8, 19}),
                         random.pick({0, 3, 16, 21})};
    AttentionCase problem(random, sizes[0], sizes[1], sizes[2], sizes[3], sizes[4]);
    problem.causal = trial % 4 == 0;
    problem.scale = random.pick({0.7F, 3.0F, -1.0F, 0.0F});
    const DType dtype = random.pick({DType::kBool, DType::kFloat32});
    if (trial % 3 == 1) problem.mask = random.tensor(problem.mask_shape, dtype);
    if (trial % 3 == 2) problem.mask = random.operand(problem.mask_shape, dtype);
    problem.check();
  }
}

TEST(Attention, SkipsOnlyWhatIsHiddenAcrossBlocksOfKeys) {
  Random random;
  AttentionCase causal(random, 1, 270, 275, 4, 3);
  causal.causal = true;
  causal.check();
  AttentionCase problem(random, 1, 30, 530, 8, 16);
  problem.check();
  for (const DType dtype : {DType::kBool, DType::kFloat32}) {
    problem.set_mask(random, dtype, [](int64_t query, int64_t key) { return key <= 11 * query; });
    problem.check();
    problem.set_mask(random, dtype, [](int64_t query, int64_t key) { return key == 529 - query; });
    problem.check();
    problem.set_mask(random, dtype, [](int64_t query, int64_t key) { return query == 3 && key % 257 == 5; });
    problem.check();
  }
}

TEST(Attention, HidesNoNaNBehindAMask) {
  Random random;
  for (int poisoned = 0; poisoned < 3; ++poisoned) {
    AttentionCase problem(random, 1, 30, 70, 8, 16);
    problem.set_mask(random, DType::kBool, [](int64_t query, int64_t key) { return query < 20 && key < 10; });
    const Tensor& tensor = poisoned == 0 ? problem.query : poisoned == 1 ? problem.key : problem.value;
    floats_of(tensor)[tensor.numel() - 1] = kNaN;
    problem.check();
    // As in PyTorch, causality does hide one in a key, though not in a value.
    problem.mask.reset();
    problem.causal = true;
    problem.check();
  }
}

TEST(CachedAttention, EqualsThePlainLoop) {
  Random random;
  for (int trial = 0; trial < 48; ++trial) {
    const int64_t keys = random.pick({0, 1, 9, 70, 790});
    AttentionCase problem(random, random.integer(1, 2), random.pick({1, 1, 2, 3, 7, keys > 99 ? 1 : 26}),
                          keys, random.pick({1, 8, 16, 48}), random.pick({3, 16, 64}));
    const int64_t first = random.integer(0, keys / 3);
    if (trial % 3 > 0) {
      problem.set_mask(random, trial % 3 == 1 ? DType::kBool : DType::kFloat32,
                       [&](int64_t query, int64_t key) {
                         return query != 2 && key >= first + query && key < keys - first && key % 7 != 3;
                       });
    }
    problem.check_in_place(problem.mask && trial % 2 == 0, problem.plain());
  }
}

TEST(CachedAttention, ReadsOnlyTheKeysThatTheMaskShows) {
  Random random;
  for (const DType dtype : {DType::kBool, DType::kFloat32}) {
    AttentionCase problem(random, 1, 2, 700, 16, 16);
    problem.set_mask(random, dtype, [](int64_t query, int64_t key) { return key > 90 && key < 620 + query; });
    const std::vector<double> clean = problem.plain();
    for (const int64_t hidden : {0, 90, 621, 699})
      floats_of(problem.key)[hidden * 16] = floats_of(problem.value)[hidden * 16] = kNaN;
    problem.check_in_place(true, clean);
    problem.check_in_place(false, problem.plain());
  }
}

}  // namespace
}  // namespace taper::kernels
