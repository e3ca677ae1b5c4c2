// The forward recursion of connectionist temporal classification, in logarithms.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/context.h"
#include "core/view.h"
#include "kernels/scan.h"

namespace taper::kernels {

// `emissions` is [N, T, S], and `out` is [N, T + 1, S], where all paths start in state 0. A path stays, or
// moves on by one state, or by two at the price in `skips`, which is [N, S]. All are contiguous, and S is
// positive.
template <class T>
void ctc_paths(Context& context, const View& emissions, const View& skips, const View& out) {
  const int64_t steps = emissions.size(1);
  const int64_t states = emissions.size(2);
  context.parallel_for(emissions.size(0), [&](int64_t item, int /*worker*/) {
    const T* emitted = emissions.as<T>() + item * steps * states;
    const T* const skip = skips.as<T>() + item * states;
    T* before = out.as<T>() + item * (steps + 1) * states;
    std::fill_n(before, states, -INFINITY);
    before[0] = 0;
    for (int64_t step = 0; step < steps; ++step, before += states, emitted += states) {
      for (int64_t state = 0; state < states; ++state) {
        double total = before[state];
        if (state >= 1) total = log_add_exp(total, before[state - 1]);
        if (state >= 2) total = log_add_exp(total, before[state - 2] + skip[state]);
        before[states + state] = static_cast<T>(total + emitted[state]);
      }
    }
  });
}

}  // namespace taper::kernels
