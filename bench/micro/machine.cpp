#include "machine.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "core/memory.h"
#include "kernels/simd_level.h"

namespace taper::bench {
namespace {

using Floats4 [[gnu::vector_size(16)]] = float;
using Floats8 [[gnu::vector_size(32)]] = float;
using Floats16 [[gnu::vector_size(64)]] = float;

constexpr int64_t kSteps = 1 << 17;
constexpr int64_t kBlockBytes = int64_t{1} << 29;
// Several streams keep more cache misses in flight than one does.
constexpr int kStreams = 4;

// The optimiser cannot see through it, so the loops' work must be done.
volatile float opaque = 0.5F;

// Returns the FLOPs done. The chains are independent, and enough to hide a multiply-add's latency.
template <class Floats, int kChains>
[[gnu::always_inline]] inline int64_t multiply_add() {
  const Floats factor = Floats{} + opaque;
  Floats chains[kChains];
#pragma GCC unroll 32
  for (int i = 0; i < kChains; ++i) chains[i] = Floats{} + opaque;
  for (int64_t step = 0; step < kSteps; ++step) {
#pragma GCC unroll 32
    for (int i = 0; i < kChains; ++i) chains[i] = chains[i] * factor + factor;
  }
  Floats sum{};
#pragma GCC unroll 32
  for (int i = 0; i < kChains; ++i) sum += chains[i];
  constexpr int64_t kLanes = sizeof(Floats) / sizeof(float);
  for (int lane = 0; lane < kLanes; ++lane) opaque = sum[lane] / kChains / 2;
  return 2 * kLanes * kChains * kSteps;
}

template <class Floats>
[[gnu::always_inline]] inline void read_block(const std::byte* block) {
  constexpr int64_t kStreamBytes = kBlockBytes / kStreams;
  Floats sums[kStreams] = {};
  for (int64_t offset = 0; offset < kStreamBytes; offset += sizeof(Floats)) {
#pragma GCC unroll 32
    for (int i = 0; i < kStreams; ++i) {
      Floats values;
      std::memcpy(&values, block + i * kStreamBytes + offset, sizeof(values));
      sums[i] += values;
    }
  }
  const Floats sum = sums[0] + sums[1] + sums[2] + sums[3];
  for (size_t lane = 0; lane < sizeof(Floats) / sizeof(float); ++lane) opaque = opaque + sum[lane];
}

struct Loops {
  int64_t (*multiply_add)();
  void (*read)(const std::byte* block);
};

void read_baseline(const std::byte* block) { read_block<Floats4>(block); }

#ifdef __x86_64__
int64_t multiply_add_baseline() { return multiply_add<Floats4, 14>(); }
[[gnu::target("avx2,fma")]] int64_t multiply_add_avx2() { return multiply_add<Floats8, 14>(); }
[[gnu::target("avx512f")]] int64_t multiply_add_avx512() { return multiply_add<Floats16, 24>(); }
[[gnu::target("avx2")]] void read_avx2(const std::byte* block) { read_block<Floats8>(block); }
[[gnu::target("avx512f")]] void read_avx512(const std::byte* block) { read_block<Floats16>(block); }

constexpr Loops kLoops[] = {{multiply_add_baseline, read_baseline},
                            {multiply_add_avx2, read_avx2},
                            {multiply_add_avx512, read_avx512}};
#else
int64_t multiply_add_baseline() { return multiply_add<Floats4, 24>(); }

constexpr Loops kLoops[] = {{multiply_add_baseline, read_baseline}};
#endif

const Loops& loops() { return kLoops[kernels::simd_slot()]; }

template <class Work>
double best_seconds(int tries, const Work& work) {
  double best = INFINITY;
  for (int i = 0; i < tries; ++i) best = std::min(best, seconds_for(work));
  return best;
}

}  // namespace

double peak_gflops() {
  int64_t flops = 0;
  const double seconds = best_seconds(40, [&] { flops = loops().multiply_add(); });
  return static_cast<double>(flops) / seconds / 1e9;
}

double memory_gbs() {
  static const double rate = [] {
    Memory block;
    std::memset(block.reserve(kBlockBytes), 0, kBlockBytes);
    return kBlockBytes / best_seconds(8, [&] { loops().read(block.data()); }) / 1e9;
  }();
  return rate;
}

}  // namespace taper::bench
