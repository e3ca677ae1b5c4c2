// Runs a TrainJob: the steps, validation, checkpoints and the ways in which a run can end.
#include <utility>

#include "core/fail.h"
#include "core/timing.h"
#include "train/batches_impl.h"
#include "train/job.h"
#include "train/trainer_impl.h"

namespace taper {
namespace {

TrainerOptions trainer_options(const TrainJob& job) {
  TrainerOptions options = job.trainer;
  if (!job.eval_model.empty())
    options.eval_model = Model::load(
        job.eval_model, {{}, job.loading.operators, false, job.loading.max_memory, job.loading.exact});
  return options;
}

class TrainingRun {
 public:
  TrainingRun(const TrainJob& job, TrainingObserver& observer, const Team& team)
      : job_(job),
        observer_(observer),
        team_(team),
        model_(Model::load(job.model, job.loading)),
        trainer_(std::make_unique<Trainer::Impl>(model_, trainer_options(job), team.hook())),
        batches_(model_, read_data(job.data), job.batches) {
    trainer_.impl().settings += batches_.impl().settings();
    if (job.resume) trainer_.load_checkpoint(job.checkpoint_path());
    if (job.learning_rate) trainer_.set_learning_rate(*job.learning_rate);
    saved_steps_ = trainer_.steps();
    team.join(trainer_.impl());
    if (!job.validation.empty() && team.leads()) prepare_validation();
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
  // One batch is tried at once, so that a fault in this data does not wait for the end of an epoch.
  void prepare_validation() {
    Trainer::Impl& trainer = trainer_.impl();
    try {
      const int64_t size = job_.eval_model.empty() ? job_.batches.size : 0;
      validation_.emplace(trainer.eval_model(), read_data(job_.validation), BatchOptions{size, false, 0});
      trainer.run(trainer.evaluation(), validation_->at(0));
    } catch (const Error& error) {
      fail("cannot validate: {}", error.what());
    }
  }

  int64_t last_step() const {
    if (job_.epochs == 0) return job_.steps > 0 ? job_.steps : batches_.per_epoch();
    return std::min(checked_mul(job_.epochs, batches_.per_epoch()), job_.steps > 0 ? job_.steps : INT64_MAX);
  }

  void take_steps() {
    constexpr double kSecondsBetweenCheckpoints = 60;
    const int64_t last = last_step();
    observer_.begin(trainer_.steps(), last, batches_.per_epoch());
    while (trainer_.steps() < last && !team_.any(observer_.asks_to_stop())) {
      Batches::Impl& data = batches_.impl();
      const double loss = trainer_.step(data.gather(team_.own_rows(data.rows_at(trainer_.steps()))));
      const int64_t step = trainer_.steps();
      observer_.step_done(step, loss);
      const bool is_due = job_.checkpoint_every > 0 ? step % job_.checkpoint_every == 0
                                                    : seconds_now() - saved_at_ > kSecondsBetweenCheckpoints;
      if (is_due) save_checkpoint();
      if (step % batches_.per_epoch() == 0 || step == last)
        observer_.epoch_done(step,
                             validation_ ? std::optional(trainer_.evaluate(*validation_)) : std::nullopt);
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
    team_.any(false);
  }

  const TrainJob& job_;
  TrainingObserver& observer_;
  const Team& team_;
  Model model_;
  Trainer trainer_;
  Batches batches_;
  std::optional<Batches> validation_;
  int64_t saved_steps_ = 0;
  double saved_at_ = seconds_now();
};

}  // namespace

void run_job(const TrainJob& job, TrainingObserver& observer, const Team& team) {
  TrainingRun(job, observer, team).run();
}

}  // namespace taper
