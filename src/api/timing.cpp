#include "api/timing.h"

#include <algorithm>
#include <chrono>
#include <vector>

namespace taper {
namespace {

// Reading the clock takes tens of nanoseconds, so shorter calls than this are timed in batches.
constexpr double kMinBatchSeconds = 20e-6;
constexpr double kWarmUpShare = 0.1;
constexpr size_t kMinSamples = 3;
constexpr size_t kMaxSamples = 1 << 14;

double time_batch(Session& session, std::span<const Tensor> inputs, int64_t calls) {
  const double start = seconds_now();
  for (int64_t call = 0; call < calls; ++call) session.run(inputs);
  return seconds_now() - start;
}

// Returns how many calls make a batch.
int64_t warm_up(Session& session, std::span<const Tensor> inputs, double seconds) {
  const double end = seconds_now() + seconds;
  int64_t batch = 1;
  while (true) {
    if (time_batch(session, inputs, batch) < kMinBatchSeconds) {
      batch *= 2;
    } else if (seconds_now() >= end) {
      return batch;
    }
  }
}

}  // namespace

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

Timing time_calls(Session& session, std::span<const Tensor> inputs, double seconds) {
  const int64_t batch = warm_up(session, inputs, seconds * kWarmUpShare);
  // An even selection from the whole run: when it fills up, every second sample goes.
  std::vector<double> samples;
  samples.reserve(kMaxSamples);
  int64_t spacing = 1;
  int64_t batches = 0;
  for (const double end = seconds_now() + seconds; samples.size() < kMinSamples || seconds_now() < end;) {
    const double elapsed = time_batch(session, inputs, batch);
    if (batches++ % spacing == 0) samples.push_back(elapsed * 1e3 / static_cast<double>(batch));
    if (samples.size() == kMaxSamples) {
      for (size_t i = 0; i < kMaxSamples / 2; ++i) samples[i] = samples[2 * i];
      samples.resize(kMaxSamples / 2);
      spacing *= 2;
    }
  }
  std::sort(samples.begin(), samples.end());
  return {.median_ms = samples[samples.size() / 2],
          .min_ms = samples.front(),
          .p90_ms = samples[samples.size() * 9 / 10],
          .calls = batches * batch};
}

}  // namespace taper
