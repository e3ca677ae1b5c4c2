// Gradients of gathers, scatters and embeddings.
#include "grad/rule.h"
#include "ops/ops.h"
#include "ops/reductions/softmax.h"

namespace taper {

extern const Operator kAtenIndexFillIntTensor, kAtenEmbedding, kAtenEmbeddingBag, kAtenEmbeddingBagPaddingIdx,
    kAtenCoreEmbeddingBag;

namespace {

// Cross-entropy's goes straight to the scores, which spares three passes over them.
void gather_gradient(const Backward& b) {
  const Value x = b.operand();
  const int64_t dim = b.arg(1).integer();
  const bool is_entropy = x.node().op == &kLogSoftmax && dim == 1 && b.wants(x.node().operand(0)) &&
                          b.result().size(0).is(x.size(0));
  const Value rest = is_entropy ? exp(x) * -sum(b.gradient(), {1}, true) : full_like(x, 0);
  b.give(is_entropy ? x.node().operand(0) : x, scatter(rest, dim, b.operand(2), b.gradient(), Combine::kSum));
}

// A product's derivative in one factor is the product of the others, which a division gives unless one is
// zero. An extreme's gradient is shared among those that reach it.
void scatter_combine_gradient(const Backward& b) {
  const Value x = b.operand(0);
  const Value source = b.operand(3);
  const int64_t dim = b.arg(1).integer();
  const auto combine = static_cast<Combine>(b.arg(4).integer());
  const auto of_target = [&](Value whole) { return gather(whole, dim, b.operand(2)); };
  const auto count = [&](Value in_x, Value in_source) {
    return scatter(cast(in_x, x.dtype()), dim, b.operand(2), in_source, Combine::kSum);
  };
  if (combine == Combine::kSum) {
    b.give(x, b.gradient());
    b.give(source, of_target(b.gradient()));
  } else if (combine == Combine::kProduct) {
    const auto nonzero_part = [](Value factor) { return where(factor == 0, 1, factor); };
    const Value zeros = count(x == 0, source == 0);
    const Value scaled =
        b.gradient() * scatter(nonzero_part(x), dim, b.operand(2), nonzero_part(source), combine);
    b.give(x, where(zeros == (x == 0), scaled / nonzero_part(x), 0));
    b.give(source, where(of_target(zeros) == (source == 0), of_target(scaled) / nonzero_part(source), 0));
  } else {
    const Value source_wins = source == of_target(b.result());
    const Value share = b.gradient() / count(x == b.result(), source_wins);
    b.give(x, share * (x == b.result()));
    b.give(source, of_target(share) * source_wins);
  }
}

// A position that the index repeats is filled once.
void index_fill_gradient(const Backward& b) {
  const Value ones = call(kAtenIndexFillIntTensor, {full_like(b.operand(), 0), b.arg(1), b.arg(2), Value(1)});
  b.give(0, where(ones == 0, b.gradient(), 0));
  b.give(3, where(ones == 0, 0, b.gradient()));
}

void embedding_gradient(const Backward& b) {
  const Value table = b.operand(0);
  const Value indices = flatten(b.operand(1));
  Value rows = reshape(b.gradient(), {indices.size(0), table.size(1)});
  if (!b.arg(2).size().is(-1)) rows = where(unsqueeze(indices != b.operand(2), 1), rows, 0);
  if (b.arg(3).integer() != 0) {
    const Value counts = scatter(full({table.size(0)}, 0, table.dtype()), 0, indices, 1, Combine::kSum);
    rows = rows / unsqueeze(gather(counts, 0, indices), 1);
  }
  b.give(0, scatter(full_like(table, 0), 0, unsqueeze(indices, 1), rows, Combine::kSum));
}

// The first of equal maxima gets the whole gradient, and the last two results say where that is.
void embedding_bag_gradient(const Backward& b) {
  constexpr int64_t kMaxMode = 2;
  const bool scales_by_frequency = b.arg(3).integer() != 0;
  if (scales_by_frequency) return b.lack(0);
  if (b.arg(4).integer() != kMaxMode) return b.decline();
  const Value filled = where(unsqueeze(b.result(2), 1) > 0, b.gradient(), 0);
  b.give(0, scatter(full_like(b.operand(), 0), 0, b.result(3), filled, Combine::kSum));
}

}  // namespace

extern constexpr Gradient kGatherGradient = rule(kGather, gather_gradient);
extern constexpr Gradient kScatterGradient = rule(kScatter, [](const Backward& b) {
  b.give(3, gather(b.gradient(), b.arg(1).integer(), b.operand(2)));
  b.give(0, scatter(b.gradient(), b.arg(1).integer(), b.operand(2), 0));
});
extern constexpr Gradient kScatterCombineGradient = rule(kScatterCombine, scatter_combine_gradient);
extern constexpr Gradient kAtenIndexFillGradient = rule(kAtenIndexFillIntTensor, index_fill_gradient);
extern constexpr Gradient kAtenEmbeddingGradient = rule(kAtenEmbedding, embedding_gradient);
extern constexpr Gradient kAtenEmbeddingBagGradient = rule(kAtenEmbeddingBag, embedding_bag_gradient);
extern constexpr Gradient kAtenEmbeddingBagPaddingIdxGradient =
    rule(kAtenEmbeddingBagPaddingIdx, embedding_bag_gradient);
extern constexpr Gradient kAtenCoreEmbeddingBagGradient = rule(kAtenCoreEmbeddingBag, embedding_bag_gradient);

}  // namespace taper
