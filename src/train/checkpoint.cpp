// A checkpoint is a safetensors file: TrainingState::tensors by their names, and the fields below.
#include <bit>

#include "core/element.h"
#include "core/fail.h"
#include "core/view.h"
#include "formats/safetensors.h"
#include "formats/strings.h"
#include "train/trainer_impl.h"

namespace taper {
namespace {

constexpr int64_t kCheckpointVersion = 2;

constexpr const char* kVersionField = "taper/checkpoint_version";
constexpr const char* kStepsField = "taper/steps";
constexpr const char* kRateField = "taper/learning_rate";
constexpr const char* kSettingsField = "taper/settings";
constexpr const char* kFrozenField = "taper/frozen_checksum";
constexpr const char* kChecksumField = "taper/checksum";
constexpr size_t kFirstFieldCount = 6;

// Version 2 added these, the gradients of a step that is under way, and the best weights.
constexpr const char* kLaterSettingsField = "taper/later_settings";
constexpr const char* kProgressField = "taper/progress";
constexpr size_t kFieldCount = 8;

using ProgressNumbers = std::array<double, sizeof(TrainingProgress) / sizeof(double)>;

// `tensors` has one for each weight, which may be undefined, or is empty.
void add_optional(std::vector<NamedTensor>& all, const char* kind, const TrainingState& state,
                  std::span<const Tensor> tensors) {
  for (size_t at = 0; at < tensors.size(); ++at) {
    if (tensors[at].defined())
      all.push_back({text("{}/{}", kind, state.name_of(state.weights[at])), tensors[at]});
  }
}

// It does not depend on the tensors' order, which the format does not keep.
int64_t checksum_of(std::span<const NamedTensor> tensors) {
  uint32_t checksum = 0;
  for (const NamedTensor& named : tensors) {
    if (named.name != kChecksumField) checksum += add_to_checksum(0, named.tensor);
  }
  return checksum;
}

class SavedTensors {
 public:
  explicit SavedTensors(std::vector<NamedTensor> tensors)
      : all(std::move(tensors)), in_file_(std::ssize(all)) {
    for (const NamedTensor& named : all) places_.insert(named.name, places_.size());
  }

  bool was_in_file(std::string_view name) const {
    return find(name) != nullptr && places_.find(name) < in_file_;
  }

  void add(NamedTensor named) {
    places_.insert(named.name, std::ssize(all));
    all.push_back(std::move(named));
  }

  const Tensor* find(std::string_view name) const {
    const int64_t place = places_.find(name);
    return place == Index::kAbsent ? nullptr : &all[place].tensor;
  }

  template <class T>
  std::span<const T> field(const char* name) const {
    const Tensor* const tensor = find(name);
    if (tensor == nullptr || tensor->dtype() != dtype_of<T>() || tensor->numel() == 0)
      fail("it is not a checkpoint of taper's: it lacks {}", name);
    return tensor->values<T>();
  }

  std::vector<NamedTensor> all;

 private:
  int64_t in_file_;
  Index places_;
};

// Either side may have more lines, as when the library resumes what the command wrote.
void require_same_settings(std::string_view saved, std::string_view own) {
  while (!saved.empty() && !own.empty()) {
    const std::string_view before = take_until(saved, "\n");
    const std::string_view now = take_until(own, "\n");
    if (before != now) fail("it was made with {}, but this run has {}", before, now);
  }
}

// Either side has only the lines that are not the defaults.
void require_same_later_settings(std::string_view saved, std::string_view own) {
  for (const bool is_saved : {true, false}) {
    for (std::string_view rest = is_saved ? saved : own; !rest.empty();) {
      const std::string line = text("\n{}\n", take_until(rest, "\n"));
      if (text("\n{}", is_saved ? own : saved).find(line) != std::string::npos) continue;
      fail(is_saved ? "it was made with {}, but this run is not" : "it was not made with {}, but this run is",
           line.substr(1, line.size() - 2));
    }
  }
}

void require_same_tensors(const SavedTensors& saved, std::span<const NamedTensor> own, size_t fields) {
  for (const NamedTensor& named : own) {
    const Tensor* const tensor = saved.find(named.name);
    if (tensor == nullptr || tensor->dtype() != named.tensor.dtype() ||
        !std::ranges::equal(tensor->shape(), named.tensor.shape())) {
      fail("it was made for another model or with other parameters frozen: it has no {}{} named '{}'",
           named.tensor.dtype(), named.tensor.shape(), named.name);
    }
  }
  if (saved.all.size() != own.size() + fields)
    fail("it was made with fewer parameters frozen, or for another model");
}

// The first release counted complex parameters among the frozen ones. They resume from the model's values,
// with nothing in the optimiser. Returns their share of that release's checksum of frozen weights.
uint32_t add_untrained_complex(SavedTensors& saved, const TrainingState& state, const Model::Impl& model) {
  const std::vector<int64_t> places = state.places_in(model);
  uint32_t checksum = 0;
  for (int64_t input = 0; input < std::ssize(places); ++input) {
    const LiveWeight* const weight = places[input] >= 0 ? &state.weights[places[input]] : nullptr;
    if (weight == nullptr || !weight->complex || !weight->trained) continue;
    const std::string& name = state.tensors[weight->value].name;
    if (saved.was_in_file(name)) continue;
    const Tensor initial = view_as_parts(model.archive.weight(input));
    checksum += add_to_checksum(0, initial);
    if (saved.find(name) != nullptr) continue;  // it is tied
    saved.add({name, initial});
    const Tensor zeros = Tensor::empty(initial.dtype(), initial.shape());
    std::fill_n(static_cast<char*>(zeros.data()), zeros.numel() * element_size(zeros.dtype()), 0);
    for (const int64_t kept : {weight->momentum, weight->second_moment}) {
      if (kept >= 0) saved.add({state.tensors[kept].name, zeros});
    }
  }
  return checksum;
}

}  // namespace

void Trainer::save_checkpoint(const std::string& path) const {
  const TrainingSetup& setup = impl_->setup;
  std::string settings = impl_->settings;
  std::vector<NamedTensor> tensors = setup.state.tensors;
  const auto add_integer = [&](const char* name, int64_t number) {
    tensors.push_back({name, Tensor::scalar(number)});
  };
  add_integer(kVersionField, kCheckpointVersion);
  add_integer(kStepsField, impl_->steps);
  add_integer(kFrozenField, setup.state.frozen_checksum(*impl_->model.impl()));
  tensors.push_back({kRateField, Tensor::scalar(setup.options.learning_rate)});
  tensors.push_back({kSettingsField, Tensor::wrap(settings.data(), DType::kUInt8, {std::ssize(settings)})});
  std::string later = impl_->later_settings + '\n';
  tensors.push_back({kLaterSettingsField, Tensor::wrap(later.data(), DType::kUInt8, {std::ssize(later)})});
  auto progress = std::bit_cast<ProgressNumbers>(impl_->progress);
  tensors.push_back({kProgressField, Tensor::wrap(progress.data(), DType::kFloat64, {std::ssize(progress)})});
  if (impl_->progress.batches > 0) add_optional(tensors, "gradient", setup.state, impl_->gradients());
  add_optional(tensors, "best", setup.state, impl_->best);
  add_integer(kChecksumField, checksum_of(tensors));
  write_safetensors(path, tensors);
}

void Trainer::load_checkpoint(const std::string& path) {
  SavedTensors saved(read_safetensors(MappedFile(path).bytes(), path));
  const TrainingState& state = impl_->setup.state;
  int64_t steps = 0;
  TrainingProgress progress;
  std::vector<NamedTensor> tensors = state.tensors;
  std::vector<Tensor> best;
  try {
    const int64_t version = saved.field<int64_t>(kVersionField)[0];
    if (version < 1 || version > kCheckpointVersion)
      fail("its format has version {}, and this taper reads up to version {}", version, kCheckpointVersion);
    steps = saved.field<int64_t>(kStepsField)[0];
    if (saved.field<int64_t>(kChecksumField)[0] != checksum_of(saved.all) || steps < 0 || steps == INT64_MAX)
      fail("it is damaged");
    require_same_settings(chars_of(std::as_bytes(saved.field<uint8_t>(kSettingsField))), impl_->settings);
    std::string_view later;
    if (version > 1) {
      later = chars_of(std::as_bytes(saved.field<uint8_t>(kLaterSettingsField)));
      later.remove_suffix(1);
      ProgressNumbers numbers{};
      const std::span<const double> given = saved.field<double>(kProgressField);
      if (given.size() != numbers.size() || !(given[0] >= 0 && given[0] < 0x1p53)) fail("it is damaged");
      std::ranges::copy(given, numbers.begin());
      progress = std::bit_cast<TrainingProgress>(numbers);
    }
    require_same_later_settings(later, impl_->later_settings);
    if (progress.batches > 0) add_optional(tensors, "gradient", state, impl_->gradients());
    for (size_t at = 0;
         impl_->setup.options.keep_best && progress.lowest_loss < INFINITY && at < state.weights.size();
         ++at) {
      const Tensor& value = state.tensors[state.weights[at].value].tensor;
      best.push_back(Tensor::empty(value.dtype(), value.shape()));
    }
    add_optional(tensors, "best", state, best);
    const Model::Impl& model = *impl_->model.impl();
    const uint32_t frozen = state.frozen_checksum(model) + add_untrained_complex(saved, state, model);
    require_same_tensors(saved, tensors, version > 1 ? kFieldCount : kFirstFieldCount);
    if (saved.field<int64_t>(kFrozenField)[0] != frozen)
      fail("it was made for a model with other frozen weights");
    set_learning_rate(saved.field<double>(kRateField)[0]);
  } catch (const Error& error) {
    fail("cannot resume from {}: {}", path, error.what());
  }
  if (impl_->progress.batches > 0) impl_->clear_gradients();
  impl_->steps = steps;
  impl_->progress = progress;
  impl_->best = std::move(best);
  for (const NamedTensor& own : tensors) copy_elements(view_of(*saved.find(own.name)), view_of(own.tensor));
}

}  // namespace taper
