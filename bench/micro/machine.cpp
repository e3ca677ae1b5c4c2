#include "machine.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "runtime/host_cpu.h"

namespace taper::bench {
namespace {

using Floats4 [[gnu::vector_size(16)]] = float;
using Floats8 [[gnu::vector_size(32)]] = float;
using Floats16 [[gnu::vector_size(64)]] = float;

constexpr int64_t kSteps = 1 << 13;
constexpr int64_t kLineBytes = 64;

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

// One load of a line brings all of it. More streams, and prefetching, keep more cache misses in flight, but
// which is best depends on the CPU and on the size.
template <int kStreams, int64_t kAhead>
int64_t read_lines(std::span<const std::byte> block) {
  // An odd number of lines apart, so that the streams fall into different sets of the caches.
  const int64_t length = ((std::ssize(block) / kStreams / kLineBytes - 1) | 1) * kLineBytes;
  const auto* words = reinterpret_cast<const volatile uint64_t*>(block.data());
  for (int64_t offset = 0; offset < length; offset += kLineBytes) {
#pragma GCC unroll 16
    for (int i = 0; i < kStreams; ++i) {
      if (kAhead > 0 && offset + kAhead < length) __builtin_prefetch(&block[i * length + offset + kAhead]);
      [[maybe_unused]] const uint64_t word = words[(i * length + offset) / 8];
    }
  }
  return kStreams * length;
}

#ifdef __x86_64__
int64_t multiply_add_baseline() { return multiply_add<Floats4, 14>(); }
[[gnu::target("avx2,fma")]] int64_t multiply_add_avx2() { return multiply_add<Floats8, 14>(); }
[[gnu::target("avx512f")]] int64_t multiply_add_avx512() { return multiply_add<Floats16, 24>(); }

constexpr std::array kMultiplyAdds = {multiply_add_baseline, multiply_add_avx2, multiply_add_avx512};
#else
int64_t multiply_add_baseline() { return multiply_add<Floats4, 24>(); }

constexpr std::array kMultiplyAdds = {multiply_add_baseline};
#endif

// `work` returns how much it did.
template <class Work>
double billions_a_second(const Work& work) {
  int64_t amount = 0;
  const double seconds = best_seconds([&] { amount = work(); });
  return static_cast<double>(amount) / seconds / 1e9;
}

}  // namespace

double peak_gflops() { return billions_a_second(kMultiplyAdds[host_cpu().slot()]); }

double read_gbs(std::span<const std::byte> block) {
  double best = 0;
  for (const auto read : {read_lines<1, 0>, read_lines<1, 4096>, read_lines<4, 0>, read_lines<4, 1024>,
                          read_lines<8, 0>, read_lines<8, 1024>})
    best = std::max(best, billions_a_second([&] { return read(block); }));
  return best;
}

}  // namespace taper::bench
