// To give Pillow's pixels, this resizes across and then down, with weights in fixed point, and rounds after
// each.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "media/image.h"

namespace taper::cli {
namespace {

constexpr int kFractionBits = 22;

double triangle(double distance) { return std::max(1 - distance, 0.0); }

// Keys' cubic, with a = -0.5.
double cubic(double x) {
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
}

// What one row or column of the result is made of.
struct Taps {
  int64_t first = 0;
  std::vector<int64_t> weights;
};

Taps filter_taps(double centre, double scale, int64_t size, bool is_cubic) {
  const double spread = std::max(scale, 1.0);  // which is the antialiasing
  const double reach = is_cubic ? 2 * spread : spread;
  Taps taps{std::max<int64_t>(std::llround(centre - reach), 0), {}};
  std::vector<double> weights;
  for (int64_t at = taps.first; at < std::min<int64_t>(std::llround(centre + reach), size); ++at)
    weights.push_back(
        (is_cubic ? cubic : triangle)(std::abs((static_cast<double>(at) - centre + 0.5) * (1 / spread))));
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (const double weight : weights)
    taps.weights.push_back(std::llround(weight / total * (1 << kFractionBits)));
  return taps;
}

// `from` is [outer, size, inner], and `to` the same with `wanted` in the middle.
void resize_middle(const Image& from, Image& to, int64_t outer, int64_t size, int64_t wanted,
                   Interpolation interpolation) {
  const int64_t inner = std::ssize(from.samples) / (outer * size);
  // Pillow holds the bounds as floats.
  const double scale = static_cast<double>(static_cast<float>(size)) / static_cast<double>(wanted);
  double nearest = scale / 2;
  for (int64_t at = 0; at < wanted; ++at, nearest += scale) {
    const Taps taps = interpolation == Interpolation::kNearest
                          ? Taps{std::min(static_cast<int64_t>(nearest), size - 1), {1 << kFractionBits}}
                          : filter_taps((static_cast<double>(at) + 0.5) * scale, scale, size,
                                        interpolation == Interpolation::kBicubic);
    for (int64_t line = 0; line < outer; ++line) {
      const uint16_t* const first = from.samples.data() + (line * size + taps.first) * inner;
      for (int64_t item = 0; item < inner; ++item) {
        int64_t sum = 1 << (kFractionBits - 1);
        for (int64_t tap = 0; tap < std::ssize(taps.weights); ++tap)
          sum += first[tap * inner + item] * taps.weights[tap];
        to.samples[(line * wanted + at) * inner + item] =
            std::clamp<int64_t>(sum >> kFractionBits, 0, from.white);
      }
    }
  }
}

}  // namespace

Image resized(Image image, int64_t height, int64_t width, Interpolation interpolation) {
  require_few_pixels(height, width);
  if (width != image.width) {
    Image across(image.height, width, image.channels, image.white);
    resize_middle(image, across, image.height, image.width, width, interpolation);
    image = std::move(across);
  }
  if (height == image.height) return image;
  Image down(height, width, image.channels, image.white);
  resize_middle(image, down, 1, image.height, height, interpolation);
  return down;
}

}  // namespace taper::cli
