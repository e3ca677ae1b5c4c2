// Runs a TrainJob: the steps, validation, checkpoints and the ways in which a run can end.
#include <utility>

#include "core/fail.h"
#include "core/timing.h"
#include "train/batches_impl.h"
#include "train/job.h"
#include "train/trainer_impl.h"

namespace taper {
namespace {

Model load_model(const TrainJob& job, const std::string& path, const LoadOptions& options) {
  const Model model = Model::load(path, options);
  return job.lora.rank > 0 ? job.add_lora(model, job.lora) : model;
}

class TrainingRun {
 public:
  TrainingRun(const TrainJob& job, TrainingObserver& observer, const Team& team)
      : job_(job),
        observer_(observer),
        team_(team),
        model_(load_model(job, job.model, job.loading)),
        batches_(model_, read_data(job.data, model_, job.folders.get()), job.batches),
        per_epoch_(ceil_div(batches_.per_epoch(), std::min(job.trainer.accumulate, batches_.per_epoch()))),
        trainer_(std::make_unique<Trainer::Impl>(model_, trainer_options(), team.hook())) {
    trainer_.impl().settings += batches_.impl().settings();
    if (job.lora.alpha != 0) append(trainer_.impl().later_settings, "LoRA's alpha {}\n", job.lora.alpha);
    if (const std::vector<Port>& outputs = trainer_.impl().eval_model().outputs();
        job.folders && job.trainer.output < std::ssize(outputs))
      trainer_.impl().labels = job.folders->labels(outputs[job.trainer.output]);
    if (job.resume) trainer_.load_checkpoint(job.checkpoint_path());
    if (job.has_learning_rate) trainer_.set_learning_rate(job.trainer.learning_rate);
    saved_steps_ = trainer_.steps();
    team.join(trainer_.impl());
    if (!team.leads()) return;
    if (!job.validation.empty()) prepare_validation();
    for (const std::string& warning : trainer_.warnings()) observer.warn(warning);
  }

  void run() {
    try {
      take_steps();
    } catch (const NotFinite& error) {
      save_everything();
      fail("{}\n  {} has the weights from before that step. Check the data, or try a lower --lr or --clip",
           error.what(), job_.output);
    } catch (const Error&) {
      save_checkpoint();
      throw;
    }
    if (team_.any(observer_.asks_to_stop())) {
      if (team_.leads()) trainer_.save_checkpoint(job_.checkpoint_path());
      team_.any(false);
      fail("stopped after step {}, with a checkpoint in {}\n  add --resume to continue", trainer_.steps(),
           job_.checkpoint_path());
    }
    save_everything();
  }

 private:
  TrainerOptions trainer_options() const {
    TrainerOptions options = job_.trainer;
    if (options.total_steps == 0) options.total_steps = last_step();
    const LoadOptions& loading = job_.loading;
    if (!job_.eval_model.empty())
      options.eval_model = load_model(job_, job_.eval_model,
                                      {{}, loading.operators, false, loading.max_memory, loading.exact});
    return options;
  }

  // One batch is tried at once, so that a fault in this data does not wait for the end of an epoch.
  void prepare_validation() {
    try {
      const int64_t size = job_.eval_model.empty() ? job_.batches.size : 0;
      validation_.emplace(trainer_.impl().eval_model(),
                          read_data(job_.validation, trainer_.impl().eval_model(), job_.folders.get()),
                          BatchOptions{size, false, 0, job_.batches.padding});
      trainer_.evaluate(validation_->at(0));
    } catch (const Error& error) {
      fail("cannot validate: {}", error.what());
    }
  }

  int64_t last_step() const {
    if (job_.epochs == 0) return job_.steps > 0 ? job_.steps : per_epoch_;
    return std::min(checked_mul(job_.epochs, per_epoch_), job_.steps > 0 ? job_.steps : INT64_MAX);
  }

  // An epoch's last step may have fewer batches. Returns the loss.
  double take_step() {
    Batches::Impl& data = batches_.impl();
    const auto batch_at = [&](int64_t at) { return data.gather(team_.own_rows(data.rows_at(at))); };
    const int64_t step = trainer_.steps();
    const int64_t size = job_.trainer.accumulate;
    if (size == 1) return trainer_.step(batch_at(step));
    const int64_t first = step % per_epoch_ * size;
    const TrainingProgress& progress = trainer_.impl().progress;
    for (auto at = static_cast<int64_t>(progress.batches); at < std::min(size, data.per_epoch - first); ++at)
      trainer_.backward(batch_at(step / per_epoch_ * data.per_epoch + first + at));
    const double loss = progress.loss;
    trainer_.update();
    return loss;
  }

  void validate() {
    const std::optional<Evaluation> result =
        validation_ ? std::optional(trainer_.evaluate(*validation_)) : std::nullopt;
    if (result) trainer_.record(result->loss);
    observer_.epoch_done(trainer_.steps(), result);
  }

  void take_steps() {
    constexpr double kSecondsBetweenCheckpoints = 60;
    const int64_t last = last_step();
    observer_.begin(trainer_.steps(), last, per_epoch_);
    while (trainer_.steps() < last &&
           !team_.any(observer_.asks_to_stop() || trainer_.impl().is_out_of_patience())) {
      const double rate = trainer_.scheduled_learning_rate();
      const double loss = take_step();
      const int64_t step = trainer_.steps();
      observer_.step_done(step, loss, rate);
      const bool ends_epoch = step % per_epoch_ == 0;
      if (ends_epoch) validate();
      const bool is_due = job_.checkpoint_every > 0 ? step % job_.checkpoint_every == 0
                                                    : seconds_now() - saved_at_ > kSecondsBetweenCheckpoints;
      if (is_due || step == last) save_checkpoint();
      // A longer run would not validate here, so the checkpoint must not know of it.
      if (step == last && !ends_epoch) validate();
    }
  }

  // A run that has taken no step leaves the last run's checkpoint alone.
  void save_checkpoint() {
    if (std::exchange(saved_steps_, trainer_.steps()) != trainer_.steps() && team_.leads())
      trainer_.save_checkpoint(job_.checkpoint_path());
    saved_at_ = seconds_now();
  }

  // No process ends, which would end the others, until the files are written.
  void save_everything() {
    save_checkpoint();
    if (team_.leads()) trainer_.save_model(job_.output);
    if (team_.leads() && (job_.lora.rank > 0 || !job_.adapter.empty()))
      (trainer_.*job_.save_adapter)(job_.adapter_path());
    team_.any(false);
  }

  const TrainJob& job_;
  TrainingObserver& observer_;
  const Team& team_;
  Model model_;
  Batches batches_;
  int64_t per_epoch_;  // steps
  Trainer trainer_;
  std::optional<Batches> validation_;
  int64_t saved_steps_ = 0;
  double saved_at_ = seconds_now();
};

}  // namespace

void run_job(const TrainJob& job, TrainingObserver& observer, const Team& team) {
  TrainingRun(job, observer, team).run();
}

}  // namespace taper
