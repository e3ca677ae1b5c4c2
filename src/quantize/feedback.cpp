#include "quantize/feedback.h"

#include <cmath>

namespace taper::quant {
namespace {

constexpr int64_t kMostTaps = 256;

// Between neighbours in photographs and in what layers make of them.
constexpr double kUsualLikeness = 0.8;
constexpr double kMostLikeness = 0.95;

// Factors `moments`, of which it reads the lower triangle, from the last row up.
void factor(std::vector<double> moments, int64_t size, float* rows, int64_t stride) {
  for (int64_t i = size - 1; i > 0; --i) {
    const double* last = &moments[i * size];
    for (int64_t j = 0; j < i; ++j) {
      const double share = last[j] / last[i];
      rows[i * stride + j] = static_cast<float>(share);
      for (int64_t k = 0; k <= j; ++k) moments[j * size + k] -= share * last[k];
    }
  }
}

std::vector<float> tap_feedback(const Layer& layer, double likeness) {
  const int64_t taps = layer.depth / layer.channels;
  const int64_t width = layer.run / layer.channels;
  if (taps > kMostTaps) return {};
  std::vector<double> moments(taps * taps);
  for (int64_t i = 0; i < taps; ++i) {
    for (int64_t j = 0; j <= i; ++j)
      moments[i * taps + j] = std::pow(likeness, i / width - j / width + std::abs(i % width - j % width));
  }
  std::vector<float> rows(taps * taps);
  factor(std::move(moments), taps, rows.data(), taps);
  return rows;
}

std::vector<float> channel_feedback(const Layer& layer, const ChannelSums& seen, bool is_calibrated) {
  // Chance likenesses fade as rows outnumber channels. Damping spares the channels that were quiet.
  const double rows = seen.crossed_rows;
  const double trust = (is_calibrated ? 0.98 : 0.6) * rows / (rows + kBlock / 2.0);
  constexpr double kDamping = 0.01;
  std::vector<float> feedback(seen.crossed.size());
  for (int64_t first = 0, size = 0; first < layer.groups * layer.channels; first += size) {
    size = std::min(kBlock, layer.channels - first % layer.channels);
    const float* crossed = &seen.crossed[first * kBlock];
    double mean = 0;
    for (int64_t i = 0; i < size; ++i) mean += crossed[i * kBlock + i] / static_cast<double>(size);
    if (!std::isnormal(mean)) continue;
    std::vector<double> moments(size * size);
    for (int64_t i = 0; i < size; ++i) {
      for (int64_t j = 0; j < i; ++j) moments[i * size + j] = trust * crossed[i * kBlock + j];
      moments[i * size + i] = crossed[i * kBlock + i] + kDamping * mean;
    }
    factor(std::move(moments), size, &feedback[first * kBlock], kBlock);
  }
  return feedback;
}

}  // namespace

Feedback::Feedback(const Layer& layer, const ChannelSums& seen, bool is_calibrated) {
  // A table that is also looked up needs each of its numbers right.
  if (!layer.multiplies_matrices() || std::ranges::count(layer.uses, nullptr, &Use::activations) > 0) return;
  const bool was_seen = seen.fits(layer.groups * layer.channels);
  if (layer.is_convolution()) {
    const double measured = was_seen ? std::clamp(seen.likeness(), 0.0, 1.0) : kUsualLikeness;
    of_taps =
        tap_feedback(layer, kMostLikeness * (is_calibrated ? measured : (measured + kUsualLikeness) / 2));
  }
  if (was_seen && !seen.crossed.empty()) of_channels = channel_feedback(layer, seen, is_calibrated);
}

}  // namespace taper::quant
