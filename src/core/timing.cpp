#include "core/timing.h"

#include <array>
#include <cstdlib>
#include <ctime>

namespace taper {
namespace {

// Reading the clock takes tens of nanoseconds, so shorter calls than this are timed in batches.
constexpr double kMinBatchSeconds = 20e-6;
constexpr double kWarmUpShare = 0.1;
constexpr size_t kMinSamples = 3;
constexpr size_t kMaxSamples = 1 << 12;

}  // namespace

double seconds_now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

Timing time_calls(void (*call)(const void* context), const void* context, double seconds) {
  int64_t batch = 1;
  const auto time_batch = [&] {
    const double start = seconds_now();
    for (int64_t done = 0; done < batch; ++done) call(context);
    return seconds_now() - start;
  };
  for (const double end = seconds_now() + seconds * kWarmUpShare;;) {
    if (time_batch() < kMinBatchSeconds) {
      batch *= 2;
    } else if (seconds_now() >= end) {
      break;
    }
  }
  // An even selection from the whole run: when it fills up, every second sample goes.
  std::array<double, kMaxSamples> samples;
  size_t count = 0;
  int64_t spacing = 1;
  int64_t batches = 0;
  for (const double end = seconds_now() + seconds; count < kMinSamples || seconds_now() < end;) {
    const double elapsed = time_batch();
    if (batches++ % spacing == 0) samples[count++] = elapsed * 1e3 / static_cast<double>(batch);
    if (count < kMaxSamples) continue;
    for (count = 0; count < kMaxSamples / 2; ++count) samples[count] = samples[2 * count];
    spacing *= 2;
  }
  // std::sort would be a kilobyte of every runner.
  std::qsort(samples.data(), count, sizeof(double), [](const void* a, const void* b) {
    const double difference = *static_cast<const double*>(a) - *static_cast<const double*>(b);
    return static_cast<int>(difference > 0) - static_cast<int>(difference < 0);
  });
  return {.median_ms = samples[count / 2],
          .min_ms = samples[0],
          .p90_ms = samples[count * 9 / 10],
          .calls = batches * batch};
}

}  // namespace taper
