// Times whole calls of a model.
#pragma once

#include <cstdint>
#include <span>

#include "taper/session.h"

namespace taper {

// On a steady clock.
double seconds_now();

struct Timing {
  double median_ms = 0;
  double min_ms = 0;
  double p90_ms = 0;
  int64_t calls = 0;
};

// Warms up, and then calls the session for about `seconds`.
Timing time_calls(Session& session, std::span<const Tensor> inputs, double seconds);

}  // namespace taper
