// Convolution.
#pragma once

#include <optional>

#include "graph/entry.h"
#include "ops/images/sliding.h"

namespace taper {

// Two-dimensional, on channels-last images.
extern const Operator kConv;

enum ConvArg { kStrideArg = 2, kDilationArg, kPaddingArg, kOutputArg, kGroupsArg };

Value with_bias(Value images, std::optional<Value> bias);

// Without the output's sizes.
Sliding conv_sliding(Value weight, const Ints& stride, const Ints& padding, const Ints& dilation);

// On channels-last images of one to three dimensions, to the output's sizes in `sliding`.
Value convolve_images(Value images, Value weight, std::optional<Value> bias, Sliding sliding, int64_t groups);

// The transpose of the convolution `forward`: from its channels-last results to images of the `output` sizes.
Value spread_images(Value images, Value weight, std::optional<Value> bias, const Sliding& forward,
                    const Shape& output, int64_t groups);

// The gradient of a convolution's filters, as [out_channels, the rest], from its images and its result's
// gradient.
Value filter_gradient(Value images, Value gradient, const Sliding& sliding, int64_t groups);

Value conv_transpose(Value x, Value weight, std::optional<Value> bias, const Ints& stride,
                     const Ints& padding, const Ints& output_padding, int64_t groups, const Ints& dilation);

}  // namespace taper
