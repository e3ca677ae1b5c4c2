#include "quantize/quantize.h"

#include <cmath>

#include "core/fail.h"
#include "core/nearest.h"
#include "core/platform.h"
#include "core/threads.h"
#include "edit/archive.h"
#include "formats/stored_tensor.h"
#include "quantize/activations.h"
#include "quantize/dequantizing.h"
#include "quantize/mix.h"

namespace taper::quant {
namespace {

void refuse_quantized(const Model::Impl& model) {
  const Program& program = model.archive.program();
  bool has_codes = std::ranges::any_of(program.graph.nodes, [](const ExportedNode& node) {
    return node.target.starts_with("quantized_decomposed::") || node.target.starts_with("torchao::") ||
           node.target.starts_with("allowance::");
  });
  for (int64_t input = 0; input < std::ssize(program.inputs); ++input) {
    has_codes = has_codes || (model.is_weight(input) && program.inputs[input].name.ends_with("_scales") &&
                              input > 0 && program.inputs[input - 1].name.ends_with("_codes"));
  }
  if (has_codes) fail("{} is quantised already: start from the float model", model.archive.label());
}

// "a.b.weight", "a.b" and "a".
std::vector<std::string> with_modules(std::string_view name) {
  std::vector<std::string> names;
  for (size_t end = name.size(); end != std::string::npos && end > 0; end = name.rfind('.', end - 1))
    names.emplace_back(name.substr(0, end));
  return names;
}

// The places of the weights that the patterns name, or whose modules they do.
std::set<int64_t> kept_inputs(const Model::Impl& model, std::span<const std::string> patterns) {
  const std::span<const ExportedInput> inputs = model.archive.program().inputs;
  std::set<int64_t> kept;
  for (const std::string& pattern : patterns) {
    Nearest nearest(pattern);
    bool matched = false;
    for (int64_t input = 0; input < std::ssize(inputs); ++input) {
      if (!model.is_weight(input)) continue;
      for (const std::string& name : with_modules(inputs[input].name)) {
        nearest.offer(name);
        if (!matches_pattern(pattern, name)) continue;
        kept.insert(input);
        matched = true;
      }
    }
    if (!matched)
      fail("--keep '{}' matches no weight or module; the nearest is '{}'", pattern, nearest.best());
  }
  return kept;
}

class Quantizer {
 public:
  Quantizer(const Model& model, const Request& request)
      : model_(*model.impl()),
        request_(request),
        kept_(kept_inputs(model_, request.keep)),
        pool_(request.threads > 0 ? make_thread_pool(request.threads) : shared_thread_pool()),
        json_(graph_json(model_)),
        layers_(find_layers(model_)),
        trials_(model, layers_, request, {.threads = 0, .pool = pool_, .seed = 0}),
        setting_{model_, request.width, trials_.saw_typical_inputs(), keeps_cache(model_.archive.program()),
                 *pool_} {
    const std::vector<bool> calibratable = calibratable_layers(model_.archive.program(), layers_);
    for (size_t at = 0; at < layers_.size(); ++at) {
      request.progress("rounding weights", at, layers_.size());
      const Observation& seen = trials_.observations()[at];
      const bool may_be_static = request.width == Width::kInt8 && !request.calibration.empty() &&
                                 calibratable[at] && seen.channels.count > 0;
      const bool is_kept =
          std::ranges::any_of(layers_[at].inputs, [&](int64_t input) { return kept_.contains(input); });
      ladders_.emplace_back(setting_, layers_[at], seen, may_be_static, is_kept);
    }
  }

  Report write(const std::string& path) const {
    const Mix mix = choose();
    request_.progress("checking", 0, 1);
    const Blob archive = pack(mix, true);
    const Model written = load(archive);
    Report report{std::ssize(model_.archive_bytes), std::ssize(archive.bytes), {}, describe(mix)};
    if (trials_.can_run()) report.error = trials_.error_of(written);
    write_file(path, {&archive.bytes, 1});
    return report;
  }

 private:
  Mix choose() const {
    if (!request_.max_error) return default_mix(ladders_, request_.width);
    // A run for each layer reads the whole model, so their cost would grow with its square.
    constexpr size_t kMostBytesToWeigh = size_t{1} << 31;
    const auto error_of = [&](const Mix& mix) {
      const Blob archive = pack(mix, false);
      return trials_.error_of(load(archive));
    };
    const bool is_small = layers_.size() * trials_.count() * model_.archive_bytes.size() <= kMostBytesToWeigh;
    return smallest_mix(ladders_, {*request_.max_error, is_small, error_of, request_.progress});
  }

  Blob pack(const Mix& mix, bool for_keeps) const {
    const Program& program = model_.archive.program();
    GraphEditor editor(chars_of(json_.bytes), program);
    NewWeights weights;
    std::vector<CalibratedLayer> calibrated;
    for (size_t at = 0; at < layers_.size(); ++at) {
      const Form form = ladders_[at].rungs()[mix[at]].form;
      if (form.storage == Storage::kOriginal) continue;
      const Layer& layer = layers_[at];
      for (NamedTensor& buffer :
           replace_weight(editor, program, layer, form, ladders_[at].encoded(form.storage)))
        weights.buffers.push_back(std::move(buffer));
      weights.removed.insert(layer.inputs.begin(), layer.inputs.end());
      if (form.activations == Activations::kCalibrated)
        calibrated.push_back({&layer, &trials_.observations()[at].histogram});
    }
    round_activations(editor, model_, calibrated);
    return pack_archive(model_, editor, weights, for_keeps);
  }

  Model load(const Blob& archive) const {
    return Model::load(archive.bytes,
                       {.program = std::string(model_.archive.program_name()), .operators = model_.entries});
  }

  std::vector<LayerReport> describe(const Mix& mix) const {
    constexpr std::array kStorages = {"int4", "int8", "int8", "bfloat16", "float16"};
    std::vector<LayerReport> reports;
    for (size_t at = 0; at < layers_.size(); ++at) {
      const Rung& rung = ladders_[at].rungs()[mix[at]];
      const std::string_view weights = rung.form.storage == Storage::kOriginal
                                           ? dtype_name(model_.archive.placement(layers_[at].inputs[0]).dtype)
                                           : kStorages[static_cast<size_t>(rung.form.storage)];
      reports.push_back(
          {layers_[at].name, weights, name_of(rung.form.activations), std::sqrt(rung.noise), mix[at] > 0});
    }
    std::ranges::stable_sort(reports, std::greater(), &LayerReport::error);
    return reports;
  }

  const Model::Impl& model_;
  const Request& request_;
  std::set<int64_t> kept_;
  std::shared_ptr<ThreadPool> pool_;
  Blob json_;
  std::vector<Layer> layers_;
  Trials trials_;
  Ladder::Setting setting_;
  std::vector<Ladder> ladders_;
};

}  // namespace

Report write_quantized(const Model& model, const Request& request, const std::string& path) {
  require_writable(path);
  refuse_quantized(*model.impl());
  return Quantizer(model, request).write(path);
}

}  // namespace taper::quant
