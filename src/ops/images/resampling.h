// Resizing along one dimension, and the filters that it and grid sampling use.
#pragma once

#include "graph/entry.h"

namespace taper {

extern const Operator kResample, kResampleBytes;

// Position j of `dim` becomes the sum of weights[j][t] times position taps[j][t]. A negative tap adds
// nothing.
Value resample(Value x, int64_t dim, Value taps, Value weights);

// The same on uint8, with whole weights in parts of `unit`, an int64 power of two. It rounds and saturates.
Value resample_bytes(Value x, int64_t dim, Value taps, Value weights, Value unit);

// Keys' cubic convolution kernel, at a distance that is not negative.
Value cubic_weight(Value distance, double sharpness = -0.75);

}  // namespace taper
