// A layer's error is estimated as if its input channels were independent: each adds its own noise through its
// own weights.
#include "quantize/forms.h"

#include <atomic>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "core/fail.h"
#include "edit/nodes.h"
#include "formats/stored_tensor.h"
#include "quantize/rounding.h"

namespace taper::quant {
namespace {

// Squared errors, over the values' squares: of 16-bit floats, and of 8-bit activations that were not seen.
constexpr double kBFloat16Noise = 2.8e-6;
constexpr double kFloat16Noise = 4.3e-8;
constexpr double kUsualRowNoise = 6e-5;
constexpr double kUsualGroupNoise = 3e-5;

// A channel's mean acts as a bias, and so carries less than its variation does.
constexpr double kWorthOfMean = 0.25;

// What every channel counts for in the search for scales, over the mean, since other inputs may differ.
constexpr double kLeastEmphasis = 0.25;

using PerChannel = std::vector<double>;

double dot(const PerChannel& a, const PerChannel& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// Calls work(first, end) for blocks of rows.
template <class Work>
void for_rows(ThreadPool& pool, int64_t rows, const Work& work) {
  constexpr int64_t kBlock = 32;
  std::atomic<bool> failed = false;
  auto task = [&](int64_t block) noexcept {
    try {
      work(block * kBlock, std::min(rows, (block + 1) * kBlock));
    } catch (const std::bad_alloc&) {
      failed = true;
    }
  };
  pool.run(
      (rows + kBlock - 1) / kBlock,
      [](void* context, int64_t block, int) noexcept { (*static_cast<decltype(task)*>(context))(block); },
      &task);
  if (failed) throw std::bad_alloc();
}

// The square of what a batch norm right after the layer multiplies each of its rows by.
std::vector<double> row_gains(const Model::Impl& model, const Layer& layer) {
  std::vector<double> gains(layer.rows, 1);
  const ExportedGraph& graph = model.archive.program().graph;
  if (!layer.is_convolution() || layer.uses[0].graph != &graph) return gains;
  const ExportedNode* next = layer.uses[0].node + 1;
  if (next == graph.nodes.data() + graph.nodes.size() || !contains(next->target, "batch_norm")) return gains;
  for (const std::string_view name : {"weight", "running_var"}) {
    const ExportedArg* arg = argument(*next, name);
    // The graph's first values are its inputs, and the weights lead those.
    if (!is_value(arg) || !model.is_weight(arg->integer)) continue;
    const Tensor floats = as_floats(model.archive.weight(arg->integer));
    if (floats.numel() != layer.rows) continue;
    for (int64_t row = 0; row < layer.rows; ++row) {
      const double value = floats.values<float>()[row];
      gains[row] *= name == "weight" ? value * value : 1 / (std::abs(value) + 1e-5);
    }
  }
  return gains;
}

class Estimator {
 public:
  Estimator(const Ladder::Setting& setting, const Layer& layer, const Observation& seen, const Tensor& matrix)
      : setting_(setting),
        layer_(layer),
        seen_(seen),
        matrix_(matrix),
        gains_(row_gains(setting.model, layer)),
        squares_(layer.groups * layer.channels, 1),
        reach_(squares_.size()),
        was_seen_(seen.channels.fits(layer.groups * layer.channels)),
        feedback_(layer, seen.channels, setting.is_calibrated) {
    const float* weight = matrix.values<float>().data();
    for (int64_t row = 0; row < layer.rows; ++row) {
      double* reach = &reach_[first_channel(row)];
      for (int64_t tap = 0; tap < layer.depth; tap += layer.channels) {
        for (int64_t at = 0; at < layer.channels; ++at, ++weight)
          reach[at] += gains_[row] * *weight * *weight;
      }
    }
    PerChannel worth = squares_;
    for (size_t at = 0; was_seen_ && at < worth.size(); ++at) {
      const double mean = seen.channels.values[at] / seen.channels.count;
      squares_[at] = seen.channels.squares[at] / seen.channels.count;
      worth[at] = squares_[at] - (1 - kWorthOfMean) * mean * mean;
    }
    signal_ = std::max(dot(worth, reach_), DBL_MIN);
  }

  double activation_noise(Activations activations) const {
    const ChannelSums& sums = seen_.channels;
    switch (activations) {
      case Activations::kFloat: return 0;
      case Activations::kBFloat16: return kBFloat16Noise * dot(squares_, reach_) / signal_;
      case Activations::kRows:
        return was_seen_ ? dot(sums.row_noise, reach_) / sums.count / signal_ : kUsualRowNoise;
      case Activations::kGroups:
        return was_seen_ ? dot(sums.group_noise, reach_) / sums.count / signal_ : kUsualGroupNoise;
      default: break;
    }
    PerChannel noise(squares_.size(), seen_.histogram.mean_squared_error(seen_.histogram.best_grid()));
    for (size_t at = 0; at < noise.size(); ++at) noise[at] = std::min(noise[at], squares_[at]);
    return dot(noise, reach_) / signal_;
  }

  double float_noise(Storage storage) const {
    return (storage == Storage::kFloat16 ? kFloat16Noise : kBFloat16Noise) * dot(squares_, reach_) / signal_;
  }

  // Returns the noise.
  double round(Storage storage, Encoded& encoded) const {
    const int64_t depth = layer_.depth;
    const int64_t groups = depth / kGroup;
    const bool is_int4 = storage == Storage::kInt4;
    const bool by_rows = storage == Storage::kInt8;
    encoded.codes = by_rows   ? Tensor::empty(DType::kInt8, matrix_.shape())
                    : is_int4 ? Tensor::empty(DType::kUInt8, {layer_.rows, groups, kGroup / 2})
                              : Tensor::empty(DType::kInt8, {layer_.rows, groups, kGroup});
    encoded.scales = by_rows ? Tensor::empty(DType::kFloat32, {layer_.rows})
                             : Tensor::empty(DType::kBFloat16, {layer_.rows, groups, 1});
    auto* const group_scales = static_cast<uint16_t*>(encoded.scales.data());
    const std::vector<float> emphasis = emphases();
    std::vector<double> noises(layer_.rows);
    for_rows(setting_.pool, layer_.rows, [&](int64_t first, int64_t end) {
      Rounder rounder(layer_, feedback_);
      for (int64_t at = first; at < end; ++at) {
        const int64_t channel = first_channel(at);
        const Row row{matrix_.values<float>().subspan(at * depth, depth),
                      std::span(emphasis).subspan(channel / layer_.channels * depth, depth)};
        if (is_int4) {
          rounder.to_int4(row, channel, &encoded.codes.values<uint8_t>()[at * depth / 2],
                          group_scales + at * groups);
        } else if (!by_rows) {
          rounder.to_int8_groups(row, channel, &encoded.codes.values<int8_t>()[at * depth],
                                 group_scales + at * groups);
        } else {
          encoded.scales.values<float>()[at] =
              rounder.to_int8(row, channel, &encoded.codes.values<int8_t>()[at * depth]);
        }
        noises[at] = row_noise(rounder.misses(), &squares_[channel]);
      }
    });
    return dot(noises, gains_) / signal_;
  }

 private:
  int64_t first_channel(int64_t row) const { return row / (layer_.rows / layer_.groups) * layer_.channels; }

  double row_noise(std::span<const float> misses, const double* squares) const {
    double noise = 0;
    for (int64_t tap = 0; tap < layer_.depth; tap += layer_.channels) {
      for (int64_t at = 0; at < layer_.channels; ++at) {
        const double error = misses[tap + at];
        noise += squares[at] * error * error;
      }
    }
    return noise;
  }

  // A row of them for each group. Sample inputs are often noise, so only calibration sets them. A weight with
  // several uses, such as a tied table, must serve them all.
  std::vector<float> emphases() const {
    std::vector<float> emphasis(layer_.groups * layer_.depth, 1);
    if (!was_seen_ || !setting_.is_calibrated || layer_.uses.size() > 1) return emphasis;
    const double mean = std::reduce(squares_.begin(), squares_.end()) / static_cast<double>(squares_.size());
    for (int64_t at = 0; at < std::ssize(emphasis); ++at) {
      const double square = squares_[at / layer_.depth * layer_.channels + at % layer_.channels];
      emphasis[at] = static_cast<float>(kLeastEmphasis + square / mean);
    }
    return emphasis;
  }

  const Ladder::Setting& setting_;
  const Layer& layer_;
  const Observation& seen_;
  const Tensor& matrix_;
  std::vector<double> gains_;
  PerChannel squares_;  // the activations' mean square
  PerChannel reach_;    // the sum of the squares of the weights that a channel meets
  bool was_seen_;
  Feedback feedback_;
  double signal_ = 0;
};

std::vector<Form> forms_for(const Ladder::Setting& setting, const Layer& layer, DType dtype, float largest,
                            bool may_be_static) {
  const Width width = setting.width;
  constexpr float kLargestFloat16 = 65504;
  constexpr float kLargestBFloat16 = 0x1.FEp127F;
  std::vector<Form> forms;
  if (!(largest <= (width == Width::kFloat16 ? kLargestFloat16 : kLargestBFloat16))) return forms;
  const bool multiplies = layer.multiplies_matrices() && dtype != DType::kFloat64;
  const bool has_groups = layer.depth % kGroup == 0;
  if (width == Width::kInt4 && has_groups && layer.role != Role::kDepthwise && layer.role != Role::kOther)
    forms.push_back({Storage::kInt4, multiplies ? Activations::kGroups : Activations::kFloat});
  const bool in_integers = width == Width::kInt4 || width == Width::kInt8;
  if (in_integers && setting.keeps_cache && layer.role == Role::kProduct && has_groups) {
    // A token takes as long as its weights' bytes do, so rounding its activations would gain nothing.
    forms.push_back({Storage::kInt8Groups, Activations::kFloat});
  } else if (in_integers) {
    if (may_be_static) forms.push_back({Storage::kInt8, Activations::kCalibrated});
    if (multiplies) forms.push_back({Storage::kInt8, Activations::kRows});
    if (multiplies && has_groups) forms.push_back({Storage::kInt8, Activations::kGroups});
    forms.push_back({Storage::kInt8, Activations::kFloat});
  }
  if (element_size(dtype) == 2) return forms;
  if (width == Width::kBFloat16 && multiplies) forms.push_back({Storage::kBFloat16, Activations::kBFloat16});
  forms.push_back({width == Width::kFloat16 ? Storage::kFloat16 : Storage::kBFloat16, Activations::kFloat});
  return forms;
}

// NaN if there is one.
float largest_magnitude(std::span<const float> values) {
  uint32_t largest = 0;
  for (const float value : values) largest = std::max(largest, std::bit_cast<uint32_t>(std::abs(value)));
  return std::bit_cast<float>(largest);
}

int64_t bytes_in(const Tensor& tensor) {
  return tensor.numel() * static_cast<int64_t>(element_size(tensor.dtype()));
}

}  // namespace

std::string_view name_of(Activations activations) {
  constexpr std::array kNames = {"int8_calibrated", "int8_rows", "int8_groups", "bfloat16", "float"};
  return kNames[static_cast<size_t>(activations)];
}

Ladder::Ladder(const Setting& setting, const Layer& layer, const Observation& seen, bool may_be_static,
               bool is_kept)
    : setting_(&setting), layer_(&layer) {
  const DType dtype = setting.model.archive.placement(layer.inputs[0]).dtype;
  const int64_t elements = layer.elements();
  if (!is_kept) {
    const Tensor matrix = matrix_of(setting.model, layer);
    const Estimator estimator(setting, layer, seen, matrix);
    Rung stored;
    for (const Form form :
         forms_for(setting, layer, dtype, largest_magnitude(matrix.values<float>()), may_be_static)) {
      if (form.storage > Storage::kInt8) {
        stored = {form, 2 * elements, estimator.float_noise(form.storage)};
      } else if (form.storage != stored.form.storage) {
        Encoded& encoded = integers_[form.storage];
        const double noise = estimator.round(form.storage, encoded);
        stored = {form, bytes_in(encoded.codes) + bytes_in(encoded.scales), noise};
      }
      const double noise = stored.noise + estimator.activation_noise(form.activations);
      rungs_.push_back({form, stored.bytes, std::isfinite(noise) ? noise : 0});
    }
  }
  rungs_.push_back({{}, elements * static_cast<int64_t>(element_size(dtype)), 0});
}

Encoded Ladder::encoded(Storage storage) const {
  if (storage <= Storage::kInt8) return integers_.at(storage);
  return {as_halves(matrix_of(setting_->model, *layer_),
                    storage == Storage::kFloat16 ? DType::kFloat16 : DType::kBFloat16),
          {}};
}

}  // namespace taper::quant
