// What calibration learns about the activations that meet a weight.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "quantize/layers.h"

namespace taper::quant {

// The values scale * (code - zero), for codes from 0 to 255.
struct Grid {
  float scale = 1;
  int zero = 0;
};

// Its bins are floats' leading bits, so it needs no range beforehand.
class Histogram {
 public:
  void add(std::span<const float> values);
  void add(const Histogram& other);

  // The one with the least squared error.
  Grid best_grid() const;

  double mean_squared_error(Grid grid) const;

 private:
  struct Bin {
    double middle;
    double count;
  };

  std::vector<Bin> filled_bins() const;
  static double squared_error(std::span<const Bin> bins, Grid grid);

  std::vector<uint64_t> counts_;
  float lowest_ = 0;
  float highest_ = 0;
};

// Channels are compared only within blocks of so many, to keep the work in proportion to the layer.
inline constexpr int64_t kBlock = 128;

// Sums for each input channel.
struct ChannelSums {
  // Returns whether all were finite. A row that is not is left out.
  bool add(const Tensor& floats, int64_t channel_dim, const Layer& layer);

  bool fits(int64_t channels) const { return count > 0 && std::ssize(squares) == channels; }

  // The correlation between an image's neighbours.
  double likeness() const;

  double count = 0;
  std::vector<double> values;
  std::vector<double> squares;
  std::vector<double> row_noise;    // the squared error at 8 bits with a scale for each row
  std::vector<double> group_noise;  // and for each group
  double neighbours = 0;            // of each value times the next

  double crossed_rows = 0;     // only some are taken
  std::vector<float> crossed;  // [channels, kBlock]: of a channel times those up to it in its block

 private:
  void add_row(std::span<const float> row, double gain);
  void cross(const float* first, size_t stride, double gain, int64_t per_group);
};

}  // namespace taper::quant
