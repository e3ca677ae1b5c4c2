// Pictures in memory, and what torchvision's transforms do to Pillow's.
#pragma once

#include <cstdint>
#include <vector>

#include "core/platform.h"

namespace taper::cli {

inline constexpr int64_t kMaxPixels = int64_t{1} << 28;

struct Image {
  // Black. Over kMaxPixels, it is an Error.
  Image(int64_t rows, int64_t columns, int64_t depth, int64_t brightest = UINT8_MAX);

  uint16_t* at(int64_t y, int64_t x) { return samples.data() + (y * width + x) * channels; }
  const uint16_t* at(int64_t y, int64_t x) const { return samples.data() + (y * width + x) * channels; }

  int64_t height;
  int64_t width;
  int64_t channels;  // grey, grey and alpha, RGB, or RGBA
  int64_t white;     // 255 or 65535
  std::vector<uint16_t> samples;
};

void require_few_pixels(int64_t height, int64_t width);

// As a viewer shows them.
Image decode_jpeg(Bytes file);
Image decode_png(Bytes file);

// Of 8 bits.
std::vector<std::byte> encode_png(const Image& image);

// By the orientation in an Exif block, which begins with "Exif".
Image upright(Image image, Bytes exif);

// 1, 3 or 4. Where alpha goes, white shines through.
Image with_channels(Image image, int64_t channels);

enum class Interpolation : uint8_t { kBilinear, kBicubic, kNearest };
Image resized(Image image, int64_t height, int64_t width, Interpolation interpolation);

// A smaller image gets a black border.
Image cropped_at_centre(const Image& image, int64_t height, int64_t width);

}  // namespace taper::cli
