// Times whole calls of a model.
#pragma once

#include <cstdint>

namespace taper {

// On a steady clock.
double seconds_now();

struct Timing {
  double median_ms = 0;
  double min_ms = 0;
  double p90_ms = 0;
  int64_t calls = 0;
};

// Warms up, and then calls for about `seconds`.
Timing time_calls(void (*call)(const void* context), const void* context, double seconds);

template <class Call>
Timing time_calls(const Call& call, double seconds) {
  return time_calls([](const void* erased) { (*static_cast<const Call*>(erased))(); }, &call, seconds);
}

}  // namespace taper
