#include "quantize/statistics.h"

#include <bit>
#include <cmath>

#include "quantize/rounding.h"

namespace taper::quant {
namespace {

// The sign, the exponent and 6 more bits.
constexpr int kDroppedBits = 17;
constexpr size_t kBins = size_t{1} << (32 - kDroppedBits);

Grid grid_between(double low, double high) {
  constexpr double kLeastScale = 1e-30;
  if (high == low) return {};
  const double scale = std::max((high - low) / 255, kLeastScale);
  return {static_cast<float>(scale), static_cast<int>(std::lround(-low / scale))};
}

// Rounding errs evenly within a step, and never by more than the value itself.
double rounding_noise(double square, double step) { return std::min(square, step * step / 12); }

double largest_of(std::span<const float> values) {
  float largest = 0;
  for (const float value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

}  // namespace

void Histogram::add(std::span<const float> values) {
  counts_.resize(kBins);
  for (const float value : values) {
    if (!std::isfinite(value)) continue;
    ++counts_[std::bit_cast<uint32_t>(value) >> kDroppedBits];
    lowest_ = std::min(lowest_, value);
    highest_ = std::max(highest_, value);
  }
}

void Histogram::add(const Histogram& other) {
  counts_.resize(kBins);
  for (size_t bin = 0; bin < other.counts_.size(); ++bin) counts_[bin] += other.counts_[bin];
  lowest_ = std::min(lowest_, other.lowest_);
  highest_ = std::max(highest_, other.highest_);
}

std::vector<Histogram::Bin> Histogram::filled_bins() const {
  std::vector<Bin> bins;
  for (uint32_t bin = 0; bin < counts_.size(); ++bin) {
    if (counts_[bin] == 0) continue;
    const auto middle = std::bit_cast<float>(bin << kDroppedBits | 1U << (kDroppedBits - 1));
    bins.push_back({std::clamp(middle, lowest_, highest_), static_cast<double>(counts_[bin])});
  }
  return bins;
}

double Histogram::squared_error(std::span<const Bin> bins, Grid grid) {
  const double scale = grid.scale;
  double sum = 0;
  for (const auto [middle, count] : bins) {
    const double clipped = middle - std::clamp(middle, -grid.zero * scale, (255 - grid.zero) * scale);
    sum += count * std::max(clipped * clipped, rounding_noise(middle * middle, scale));
  }
  return sum;
}

Grid Histogram::best_grid() const {
  constexpr int kCandidates = 96;
  constexpr double kShrink = 0.975;
  const std::vector<Bin> bins = filled_bins();
  double low = lowest_;
  double high = highest_;
  double least = squared_error(bins, grid_between(low, high));
  for (const bool moves_high : {true, false, true}) {
    double end = moves_high ? highest_ : lowest_;
    for (int candidate = 0; candidate < kCandidates; ++candidate, end *= kShrink) {
      const double error = squared_error(bins, moves_high ? grid_between(low, end) : grid_between(end, high));
      if (error >= least) continue;
      least = error;
      (moves_high ? high : low) = end;
    }
  }
  return grid_between(low, high);
}

double Histogram::mean_squared_error(Grid grid) const {
  const std::vector<Bin> bins = filled_bins();
  double count = 0;
  for (const Bin& bin : bins) count += bin.count;
  return squared_error(bins, grid) / std::max(count, 1.0);
}

bool ChannelSums::add(const Tensor& floats, int64_t channel_dim, bool evenly) {
  const Extents shape = floats.shape();
  if (std::ssize(shape) < -channel_dim || floats.numel() == 0) return true;
  const size_t channels = shape.end()[channel_dim];
  size_t inner = 1;
  for (const int64_t size : shape.last(-channel_dim - 1)) inner *= size;
  if (!values.empty() && values.size() != channels) return true;
  for (std::vector<double>* sums : {&values, &squares, &row_noise, &group_noise}) sums->resize(channels);

  bool all_finite = true;
  const std::span<const float> all = floats.values<float>();
  for (size_t start = 0; start < all.size(); start += channels * inner) {
    const std::span<const float> row = all.subspan(start, channels * inner);
    double energy = 0;
    for (const double value : row) energy += value * value;
    all_finite = all_finite && std::isfinite(energy);
    if (!std::isfinite(energy) || energy == 0) continue;
    const double gain = evenly ? std::sqrt(static_cast<double>(row.size()) / energy) : 1;
    const double row_step = gain * largest_of(row) / 127;
    double group_step = 0;
    for (size_t channel = 0; channel < channels; ++channel) {
      if (channel % kGroup == 0) {
        const size_t length = std::min<size_t>(kGroup, channels - channel);
        group_step = gain * largest_of(row.subspan(channel * inner, length * inner)) / 127;
      }
      for (const double raw : row.subspan(channel * inner, inner)) {
        const double value = gain * raw;
        values[channel] += value;
        squares[channel] += value * value;
        row_noise[channel] += rounding_noise(value * value, row_step);
        group_noise[channel] += rounding_noise(value * value, group_step);
      }
    }
    count += static_cast<double>(inner);
  }
  return all_finite;
}

}  // namespace taper::quant
