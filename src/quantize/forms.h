// The forms that a layer can take, and what each would cost it in bytes and in error.
#pragma once

#include <map>

#include "quantize/trials.h"

namespace taper::quant {

enum class Storage : uint8_t { kInt4, kInt8Groups, kInt8, kBFloat16, kFloat16, kOriginal };
enum class Activations : uint8_t { kCalibrated, kRows, kGroups, kBFloat16, kFloat };

struct Form {
  Storage storage = Storage::kOriginal;
  Activations activations = Activations::kFloat;
};

std::string_view name_of(Activations activations);

// In the order of the layer's matrix.
struct Encoded {
  Tensor codes;
  Tensor scales;  // none for floats
};

struct Rung {
  Form form;
  int64_t bytes = 0;
  double noise = 0;  // the squared error of the layer's result, over its square
};

// A layer's forms, from the narrowest that was asked for up to the weight as it is.
class Ladder {
 public:
  struct Setting {
    const Model::Impl& model;
    Width width;
    bool is_calibrated;
    bool keeps_cache;
    ThreadPool& pool;
  };

  Ladder(const Setting& setting, const Layer& layer, const Observation& seen, bool may_be_static,
         bool is_kept);

  const std::vector<Rung>& rungs() const { return rungs_; }
  const Layer& layer() const { return *layer_; }
  Encoded encoded(Storage storage) const;

 private:
  const Setting* setting_;
  const Layer* layer_;
  std::vector<Rung> rungs_;
  std::map<Storage, Encoded> integers_;  // floats are quick to make again
};

}  // namespace taper::quant
