#include "kernels/reductions/reduce.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "kernels/layout/move.h"
#include "kernels/loop_nest.h"
#include "kernels/ranges.h"
#include "kernels/reductions/combine.h"
#include "kernels/reductions/folds.h"

namespace taper::kernels {
namespace {

// One kind of reduction on one type, so that the driver is compiled once.
struct Folds {
  const void* identity;
  FoldFunction* strided;
  FoldFunction* columns;
  FoldFunction* runs;
  FoldFunction* merge;  // as `columns`, where the terms are results
};

// The results that are worked on at once.
constexpr int64_t kResultsPerTile = 256;
struct alignas(kAlignment) Results {
  std::array<std::byte, kResultsPerTile * sizeof(double)> bytes;
};

// The outer nest walks tiles of results. For each, the inner one walks tiles of terms, which combine
// pairwise.
class Reduction {
 public:
  Reduction(const Folds& folds, const View& kept, const View& reduced, const View& out)
      : folds_(folds), results_(kept, {&out, 1}), terms_(reduced, {}), element_(results_.element_bytes[1]) {}

  void run(Context& context) {
    if (results_.numel == 0) return;
    choose_fold();
    const int64_t tiles = results_.tile_count();
    const int64_t term_tiles = terms_.tile_count();
    const int64_t work = results_.numel * (terms_.numel + 4);

    // With few results, the terms are cut into parts to give threads something to share.
    constexpr int64_t kMaxPieces = 32;
    constexpr int64_t kPieceWork = int64_t{1} << 15;
    const int64_t pieces = std::min(work / kPieceWork, kMaxPieces);
    const int64_t parts = pieces <= tiles ? 1 : std::min(pieces / tiles, term_tiles);
    Results* partial = parts > 1 ? context.scratch<Results>(tiles * parts) : nullptr;
    if (context.measuring) return;
    if (partial != nullptr) {
      for_ranges(context, tiles * parts, work, [&](int64_t first, int64_t last, int) {
        for (int64_t piece = first; piece < last; ++piece) {
          const int64_t part = piece % parts;
          const int64_t start = term_tiles * part / parts;
          Cursor term(terms_, start);
          fold_tiles(context.cpu, partial[piece], Cursor(results_, piece / parts), term,
                     term_tiles * (part + 1) / parts - start);
        }
      });
    }

    for_ranges(context, tiles, partial != nullptr ? 0 : work, [&](int64_t first, int64_t last, int) {
      Cursor term(terms_, 0);
      for (Cursor at(results_, first); first < last; ++first, at.advance()) {
        Results totals;
        fold_tiles(context.cpu, totals, at, term, partial != nullptr ? 0 : term_tiles);
        if (partial != nullptr)
          merge(totals, merge_all(partial + first * parts, parts, at.extent(0)), at.extent(0));
        move_tile(context.cpu, at.data(1), totals.bytes.data(), element_,
                  {at.extent(0), results_.axes[0].steps[1], element_}, {});
      }
    });
  }

 private:
  // Tiles of terms are short, because a tile is summed in order and its error grows with its length.
  void choose_fold() {
    Axis& result = results_.axes[0];
    Axis& term = terms_.axes[0];
    const int shift = std::countr_zero<uint64_t>(terms_.element_bytes[0]);
    result_stride_ = result.steps[0] >> shift;
    term_stride_ = term.steps[0] >> shift;
    result.tile = kResultsPerTile;
    term.tile = 32;
    if (result_stride_ == 1 && (term_stride_ != 1 || result.size >= term.size)) {
      fold_ = folds_.columns;
    } else if (term_stride_ == 1 && term.size >= 8) {
      fold_ = folds_.runs;
      term.tile = 4096 >> std::min(shift, 2);
      result.tile = std::clamp<int64_t>(16384 / term.size, 1, kResultsPerTile);
    }
  }

  // Sets `totals` from the next `tiles` tiles of terms.
  [[gnu::noinline]] void fold_tiles(const Cpu& cpu, Results& totals, const Cursor& at, Cursor& term,
                                    int64_t tiles) const {
    const int64_t count = at.extent(0);
    if (tiles > 4) {
      Results second_half;
      fold_tiles(cpu, totals, at, term, tiles / 2);
      fold_tiles(cpu, second_half, at, term, tiles - tiles / 2);
      return merge(totals, second_half, count);
    }
    fill_elements(cpu, totals.bytes.data(), static_cast<const std::byte*>(folds_.identity), element_,
                  round_up(count, 16));
    for (; tiles > 0; --tiles, term.advance()) {
      fold_(&totals, at.data(0) + (term.data(0) - terms_.data[0]), count, result_stride_, term.extent(0),
            term_stride_);
    }
  }

  void merge(Results& totals, const Results& more, int64_t count) const {
    folds_.merge(&totals, &more, count, 1, 1, 0);
  }

  // Pairwise, into the first part.
  const Results& merge_all(Results* parts, int64_t part_count, int64_t count) const {
    for (int64_t gap = 1; gap < part_count; gap *= 2) {
      for (int64_t i = 0; i + gap < part_count; i += 2 * gap) merge(parts[i], parts[i + gap], count);
    }
    return parts[0];
  }

  const Folds& folds_;
  FoldFunction* fold_ = folds_.strided;
  LoopNest results_;
  LoopNest terms_;
  int64_t element_;  // of a result
  int64_t result_stride_ = 0;
  int64_t term_stride_ = 0;
};

void reduce_with(Context& context, const Folds& folds, const View& x, const View& out) {
  std::array<int64_t, kMaxRank> reduced_shape;
  for (int64_t dim = 0; dim < x.rank; ++dim) reduced_shape[dim] = out.shape[dim] == 1 ? x.shape[dim] : 1;
  View reduced = x;
  reduced.shape = reduced_shape.data();
  // An empty `x` is never read, and may have no address to count from.
  View kept = x.numel() == 0 ? out : x;
  kept.shape = out.shape;
  Reduction(folds, kept, reduced, out).run(context);
}

template <Combine How, class T, class Total = T>
void fold_strided(void* results, const void* x, int64_t count, int64_t result_stride, int64_t terms,
                  int64_t term_stride) {
  for (int64_t i = 0; i < count; ++i) {
    const T* run = static_cast<const T*>(x) + i * result_stride;
    Total total = identity_of<How, Total>();
    for (int64_t j = 0; j < terms; ++j) total = combined<How, Total>(total, run[j * term_stride]);
    static_cast<Total*>(results)[i] = combined<How>(static_cast<Total*>(results)[i], total);
  }
}

// What follows is shaped for the compiler to vectorise. Bytes add up in 16 bits, which a tile cannot fill.
template <class T, class Total>
using Lanes = std::array<std::conditional_t<sizeof(T) == 1 && sizeof(Total) != 1, uint16_t, Total>,
                         sizeof(T) == 1 ? 16 : 4>;

template <Combine How, class T, class Total>
Lanes<T, Total> fold_lanes(const T* x, int64_t terms, int64_t stride) {
  Lanes<T, Total> lanes;
  lanes.fill(identity_of<How, T>());
  for (int64_t j = 0; j < terms; ++j, x += stride) {
    std::array<T, std::tuple_size_v<Lanes<T, Total>>> next;
    std::memcpy(next.data(), x, sizeof(next));
#pragma GCC unroll 4
    for (size_t lane = 0; lane < lanes.size(); ++lane)
      lanes[lane] = combined<How, std::remove_reference_t<decltype(lanes[0])>>(lanes[lane], next[lane]);
  }
  return lanes;
}

template <Combine How, class T, class Total>
void fold_plain_columns(void* results, const void* x, int64_t count, int64_t, int64_t terms, int64_t stride) {
  constexpr int64_t kLanes = std::tuple_size_v<Lanes<T, Total>>;
  auto* totals = static_cast<Total*>(results);
  const auto* column = static_cast<const T*>(x);
  for (; count >= kLanes; count -= kLanes, totals += kLanes, column += kLanes) {
    const auto lanes = fold_lanes<How, T, Total>(column, terms, stride);
    for (int64_t lane = 0; lane < kLanes; ++lane)
      totals[lane] = combined<How, Total>(totals[lane], lanes[lane]);
  }
  fold_strided<How, T, Total>(totals, column, count, 1, terms, stride);
}

template <Combine How, class T, class Total>
void fold_plain_runs(void* results, const void* x, int64_t count, int64_t stride, int64_t terms, int64_t) {
  constexpr int64_t kLanes = std::tuple_size_v<Lanes<T, Total>>;
  for (int64_t i = 0; i < count; ++i) {
    const T* const run = static_cast<const T*>(x) + i * stride;
    Total total = static_cast<Total*>(results)[i];
    for (const auto lane : fold_lanes<How, T, Total>(run, terms / kLanes, kLanes))
      total = combined<How, Total>(total, lane);
    for (int64_t j = terms / kLanes * kLanes; j < terms; ++j) total = combined<How, Total>(total, run[j]);
    static_cast<Total*>(results)[i] = total;
  }
}

template <Combine How, class T, class Total = T>
void reduce_plainly(Context& context, const View& x, const View& out) {
  const Total identity = identity_of<How, Total>();
  reduce_with(context,
              {&identity, fold_strided<How, T, Total>, fold_plain_columns<How, T, Total>,
               fold_plain_runs<How, T, Total>, fold_plain_columns<How, Total, Total>},
              x, out);
}

template <Combine How, class T, const PerLevel<FoldFunction>& Columns, const PerLevel<FoldFunction>& Runs>
void reduce_as(Context& context, const View& x, const View& out) {
  if constexpr (std::is_same_v<T, float>) {
    const T identity = identity_of<How, T>();
    reduce_with(
        context,
        {&identity, fold_strided<How, T>, Columns[context.cpu], Runs[context.cpu], Columns[context.cpu]}, x,
        out);
  } else {
    reduce_plainly<How, T>(context, x, out);
  }
}

}  // namespace

template <class T>
void reduce_sum(Context& context, const View& x, const View& out) {
  reduce_as<Combine::kSum, T, sum_columns, sum_runs>(context, x, out);
}
template void reduce_sum<float>(Context&, const View&, const View&);
template void reduce_sum<double>(Context&, const View&, const View&);
template void reduce_sum<int64_t>(Context&, const View&, const View&);

template <class T, class Total>
void sum_widely(Context& context, const View& x, const View& out) {
  reduce_plainly<Combine::kSum, T, Total>(context, x, out);
}
template void sum_widely<uint8_t, int64_t>(Context&, const View&, const View&);
template void sum_widely<float, double>(Context&, const View&, const View&);

template <class T>
void reduce_product(Context& context, const View& x, const View& out) {
  reduce_as<Combine::kProduct, T, product_columns, product_runs>(context, x, out);
}
template void reduce_product<float>(Context&, const View&, const View&);
template void reduce_product<double>(Context&, const View&, const View&);
template void reduce_product<int64_t>(Context&, const View&, const View&);

template <class T>
void reduce_max(Context& context, const View& x, const View& out) {
  reduce_as<Combine::kMax, T, max_columns, max_runs>(context, x, out);
}
template void reduce_max<float>(Context&, const View&, const View&);
template void reduce_max<double>(Context&, const View&, const View&);
template void reduce_max<int64_t>(Context&, const View&, const View&);
template void reduce_max<uint8_t>(Context&, const View&, const View&);

template <class T>
void reduce_min(Context& context, const View& x, const View& out) {
  reduce_as<Combine::kMin, T, min_columns, min_runs>(context, x, out);
}
template void reduce_min<float>(Context&, const View&, const View&);
template void reduce_min<double>(Context&, const View&, const View&);
template void reduce_min<int64_t>(Context&, const View&, const View&);
template void reduce_min<uint8_t>(Context&, const View&, const View&);

}  // namespace taper::kernels
