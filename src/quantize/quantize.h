// Writes a model again with its weights in fewer bits, as an ordinary .pt2 of ATen operators.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "taper/model.h"

namespace taper::quant {

enum class Width : uint8_t { kInt4, kInt8, kBFloat16, kFloat16 };

// The inputs of one call.
struct Sample {
  std::string label;  // names it in errors
  std::vector<NamedTensor> inputs;
};

using ShowProgress = std::function<void(std::string_view stage, size_t done, size_t total)>;

struct Request {
  Width width = Width::kInt8;
  std::vector<Sample> calibration;
  std::vector<std::string> keep;  // shell patterns
  std::optional<double> max_error;
  int threads = 0;
  ShowProgress progress = [](std::string_view, size_t, size_t) {};
};

struct LayerReport {
  std::string name;
  std::string_view weights;
  std::string_view activations;
  double error = 0;  // of the layer's own result, estimated
  bool widened = false;
};

struct Report {
  int64_t bytes_before = 0;
  int64_t bytes_after = 0;
  std::optional<double> error;      // none without inputs to run
  std::vector<LayerReport> layers;  // the worst first
};

// The file is written whole or not at all, and may be the model's own.
Report write_quantized(const Model& model, const Request& request, const std::string& path);

}  // namespace taper::quant
