#include "train/state.h"

#include <zlib.h>

#include <utility>

#include "core/element.h"
#include "core/fail.h"
#include "core/platform.h"
#include "core/view.h"
#include "formats/stored_tensor.h"
#include "formats/strings.h"
#include "train/derived_model.h"

namespace taper {
namespace {

[[noreturn]] void fail_unmatched(const Program& program, const std::string& pattern) {
  constexpr int kMostListed = 12;
  std::string names;
  int count = 0;
  for (const ExportedInput& input : program.inputs) {
    if (input.role != ExportedInput::Role::kParameter || ++count > kMostListed) continue;
    append(names, count == 1 ? "{}" : ", {}", input.name);
  }
  fail("the pattern '{}' matches no parameter; the model has: {}{}", pattern,
       count == 0 ? "none" : names.c_str(), count > kMostListed ? ", ..." : "");
}

// For each first of ties, 1 if a pattern matches one of its names.
std::vector<int64_t> matched_inputs(const Program& program, std::span<const int64_t> firsts,
                                    std::span<const std::string> patterns) {
  std::vector<int64_t> matched(firsts.size());
  for (const std::string& pattern : patterns) {
    bool matches_any = false;
    for (size_t input = 0; input < firsts.size(); ++input) {
      const ExportedInput& weight = program.inputs[input];
      if (weight.role != ExportedInput::Role::kParameter || !names_match(pattern, weight.name)) continue;
      matched[firsts[input]] = 1;
      matches_any = true;
    }
    if (!matches_any) fail_unmatched(program, pattern);
  }
  return matched;
}

// Likewise if it is trained.
std::vector<int64_t> trained_inputs(const Program& program, std::span<const int64_t> firsts,
                                    const TrainerOptions& options) {
  const std::vector<int64_t> frozen = matched_inputs(program, firsts, options.freeze);
  const std::vector<int64_t> chosen = matched_inputs(program, firsts, options.train_only);
  std::vector<int64_t> trained(firsts.size());
  for (int64_t input = 0; input < std::ssize(firsts); ++input) {
    const int64_t first = firsts[input];
    if (is_float_parameter(program, input) && frozen[first] == 0 &&
        (options.train_only.empty() ? recorded_input(program, input)->requires_grad : chosen[first] != 0))
      trained[first] = 1;
  }
  if (std::ranges::find(trained, 1) == trained.end())
    fail("there is nothing to train: the model has no parameter that requires a gradient and is not frozen");
  return trained;
}

// Whether a buffer is one of batch norm's, in a module whose parameters are all frozen. A module without any
// counts as the nearest one around it that has some.
bool is_frozen_statistic(const Program& program, std::span<const int64_t> firsts,
                         std::span<const int64_t> trained, std::string_view name) {
  const std::string_view own = name.substr(name.rfind('.') + 1);
  if (find_word("running_mean running_var num_batches_tracked ", own) < 0) return false;
  for (std::string_view module = name.substr(0, name.size() - own.size()); !module.empty();) {
    bool has_any = false;
    for (size_t input = 0; input < firsts.size(); ++input) {
      const ExportedInput& weight = program.inputs[input];
      if (weight.role != ExportedInput::Role::kParameter || !weight.name.starts_with(module)) continue;
      if (trained[firsts[input]] != 0) return false;
      has_any = true;
    }
    if (has_any) return true;
    module = module.substr(0, module.substr(0, module.size() - 1).rfind('.') + 1);
  }
  return false;
}

// The bytes of its storage from a weight's first element to past its last.
std::pair<int64_t, int64_t> storage_extent(const StoredTensor& stored) {
  const auto element = static_cast<int64_t>(element_size(stored.dtype));
  int64_t end = checked_add(stored.offset, 1);
  for (int64_t dim = 0; dim < stored.sizes.size(); ++dim) {
    if (stored.sizes[dim] == 0) return {0, 0};
    end = checked_add(end, checked_mul(stored.sizes[dim] - 1, stored.strides[dim]));
  }
  return {checked_mul(stored.offset, element), checked_mul(end, element)};
}

// A trained weight is a copy, so its changes would not reach the elements that it shares.
void require_own_elements(const Model::Impl& model, std::span<const int64_t> firsts, int64_t input,
                          std::span<const int64_t> sharers) {
  const std::span<const ExportedInput> inputs = model.archive.program().inputs;
  const StoredTensor& stored = model.archive.placement(input);
  const auto [low, high] = storage_extent(stored);
  int64_t bytes = static_cast<int64_t>(element_size(stored.dtype));
  for (const int64_t size : stored.sizes) bytes = checked_mul(bytes, size);
  if (bytes > high - low)
    fail("cannot train '{}', whose elements share memory: freeze it", inputs[input].name);
  for (int64_t other = model.archive.storage_id(input); other >= 0; other = sharers[other]) {
    const auto [other_low, other_high] = storage_extent(model.archive.placement(other));
    if (firsts[other] != input && std::max(low, other_low) < std::min(high, other_high))
      fail("cannot train '{}', which overlaps '{}' in memory: freeze it", inputs[input].name,
           inputs[other].name);
  }
}

// Chains the weights of each storage, from the one that storage_id() gives on. -1 ends a chain.
std::vector<int64_t> chain_sharers(const Model::Impl& model) {
  std::vector<int64_t> next(model.archive.program().inputs.size(), -1);
  for (int64_t input = 0; input < std::ssize(next); ++input) {
    if (!model.is_weight(input) || model.archive.storage_id(input) == input) continue;
    next[input] = std::exchange(next[model.archive.storage_id(input)], input);
  }
  return next;
}

}  // namespace

TrainingState::TrainingState(const Model& model, const TrainerOptions& options) {
  const Model::Impl& source = *model.impl();
  const Program& program = source.archive.program();
  const std::vector<int64_t> firsts = first_of_ties(source.archive);
  const std::vector<int64_t> trained = trained_inputs(program, firsts, options);
  const std::vector<int64_t> sharers = chain_sharers(source);
  for (int64_t input = 0; input < std::ssize(firsts); ++input) {
    const std::string_view name = program.inputs[input].name;
    const bool written = std::ranges::find(source.written, input) != source.written.end();
    if (!source.is_weight(input) || (trained[firsts[input]] == 0 && !written)) continue;
    if (firsts[input] != input) {
      places_.insert(name, places_.find(program.inputs[firsts[input]].name));
    } else if (places_.insert(name, std::ssize(weights)) == std::ssize(weights)) {
      // The graph itself passes a write to a buffer on to the weights that share its elements.
      if (trained[input] != 0) require_own_elements(source, firsts, input, sharers);
      add_weight(name, source.archive.weight(input), trained[input] != 0, options);
      weights.back().is_frozen_statistic = is_frozen_statistic(program, firsts, trained, name);
    }
  }
}

int64_t TrainingState::add_zeros(std::string name, DType dtype, Extents shape) {
  tensors.push_back({std::move(name), zeros_of(dtype, shape)});
  return std::ssize(tensors) - 1;
}

void TrainingState::add_weight(std::string_view name, const Tensor& given, bool trained,
                               const TrainerOptions& options) {
  const Tensor stored = view_as_parts(given);
  LiveWeight weight{.value = add_zeros(std::string(name), stored.dtype(), stored.shape()),
                    .trained = trained,
                    .complex = is_complex(given.dtype())};
  copy_elements(view_of(stored), view_of(tensors.back().tensor));
  const DType wide = compute_type(stored.dtype());
  const auto kept = [&](const char* kind, bool needed) {
    return trained && needed ? add_zeros(text("{}/{}", kind, name), wide, stored.shape()) : -1;
  };
  weight.master = kept("master", wide != stored.dtype());
  weight.momentum = kept("momentum", options.momentum != 0);
  weight.second_moment = kept("second_moment", options.optimizer == Optimizer::kAdamW);
  weights.push_back(weight);
}

Tensor TrainingState::in_model_form(const LiveWeight& weight, const Tensor& kept) {
  if (!weight.complex) return kept;
  return Tensor::wrap(kept.data(), complex_type(kept.dtype()),
                      Extents(kept.shape().data(), kept.shape().size() - 1), {},
                      std::make_shared<Tensor>(kept));
}

std::vector<int64_t> TrainingState::places_in(const Model::Impl& model) const {
  const std::span<const ExportedInput> inputs = model.archive.program().inputs;
  std::vector<int64_t> places(inputs.size(), -1);
  for (int64_t input = 0; input < std::ssize(inputs); ++input) {
    if (model.is_weight(input)) places[input] = places_.find(inputs[input].name);
    if (places[input] < 0) continue;
    const Tensor own = value_of(weights[places[input]]);
    const StoredTensor& stored = model.archive.placement(input);
    if (stored.dtype != own.dtype() || !std::ranges::equal(stored.sizes, own.shape())) {
      fail("the two models differ: '{}' is {}{} in one and {}{} in the other", inputs[input].name,
           own.dtype(), own.shape(), stored.dtype, stored.sizes.slice(0));
    }
  }
  return places;
}

uint32_t TrainingState::frozen_checksum(const Model::Impl& model, const Model::Impl* only_in) const {
  // Constants have generated names, which two exports need not share.
  const auto is_named = [](const ExportedInput& input) {
    return input.role == ExportedInput::Role::kParameter || input.role == ExportedInput::Role::kBuffer;
  };
  Index shared;
  for (const ExportedInput& input : (only_in != nullptr ? *only_in : model).archive.program().inputs) {
    if (is_named(input)) shared.insert(input.name, 0);
  }
  const std::span<const ExportedInput> inputs = model.archive.program().inputs;
  uint32_t checksum = 0;
  for (int64_t input = 0; input < std::ssize(inputs); ++input) {
    const std::string_view name = inputs[input].name;
    if (is_named(inputs[input]) && places_.find(name) < 0 && shared.find(name) == 0)
      checksum += add_to_checksum(0, model.archive.weight(input));
  }
  return checksum;
}

bool names_match(const std::string& pattern, std::string_view name) {
  const std::string whole(name);
  return matches_pattern(pattern, whole) || matches_pattern(pattern + ".*", whole);
}

Tensor zeros_of(DType dtype, Extents shape) {
  Tensor tensor = Tensor::empty(dtype, shape);
  std::fill_n(static_cast<char*>(tensor.data()), tensor.numel() * element_size(dtype), 0);
  return tensor;
}

uint32_t add_to_checksum(uint32_t checksum, const Tensor& tensor) {
  if (tensor.numel() == 0) return checksum;
  const Tensor dense = tensor.contiguous();
  return static_cast<uint32_t>(crc32_z(checksum, static_cast<const Bytef*>(dense.data()),
                                       dense.numel() * element_size(dense.dtype())));
}

}  // namespace taper
