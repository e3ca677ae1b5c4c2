#include "kernels/indexing/indexing.h"

#include <array>
#include <cstring>

#include "kernels/layout/move.h"
#include "kernels/loop_nest.h"
#include "kernels/ranges.h"

namespace taper::kernels {
namespace {

// The operands of an Indexing's nest.
enum Role { kWalked, kIndex, kIndexed };

// Walks one tensor in step with the index, and finds the matching places in the tensor that is indexed.
// Within each loop positions rise, so writes to one place come in their order along `dim`.
class Indexing {
 public:
  Indexing(const View& walked, const View& index, const View& indexed, int64_t dim)
      : nest(make_nest(walked, index, indexed, dim)),
        size_(indexed.shape[dim]),
        step_(indexed.strides[dim] * nest.element_bytes[kIndexed]) {
    constexpr int64_t kTileElements = 4096;
    nest.tile_two_axes(kTileElements, kTileElements);
  }

  // Calls visit(walked, indexed, count) for runs along the first axis: whole rows if they share one index.
  template <class Visit>
  void for_runs(int64_t first, int64_t last, const Visit& visit) {
    // An empty tensor may have no address to count from.
    if (size_ == 0 && first < last) return refuse(0, *reinterpret_cast<const int64_t*>(nest.data[kIndex]));
    const bool by_rows = nest.axes[0].steps[kIndex] == 0;
    const Axis& along = nest.axes[by_rows ? 1 : 0];
    const Axis& across = nest.axes[1];
    const int64_t walked_step = along.steps[kWalked];
    const int64_t index_step = along.steps[kIndex];
    const int64_t indexed_step = along.steps[kIndexed];
    // Copies, which no store of bytes can change.
    const auto size = static_cast<uint64_t>(size_);
    const int64_t step = step_;
    for (Cursor at(nest, first); first < last; ++first, at.advance()) {
      const int64_t count = by_rows ? at.extent(0) : 1;
      const int64_t runs = at.extent(by_rows ? 1 : 0);
      const int64_t lines = by_rows ? 1 : at.extent(1);
      for (int64_t line = 0; line < lines; ++line) {
        std::byte* walked = at.data(kWalked) + line * across.steps[kWalked];
        const std::byte* index = at.data(kIndex) + line * across.steps[kIndex];
        std::byte* indexed = at.data(kIndexed) + line * across.steps[kIndexed];
        for (int64_t i = 0; i < runs; ++i) {
          const int64_t position = *reinterpret_cast<const int64_t*>(index + i * index_step);
          if (static_cast<uint64_t>(position) >= size) return refuse(first, position);
          visit(walked + i * walked_step, indexed + i * indexed_step + position * step, count);
        }
      }
    }
  }

  LoopNest nest;
  FirstFailure failure;

 private:
  static LoopNest make_nest(const View& walked, const View& index, View indexed, int64_t dim) {
    const auto strides = changed_at(indexed.strides, indexed.rank, dim, 0);
    indexed.strides = strides.data();
    return {walked, std::array{index, indexed}};
  }

  [[gnu::cold, gnu::noinline]] void refuse(int64_t tile, int64_t position) {
    failure.note(tile, {"index {} is out of bounds for a dimension of size {}", position, size_});
  }

  int64_t size_;
  int64_t step_;
};

[[gnu::always_inline]] inline void move_run(const Cpu& cpu, std::byte* to, const std::byte* from,
                                            int64_t element, const Sweep& run) {
  if (run.size == 1 && element == 4) {
    std::memcpy(to, from, 4);
  } else if (run.size == 1 && element == 8) {
    std::memcpy(to, from, 8);
  } else if (run.size == 1) {
    to[0] = from[0];
    to[element - 1] = from[element - 1];
  } else if (run.to_step == element && run.from_step == element) {
    std::memcpy(to, from, run.size * element);
  } else {
    move_tile(cpu, to, from, element, run, {});
  }
}

template <Combine How, class T>
void combine_run(std::byte* to, const std::byte* from, Sweep run) {
  int64_t i = 0;
  if constexpr (How == Combine::kSum && std::is_same_v<T, float>) {
    // Adding rows is what message passing and embedding gradients do. Fours, read first, become vector code.
    for (; run.to_step == sizeof(T) && run.from_step == sizeof(T) && i + 4 <= run.size; i += 4) {
      std::array<T, 4> sums;
      for (int64_t k = 0; k < 4; ++k)
        sums[k] = reinterpret_cast<T*>(to)[i + k] + reinterpret_cast<const T*>(from)[i + k];
      std::memcpy(to + i * sizeof(T), sums.data(), sizeof(sums));
    }
  }
  for (; i < run.size; ++i) {
    T& target = *reinterpret_cast<T*>(to + i * run.to_step);
    target = combined<How>(target, *reinterpret_cast<const T*>(from + i * run.from_step));
  }
}

template <Combine How, class T>
void combine_all(Indexing& indexing) {
  const Axis& row = indexing.nest.axes[0];
  const int64_t tiles = indexing.nest.tile_count();
  if (row.steps[kIndex] != 0) {
    return indexing.for_runs(0, tiles, [](const std::byte* from, std::byte* to, int64_t) {
      combine_run<How, T>(to, from, {1, 0, 0});
    });
  }
  indexing.for_runs(0, tiles, [&](const std::byte* from, std::byte* to, int64_t count) {
    combine_run<How, T>(to, from, {count, row.steps[kIndexed], row.steps[kWalked]});
  });
}

}  // namespace

Status gather(Context& context, const View& x, int64_t dim, const View& index, const View& out) {
  Indexing indexing(out, index, x, dim);
  const LoopNest& nest = indexing.nest;
  const Axis& row = nest.axes[0];
  const int64_t work = nest.numel * (row.steps[kIndex] == 0 ? 3 : 16);
  for_ranges(context, nest.tile_count(), work, [&](int64_t first, int64_t last, int) {
    const int64_t element = nest.element_bytes[kWalked];
    if (element == 4 && row.steps[kIndex] != 0) {
      return indexing.for_runs(
          first, last, [](std::byte* to, const std::byte* from, int64_t) { std::memcpy(to, from, 4); });
    }
    indexing.for_runs(first, last, [&](std::byte* to, const std::byte* from, int64_t count) {
      move_run(context.cpu, to, from, element, {count, row.steps[kWalked], row.steps[kIndexed]});
    });
  });
  return indexing.failure.status();
}

// On one thread, because any two writes may meet.
Status scatter(Context& context, int64_t dim, const View& index, const View& source, const View& out) {
  Indexing indexing(source, index, out, dim);
  const Axis& row = indexing.nest.axes[0];
  const int64_t element = indexing.nest.element_bytes[kWalked];
  const int64_t tiles = indexing.nest.tile_count();
  if (element == 4 && row.steps[kIndex] != 0) {
    indexing.for_runs(0, tiles,
                      [](const std::byte* from, std::byte* to, int64_t) { std::memcpy(to, from, 4); });
  } else {
    indexing.for_runs(0, tiles, [&](const std::byte* from, std::byte* to, int64_t count) {
      move_run(context.cpu, to, from, element, {count, row.steps[kIndexed], row.steps[kWalked]});
    });
  }
  return indexing.failure.status();
}

template <class T>
Status scatter_combine(Context& /*context*/, int64_t dim, const View& index, const View& source,
                       Combine combine, const View& out) {
  static constexpr std::array kWays = {combine_all<Combine::kSum, T>, combine_all<Combine::kProduct, T>,
                                       combine_all<Combine::kMax, T>, combine_all<Combine::kMin, T>};
  Indexing indexing(source, index, out, dim);
  kWays[static_cast<size_t>(combine)](indexing);
  return indexing.failure.status();
}
template Status scatter_combine<float>(Context&, int64_t, const View&, const View&, Combine, const View&);
template Status scatter_combine<double>(Context&, int64_t, const View&, const View&, Combine, const View&);
template Status scatter_combine<int64_t>(Context&, int64_t, const View&, const View&, Combine, const View&);

void list_true(const View& mask, const View& out) {
  auto* const positions = out.as<int64_t>();
  const int64_t room = out.numel();
  const int64_t size = mask.numel();
  int64_t count = 0;
  for (int64_t at = 0; at < size && count < room; ++at) {
    positions[count] = at;
    count += mask.as<uint8_t>()[at];
  }
  std::fill(positions + count, positions + room, -1);
}

}  // namespace taper::kernels
