// Shows how training goes: as a bar on a terminal, and as lines of JSON elsewhere.
#pragma once

#include <cstdint>
#include <optional>

#include "train/job.h"

namespace taper::cli {

class Progress final : public TrainingObserver {
 public:
  // With `log_every` at 0, a step is reported about once a second. Above 0, there is JSON on a terminal too.
  explicit Progress(int64_t log_every);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void warn(const std::string& message) override;
  void begin(int64_t first_step, int64_t last_step, int64_t per_epoch) override;
  void step_done(int64_t step, double loss, double learning_rate) override;
  void epoch_done(int64_t step, const std::optional<Evaluation>& validation) override;
  bool asks_to_stop() const override;  // after Ctrl-C

 private:
  void draw_bar(int64_t step, double loss, double now);
  void erase_bar();

  int64_t first_step_ = 0;
  int64_t last_step_ = 0;
  int64_t per_epoch_ = 0;
  int64_t log_every_;
  bool on_terminal_;
  bool bar_shown_ = false;
  double started_ = 0;
  double last_shown_ = 0;
  double epoch_total_ = 0;
  double epoch_steps_ = 0;
};

}  // namespace taper::cli
