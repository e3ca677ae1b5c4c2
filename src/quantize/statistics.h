// What calibration learns about the activations that meet a weight.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "taper/tensor.h"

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

// Sums for each input channel.
struct ChannelSums {
  // With `evenly`, each row counts alike whatever its size, so that a few huge tokens do not hide the rest.
  // Returns whether all were finite. A row that is not is left out.
  bool add(const Tensor& floats, int64_t channel_dim, bool evenly);

  double count = 0;
  std::vector<double> values;
  std::vector<double> squares;
  std::vector<double> row_noise;    // the squared error at 8 bits with a scale for each row
  std::vector<double> group_noise;  // and for each group
};

}  // namespace taper::quant
