#include "train/settings.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstdlib>

#include "core/fail.h"
#include "core/nearest.h"
#include "core/sizes/dims.h"
#include "formats/strings.h"

namespace taper {
namespace {

using Given = const GivenValue&;

void set_class_weights(TrainerOptions& options, Given given) {
  options.class_weights.clear();
  for (std::string_view rest = given.value; !rest.empty();) {
    const std::string weight(take_until(rest, ","));
    options.class_weights.push_back(GivenValue{given.name, weight}.real());
  }
}

constexpr auto kTrainerSettings = std::to_array<TrainerSetting>({
    {"--loss", "NAME", "cross-entropy (the default), bce, mse, or model for the model's own loss",
     [](TrainerOptions& to, Given given) {
       to.loss = static_cast<Loss>(given.choice("cross-entropy bce mse model "));
     }},
    {"--loss-output", "N", "Which output the loss reads; 0 by default",
     [](TrainerOptions& to, Given given) { to.output = given.integer(0); }},
    {"--class-dim", "N", "The dimension of the classes in that output; the last by default",
     [](TrainerOptions& to, Given given) { to.class_dim = given.integer(-kMaxRank, kMaxRank); }},
    {"--probabilities", nullptr, "That output holds probabilities, not logits",
     [](TrainerOptions& to, Given given) { to.probabilities = given.flag(); }},
    {"--soft-labels", nullptr, "The target holds each class's chance; its shape tells that too",
     [](TrainerOptions& to, Given given) { to.soft_labels = given.flag(); }},
    {"--class-weights", "X,...", "How much each class counts", set_class_weights},
    {"--label-smoothing", "X", "From 0, the default, to 1",
     [](TrainerOptions& to, Given given) { to.label_smoothing = given.real(); }},
    {"--optimizer", "NAME", "adamw (the default) or sgd",
     [](TrainerOptions& to, Given given) {
       to.optimizer = static_cast<Optimizer>(given.choice("adamw sgd "));
     }},
    {"--momentum", "X", "SGD's momentum, or AdamW's first beta; 0.9 by default",
     [](TrainerOptions& to, Given given) { to.momentum = given.real(); }},
    {"--weight-decay", "X", "0 by default",
     [](TrainerOptions& to, Given given) { to.weight_decay = given.real(); }},
    {"--clip", "X", "Scales the gradients down to this norm",
     [](TrainerOptions& to, Given given) { to.max_gradient_norm = given.real(); }},
    {"--freeze", "PATTERN",
     "Leaves these parameters or modules as they are, as 'features.*'. May be repeated",
     [](TrainerOptions& to, Given given) { to.freeze.push_back(given.value); }},
    {"--train-only", "PATTERN", "Freezes all but these parameters or modules. May be repeated",
     [](TrainerOptions& to, Given given) { to.train_only.push_back(given.value); }},
    {"--hold-statistics", nullptr, "Batch norm in a frozen module works as after eval()",
     [](TrainerOptions& to, Given given) { to.hold_statistics = given.flag(); }},
    {"--lr", "X", "The learning rate; 0.001 by default, or the checkpoint's",
     [](TrainerOptions& to, Given given) { to.learning_rate = given.real(); }, false},
    {"--warmup", "N", "Raises the learning rate from 0 over so many steps",
     [](TrainerOptions& to, Given given) { to.warmup_steps = given.integer(0); }, false},
    {"--decay", "NAME", "How it then falls to 0: none (the default), linear or cosine",
     [](TrainerOptions& to, Given given) {
       to.decay = static_cast<Decay>(given.choice("none linear cosine "));
     },
     false},
    {"--total-steps", "N", "Where the decay ends; by default, where the run does",
     [](TrainerOptions& to, Given given) { to.total_steps = given.integer(1); }, false},
    {"--accumulate", "N", "Makes one step of so many batches",
     [](TrainerOptions& to, Given given) { to.accumulate = given.integer(1); }, false},
    {"--patience", "N", "Stops after so many validations without a new lowest loss",
     [](TrainerOptions& to, Given given) { to.patience = given.integer(1); }, false},
    {"--keep-best", nullptr, "Writes the weights of the lowest validation loss",
     [](TrainerOptions& to, Given given) { to.keep_best = given.flag(); }, false},
});

void require_not_negative(const char* name, double value) {
  if (!std::isfinite(value) || value < 0) fail("the {} must be a number from 0 up, not {}", name, value);
}

}  // namespace

double GivenValue::real() const {
  char* end = nullptr;
  const double number = std::strtod(value.c_str(), &end);
  if (value.empty() || *end != '\0') fail("{} needs a number, not '{}'", name, value);
  return number;
}

int64_t GivenValue::integer(int64_t lowest, int64_t highest) const {
  char* end = nullptr;
  errno = 0;
  const int64_t number = std::strtoll(value.c_str(), &end, 10);
  if (value.empty() || *end != '\0' || errno != 0 || number < lowest || number > highest)
    fail("{} needs a whole number from {} to {}, not '{}'", name, lowest, highest, value);
  return number;
}

int GivenValue::choice(const char* choices) const {
  const int found = find_word(choices, value);
  if (found < 0) fail("{} cannot be '{}'; the choices are: {}", name, value, choices);
  return found;
}

std::span<const TrainerSetting> trainer_settings() { return kTrainerSettings; }

void set_trainer_option(TrainerOptions& options, std::string name, const std::string& value) {
  std::ranges::replace(name, '_', '-');
  Nearest nearest(name);
  for (const TrainerSetting& setting : kTrainerSettings) {
    if (name == setting.name + 2) return setting.apply(options, {setting.name + 2, value});
    nearest.offer(setting.name + 2);
  }
  fail("training has no option '{}'{}", name, nearest.suggestion());
}

const TrainerOptions& checked_options(const TrainerOptions& options) {
  require_not_negative("learning rate", options.learning_rate);
  require_not_negative("momentum", options.momentum);
  require_not_negative("weight decay", options.weight_decay);
  require_not_negative("limit on the gradient's norm", options.max_gradient_norm);
  if (options.momentum >= 1) fail("the momentum must be below 1, not {}", options.momentum);
  require_not_negative("label smoothing", options.label_smoothing);
  if (options.label_smoothing > 1)
    fail("the label smoothing must be at most 1, not {}", options.label_smoothing);
  for (const double weight : options.class_weights) require_not_negative("weight of a class", weight);
  if (options.loss != Loss::kCrossEntropy &&
      (options.soft_labels || options.label_smoothing > 0 || !options.class_weights.empty()))
    fail("soft labels, class weights and label smoothing are for cross-entropy only");
  if (options.accumulate < 1 || options.warmup_steps < 0 || options.patience < 0)
    fail("a step takes at least one batch, and the warm-up and the patience cannot be negative");
  if (options.decay != Decay::kNone && options.total_steps <= options.warmup_steps)
    fail("a decay needs its total steps, which must be more than the {} of the warm-up",
         options.warmup_steps);
  return options;
}

std::string settings_of(const TrainerOptions& options) {
  constexpr std::array kLosses = {"cross-entropy", "binary cross-entropy", "mean squared error",
                                  "from the model"};
  return text(
      "loss {}, on output {}{}\nclass dimension {}\noptimiser {}\nmomentum {}\nweight decay {}\nclipping at "
      "{}\nseed {}\n",
      kLosses.at(static_cast<size_t>(options.loss)), options.output,
      options.probabilities ? " as probabilities" : "", options.class_dim,
      options.optimizer == Optimizer::kSgd ? "SGD" : "AdamW", options.momentum, options.weight_decay,
      options.max_gradient_norm, options.session.seed);
}

std::string later_settings_of(const TrainerOptions& options) {
  std::string lines;
  for (const double weight : options.class_weights)
    append(lines, lines.empty() ? "class weights {}" : ",{}", weight);
  if (!lines.empty()) lines += '\n';
  if (options.label_smoothing != 0) append(lines, "label smoothing {}\n", options.label_smoothing);
  if (options.warmup_steps != 0) append(lines, "a warm-up of {} steps\n", options.warmup_steps);
  if (options.decay != Decay::kNone)
    append(lines, "{} decay\n", options.decay == Decay::kLinear ? "linear" : "cosine");
  if (options.accumulate != 1) append(lines, "{} batches to a step\n", options.accumulate);
  if (options.hold_statistics) lines += "statistics held\n";
  if (options.keep_best) lines += "the best weights kept\n";
  return lines;
}

}  // namespace taper
