#include "taper/c_trainer.h"

#include <cmath>

#include "api/c_handles.h"
#include "api/dlpack.h"
#include "core/fail.h"
#include "core/nearest.h"
#include "train/settings.h"
#include "train/trainer_impl.h"

struct TaperTrainer {
  explicit TaperTrainer(taper::Trainer made)
      : trainer(std::move(made)), weights(trainer.weights()), warnings(trainer.warnings()) {}

  taper::Trainer trainer;
  std::vector<taper::NamedTensor> weights;
  std::vector<std::string> warnings;
};

namespace taper {
namespace {

Batch batch_for(const Model& model, const DLTensor* inputs, size_t count, const DLTensor* target) {
  Batch batch;
  for (const DLTensor& input : given_array(inputs, count, model.inputs().size(), "inputs"))
    batch.inputs.push_back(from_dlpack(input));
  if (target != nullptr) batch.target = from_dlpack(*target);
  return batch;
}

TaperStatus learn(double (Trainer::*method)(const Batch&), TaperTrainer* handle, const DLTensor* inputs,
                  size_t count, const DLTensor* target, double* loss) {
  return guarded([&] {
    Trainer& trainer = given(handle, "trainer").trainer;
    const double found = (trainer.*method)(batch_for(trainer.impl().model, inputs, count, target));
    if (loss != nullptr) *loss = found;
  });
}

DLManagedTensor* lend_named(const std::vector<NamedTensor>& tensors, const char* name) {
  const std::string_view wanted = &given(name, "name");
  Nearest nearest(wanted);
  for (const NamedTensor& named : tensors) {
    if (named.name == wanted) return to_dlpack(named.tensor).release();
    nearest.offer(named.name);
  }
  fail("'{}' is not trained{}", wanted, nearest.suggestion());
}

}  // namespace
}  // namespace taper

using taper::batch_for;
using taper::given;
using taper::guarded;
using taper::learn;
using taper::lend_named;
using taper::make_handle;

TaperStatus taper_options_set_training(TaperOptions* options, const char* name, const char* value) {
  return guarded([&] {
    std::vector<std::string>& training = given(options, "options").training;
    taper::TrainerOptions trial;
    set_trainer_option(trial, &given(name, "name"), &given(value, "value"));
    training.insert(training.end(), {std::string(name), std::string(value)});
  });
}

TaperStatus taper_model_add_lora(const TaperModel* model, int64_t rank, double alpha,
                                 const char* const* layers, size_t layer_count, const TaperOptions* options,
                                 TaperModel** adapted) {
  return make_handle(adapted, "adapted", [&] {
    taper::LoraOptions lora = {rank, alpha, {}, taper::or_defaults(options).session.seed};
    for (const char* layer : taper::given_array(layers, layer_count, layer_count, "layers"))
      lora.layers.emplace_back(&given(layer, "layers"));
    return new TaperModel(add_lora(given(model, "model").model, lora));
  });
}

TaperStatus taper_trainer_create(const TaperModel* model, const TaperModel* eval_model,
                                 const TaperOptions* options, TaperTrainer** trainer) {
  return make_handle(trainer, "trainer", [&] {
    const TaperOptions all = taper::or_defaults(options);
    taper::TrainerOptions own;
    for (size_t at = 0; at < all.training.size(); at += 2)
      set_trainer_option(own, all.training[at], all.training[at + 1]);
    if (eval_model != nullptr) own.eval_model = eval_model->model;
    own.session = all.session;
    return new TaperTrainer(taper::Trainer(given(model, "model").model, own));
  });
}

void taper_trainer_free(TaperTrainer* trainer) { delete trainer; }

const char* taper_trainer_warning(const TaperTrainer* trainer, size_t index) {
  return trainer != nullptr && index < trainer->warnings.size() ? trainer->warnings[index].c_str() : nullptr;
}

TaperStatus taper_trainer_step(TaperTrainer* trainer, const DLTensor* inputs, size_t input_count,
                               const DLTensor* target, double* loss) {
  return learn(&taper::Trainer::step, trainer, inputs, input_count, target, loss);
}

TaperStatus taper_trainer_backward(TaperTrainer* trainer, const DLTensor* inputs, size_t input_count,
                                   const DLTensor* target, double* loss) {
  return learn(&taper::Trainer::backward, trainer, inputs, input_count, target, loss);
}

TaperStatus taper_trainer_update(TaperTrainer* trainer) {
  return guarded([&] { given(trainer, "trainer").trainer.update(); });
}

int64_t taper_trainer_steps(const TaperTrainer* trainer) {
  return trainer != nullptr ? trainer->trainer.steps() : 0;
}

TaperStatus taper_trainer_evaluate(TaperTrainer* trainer, const DLTensor* inputs, size_t input_count,
                                   const DLTensor* target, TaperEvaluation* evaluation) {
  return guarded([&] {
    taper::Trainer& own = given(trainer, "trainer").trainer;
    const taper::Evaluation found =
        own.evaluate(batch_for(own.impl().eval_model(), inputs, input_count, target));
    given(evaluation, "evaluation") = {found.loss, found.accuracy.value_or(NAN), found.count};
  });
}

TaperStatus taper_trainer_record(TaperTrainer* trainer, double validation_loss, int* go_on) {
  return guarded([&] {
    int& answer = given(go_on, "go_on");
    answer = given(trainer, "trainer").trainer.record(validation_loss) ? 1 : 0;
  });
}

double taper_trainer_learning_rate(const TaperTrainer* trainer) {
  return trainer != nullptr ? trainer->trainer.learning_rate() : NAN;
}

double taper_trainer_scheduled_learning_rate(const TaperTrainer* trainer) {
  return trainer != nullptr ? trainer->trainer.scheduled_learning_rate() : NAN;
}

TaperStatus taper_trainer_set_learning_rate(TaperTrainer* trainer, double learning_rate) {
  return guarded([&] { given(trainer, "trainer").trainer.set_learning_rate(learning_rate); });
}

const char* taper_trainer_weight_name(const TaperTrainer* trainer, size_t index) {
  return trainer != nullptr && index < trainer->weights.size() ? trainer->weights[index].name.c_str()
                                                               : nullptr;
}

TaperStatus taper_trainer_weight(const TaperTrainer* trainer, const char* name, DLManagedTensor** value) {
  return make_handle(value, "value", [&] { return lend_named(given(trainer, "trainer").weights, name); });
}

TaperStatus taper_trainer_gradient(TaperTrainer* trainer, const char* name, DLManagedTensor** value) {
  return make_handle(value, "value",
                     [&] { return lend_named(given(trainer, "trainer").trainer.gradients(), name); });
}

TaperStatus taper_trainer_session(const TaperTrainer* trainer, const TaperOptions* options,
                                  TaperSession** session) {
  return make_handle(session, "session", [&] {
    return new TaperSession(given(trainer, "trainer").trainer.session(taper::or_defaults(options).session));
  });
}

TaperStatus taper_trainer_save_model(const TaperTrainer* trainer, const char* path) {
  return guarded([&] { given(trainer, "trainer").trainer.save_model(&given(path, "path")); });
}

TaperStatus taper_trainer_save_adapter(const TaperTrainer* trainer, const char* folder) {
  return guarded([&] { given(trainer, "trainer").trainer.save_adapter(&given(folder, "folder")); });
}

TaperStatus taper_trainer_save_checkpoint(const TaperTrainer* trainer, const char* path) {
  return guarded([&] { given(trainer, "trainer").trainer.save_checkpoint(&given(path, "path")); });
}

TaperStatus taper_trainer_load_checkpoint(TaperTrainer* trainer, const char* path) {
  return guarded([&] { given(trainer, "trainer").trainer.load_checkpoint(&given(path, "path")); });
}
