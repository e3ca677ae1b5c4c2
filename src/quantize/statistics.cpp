#include "quantize/statistics.h"

#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "quantize/scales.h"

namespace taper::quant {
namespace {

// The sign, the exponent and 6 more bits.
constexpr int kDroppedBits = 17;
constexpr size_t kBins = size_t{1} << (32 - kDroppedBits);

size_t bin_of(float value) { return std::bit_cast<uint32_t>(value) >> kDroppedBits; }

Grid grid_between(double low, double high) {
  constexpr double kLeastScale = 1e-30;
  if (high == low) return {};
  const double scale = std::max((high - low) / 255, kLeastScale);
  return {static_cast<float>(scale), static_cast<int>(std::lround(-low / scale))};
}

// Rounding errs evenly within a step, and never by more than the value itself.
double rounding_noise(double square, double step) {
  const double even = step * step / 12;
  return square < even ? square : even;
}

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
    ++counts_[bin_of(value)];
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
  // Other inputs reach further, unless values pile up at the end, as they do behind a clamp.
  constexpr double kHeadroom = 1.3;
  constexpr int kPile = 64;
  const auto is_open = [&](float end) { return counts_.empty() || counts_[bin_of(end)] < kPile; };
  if (is_open(lowest_)) low *= kHeadroom;
  if (is_open(highest_)) high *= kHeadroom;
  return grid_between(low, high);
}

double Histogram::mean_squared_error(Grid grid) const {
  const std::vector<Bin> bins = filled_bins();
  double count = 0;
  for (const Bin& bin : bins) count += bin.count;
  return squared_error(bins, grid) / std::max(count, 1.0);
}

bool ChannelSums::add(const Tensor& floats, int64_t channel_dim, const Layer& layer) {
  constexpr size_t kMostCrossedRows = 2048;  // of one call
  const Extents shape = floats.shape();
  const size_t channels = layer.groups * layer.channels;
  if (std::ssize(shape) < -channel_dim || shape.end()[channel_dim] != layer.groups * layer.channels)
    return true;
  size_t inner = 1;
  for (const int64_t size : shape.last(-channel_dim - 1)) inner *= size;
  for (std::vector<double>* sums : {&values, &squares, &row_noise, &group_noise}) sums->resize(channels);
  // For a few very long rows, these sums would dwarf the weight.
  constexpr size_t kMostChannelsOfFewRows = 1 << 15;
  if (layer.channels > 1 && (layer.rows >= kBlock || channels <= kMostChannelsOfFewRows))
    crossed.resize(channels * kBlock);

  bool all_finite = true;
  const std::span<const float> all = floats.values<float>();
  // Odd, so that it seldom keeps to a few of an image's columns.
  const size_t step = all.size() / channels / kMostCrossedRows | 1;
  for (size_t start = 0; start < all.size(); start += channels * inner) {
    const std::span<const float> row = all.subspan(start, channels * inner);
    double energy = 0;
    for (const double value : row) energy += value * value;
    all_finite = all_finite && std::isfinite(energy);
    if (!std::isfinite(energy) || energy == 0) continue;
    // A product's rows count alike whatever their size, so that a few huge tokens do not hide the rest.
    const double gain = layer.is_convolution() ? 1 : std::sqrt(static_cast<double>(row.size()) / energy);
    add_row(row, gain);
    for (size_t at = (step - start / channels % step) % step; !crossed.empty() && at < inner; at += step)
      cross(&row[at], inner, gain, layer.channels);
  }
  return all_finite;
}

void ChannelSums::add_row(std::span<const float> row, double gain) {
  const size_t channels = values.size();
  const size_t inner = row.size() / channels;
  const double row_step = gain * largest_of(row) / 127;
  double group_step = 0;
  for (size_t channel = 0; channel < channels; ++channel) {
    if (channel % kGroup == 0) {
      const size_t length = std::min<size_t>(kGroup, channels - channel);
      group_step = gain * largest_of(row.subspan(channel * inner, length * inner)) / 127;
    }
    const float* line = &row[channel * inner];
    double sum = 0;
    double square = 0;
    double by_row = 0;
    double by_group = 0;
    double near = 0;
#pragma omp simd reduction(+ : sum, square, by_row, by_group)
    for (size_t at = 0; at < inner; ++at) {
      const double value = gain * line[at];
      sum += value;
      square += value * value;
      by_row += rounding_noise(value * value, row_step);
      by_group += rounding_noise(value * value, group_step);
    }
#pragma omp simd reduction(+ : near)
    for (size_t at = 1; at < inner; ++at) near += double{line[at]} * line[at - 1];
    values[channel] += sum;
    squares[channel] += square;
    row_noise[channel] += by_row;
    group_noise[channel] += by_group;
    neighbours += near;
  }
  count += static_cast<double>(inner);
}

void ChannelSums::cross(const float* first, size_t stride, double gain, int64_t per_group) {
  std::array<float, kBlock> block{};
  for (int64_t channel = 0; channel < std::ssize(values); ++channel) {
    const int64_t place = channel % per_group % kBlock;
    const float value = block[place] = static_cast<float>(gain * first[channel * stride]);
    float* sums = &crossed[channel * kBlock];
    for (int64_t other = 0; value != 0 && other <= place; ++other) sums[other] += value * block[other];
  }
  ++crossed_rows;
}

double ChannelSums::likeness() const { return neighbours / std::reduce(squares.begin(), squares.end()); }

}  // namespace taper::quant
