// GEMM, convolution and attention on one thread, beside the machine's FMA peak and memory bandwidth.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <random>
#include <string>

#include "kernels/products/attention.h"
#include "kernels/products/weight_format.h"
#include "machine.h"
#include "runtime/heap_context.h"
#include "runtime/host_cpu.h"

namespace taper::bench {
namespace {

Tensor empty(Extents shape) { return Tensor::empty(DType::kFloat32, shape); }

Tensor random_floats(Extents shape) {
  Tensor tensor = empty(shape);
  std::minstd_rand engine;
  constexpr float kScale = 2.0F / static_cast<float>(std::minstd_rand::max());
  for (float& value : tensor.values<float>()) value = static_cast<float>(engine()) * kScale - 1;
  return tensor;
}

// The machine's speed changes within milliseconds, so the kernel and both limits take turns, and each one's
// fastest try counts. The plain read is of as many bytes as the operands have, so that it meets the same
// cache.
template <class Call>
void measure(benchmark::State& state, int64_t flops, std::initializer_list<Tensor> operands,
             const Call& call) {
  int64_t bytes = 0;
  for (const Tensor& operand : operands) bytes += operand.numel() * 4;
  Memory memory;
  const std::span block(memory.reserve(bytes), bytes);
  std::ranges::fill(block, std::byte{1});
  double fastest = INFINITY;
  double peak = 0;
  double read = 0;
  for ([[maybe_unused]] const auto iteration : state) {
    peak = std::max(peak, peak_gflops());
    fastest = std::min(fastest, best_seconds(call));
    peak = std::max(peak, peak_gflops());
    read = std::max(read, read_gbs(block));
  }
  const double gflops = static_cast<double>(flops) / fastest / 1e9;
  const double gbs = static_cast<double>(bytes) / fastest / 1e9;
  state.counters = {{"GFLOP/s", gflops}, {"peak", peak}, {"%peak", 100 * gflops / peak},
                    {"GB/s", gbs},       {"read", read}, {"%read", 100 * gbs / read}};
}

void measure_layer(benchmark::State& state, const kernels::WeightFormat& format,
                   const kernels::WeightShape& shape, const Tensor& x, const Tensor& weights,
                   const Tensor& out) {
  HeapContext context;
  const Tensor packed = empty({format.packed_size(shape)});
  format.pack(context, shape, view_of(weights), view_of(packed).as<float>());
  const kernels::Layer layer = {shape, view_of(x), view_of(packed), view_of(weights), {}, view_of(out)};
  // The products that it makes, which for Winograd's method are 36 for each tile of 4 by 4.
  const int64_t tiles = ceil_div(out.shape()[1], 4);
  const int64_t products = &format == &kernels::kLargeWinogradFilters
                               ? tiles * tiles * packed.numel()
                               : out.numel() / shape.out_channels * weights.numel();
  measure(state, 2 * products, {x, weights, out}, [&] { format.run(context, layer); });
}

void gemm(benchmark::State& state) {
  const int64_t rows = state.range(0);
  const int64_t columns = state.range(1);
  const int64_t depth = state.range(2);
  measure_layer(state, kernels::kFloatMatrix, {depth, columns}, random_floats({rows, depth}),
                random_floats({columns, depth}), empty({rows, columns}));
}

// A square image, padded so that it keeps its size at stride 1.
void conv(benchmark::State& state, const kernels::WeightFormat* format) {
  const int64_t side = state.range(0);
  const int64_t in_channels = state.range(1);
  const int64_t out_channels = state.range(2);
  const int64_t size = state.range(3);
  const int64_t stride = state.range(4);
  const int64_t groups = format == &kernels::kDepthwiseThrees ? in_channels : 1;
  if (groups > 1 && size == 7) format = &kernels::kDepthwiseSevens;
  const kernels::Window window = {
      .size = {size, size}, .stride = {stride, stride}, .padding = {size / 2, size / 2}};
  const int64_t out_side = ceil_div(side, stride);
  measure_layer(state, *format, {in_channels, out_channels, groups, window},
                random_floats({1, side, side, in_channels}),
                random_floats({out_channels, in_channels / groups, size, size}),
                empty({1, out_side, out_side, out_channels}));
}

void attention(benchmark::State& state) {
  const int64_t heads = state.range(0);
  const int64_t queries = state.range(1);
  const int64_t keys = state.range(2);
  const int64_t depth = state.range(3);
  const Tensor query = random_floats({1, heads, queries, depth});
  const Tensor key = random_floats({1, heads, keys, depth});
  const Tensor value = random_floats({1, heads, keys, depth});
  const Tensor out = empty({1, queries, heads, depth});
  const kernels::Attention problem = {.query = view_of(query),
                                      .key = view_of(key),
                                      .value = view_of(value),
                                      .scale = 1 / std::sqrt(static_cast<float>(depth))};
  HeapContext context;
  measure(state, 4 * heads * queries * keys * depth, {query, key, value, out},
          [&] { kernels::attention(context, problem, view_of(out)); });
}

using Sizes = std::vector<int64_t>;

void add_shapes(benchmark::internal::Benchmark* family, const std::vector<std::string>& names,
                std::initializer_list<Sizes> shapes) {
  family->ArgNames(names)->Unit(benchmark::kMillisecond)->Iterations(20);
  for (const Sizes& shape : shapes) family->Args(shape);
}

void add_benchmarks() {
  using benchmark::RegisterBenchmark;
  add_shapes(RegisterBenchmark("gemm", gemm), {"m", "n", "k"},
             {{1024, 1024, 1024}, {2048, 2048, 2048}, {128, 1536, 384}, {8, 1024, 1024}, {1, 16384, 4096}});
  const std::vector<std::string> names = {"side", "in", "out", "window", "stride"};
  add_shapes(RegisterBenchmark("direct", conv, &kernels::kDirectFilters), names,
             {{224, 3, 64, 7, 2}, {56, 64, 128, 3, 2}, {28, 192, 32, 1, 1}});
  add_shapes(RegisterBenchmark("winograd", conv, &kernels::kLargeWinogradFilters), names,
             {{56, 64, 64, 3, 1}, {14, 256, 256, 3, 1}});
  add_shapes(RegisterBenchmark("depthwise", conv, &kernels::kDepthwiseThrees), names,
             {{56, 144, 144, 3, 1}, {28, 192, 192, 7, 1}});
  add_shapes(RegisterBenchmark("attention", attention), {"heads", "queries", "keys", "depth"},
             {{12, 128, 128, 32}, {6, 1500, 1500, 64}, {8, 1, 2048, 64}});
}

}  // namespace
}  // namespace taper::bench

int main(int argc, char** argv) {
  using namespace taper;
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::AddCustomContext("simd", host_cpu().level().name);
  bench::add_benchmarks();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
