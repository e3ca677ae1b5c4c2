// A way to store a layer's weights, with the code that multiplies by them. Each format is a symbol of its
// own, so that the linker keeps only those that a model uses.
#pragma once

#include <cstdint>

#include "core/context.h"
#include "core/view.h"
#include "kernels/images/window.h"
#include "kernels/products/product.h"

namespace taper::kernels {

// A matrix is a convolution's filters of one tap.
struct WeightShape {
  int64_t in_channels = 0;
  int64_t out_channels = 0;
  int64_t groups = 1;
  Window window{};
};

// Where a layer whose x is bytes also takes or gives them. A byte stands for (byte - zero) * scale.
struct ByteEnds {
  const uint8_t* addend = nullptr;  // shaped as the result, and added after the epilogue's terms
  float addend_scale = 0;
  float addend_zero = 0;
  float out_inverse = 0;  // of the scale
  float out_zero = 0;
};

// out = epilogue(x times the weights), in float32. Once packed, weights serve inputs of every size.
struct Layer {
  WeightShape shape;
  View x;       // [rows, depth] with contiguous rows, or contiguous images, [N, H, W, C]
  View packed;  // aligned to 64 bytes
  View plain;   // the weights as pack took them, for a format that says so
  Epilogue epilogue;
  View out;  // contiguous
  const ByteEnds* bytes = nullptr;
};

struct WeightFormat {
  const char* name;

  // How many floats `pack` writes. Integer weights are packed in their own way: see quantized/formats.h.
  int64_t (*packed_size)(const WeightShape& shape);

  // `weights` is [out_channels, in_channels / groups], and then [height, width] for filters, with any
  // strides.
  void (*pack)(Context& context, const WeightShape& shape, const View& weights, float* packed);

  // It is called while Context::measuring too, even if it takes no scratch.
  void (*run)(Context& context, const Layer& layer);

  // For recurrent layers, which multiply by a matrix again and again. `threads` may be null.
  void (*multiply)(const Cpu& cpu, Context* threads, const Product& product, float* spare) = nullptr;
  int64_t (*spare_floats)(int64_t rows, int64_t depth) = nullptr;

  bool needs_plain = false;

  // A format that sets this hands each layer to the one that suits the CPU. It has no `pack`, `run` or
  // `multiply` of its own, and its packed_size is enough for any.
  const WeightFormat& (*choose)(const Cpu& cpu, const WeightShape& shape) = nullptr;

  const WeightFormat& on(const Cpu& cpu, const WeightShape& shape) const {
    return choose != nullptr ? choose(cpu, shape) : *this;
  }
};

extern const WeightFormat kFloatMatrix;

// As kFloatMatrix packs it, and then rounded to float16 or bfloat16.
extern const WeightFormat kHalfMatrix;

// For any convolution.
extern const WeightFormat kDirectFilters;
extern const WeightFormat kHalfFilters;  // the same, rounded to float16 or bfloat16

// For one group, where much of a window is padding, which it leaves out.
extern const WeightFormat kTapwiseFilters;

// For one filter on each channel. The others pack as the first does, and are for so many unrolled_taps().
extern const WeightFormat kDepthwiseFilters, kDepthwiseThrees, kDepthwiseFives, kDepthwiseSevens;

// For 3x3 filters in one group, without stride or dilation, and with whole cache lines of channels. The large
// tile saves more multiplies, but its rounding errors reach outputs whose exact value is a zero or an
// integer.
extern const WeightFormat kLargeWinogradFilters;
extern const WeightFormat kSmallWinogradFilters;

// The product that a layer with a matrix is.
inline Product matrix_product(const Layer& layer) {
  return {.rows = layer.x.shape[0],
          .columns = layer.shape.out_channels,
          .depth = layer.shape.in_channels,
          .a = layer.x.as<float>(),
          .a_stride = layer.x.strides[0],
          .b = layer.packed.as<float>(),
          .epilogue = layer.epilogue,
          .out = layer.out.as<float>(),
          .out_stride = layer.shape.out_channels,
          .lone_row = layer.x.shape[0] == 1};
}

}  // namespace taper::kernels
