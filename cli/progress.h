// Shows how training goes: as a bar on a terminal, and as lines of JSON elsewhere.
#pragma once

#include <cstdint>
#include <optional>

#include "taper/trainer.h"
#include "timing.h"

namespace taper::cli {

class Progress {
 public:
  // With `log_every` at 0, a step is reported about once a second. Above 0, there is JSON on a terminal too.
  Progress(int64_t first_step, int64_t last_step, int64_t per_epoch, int64_t log_every);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // `step` counts from 1.
  void step_done(int64_t step, double loss);
  void epoch_done(int64_t step, const std::optional<Evaluation>& validation);

 private:
  void draw_bar(int64_t step, double loss, double now);
  void erase_bar();

  int64_t first_step_;
  int64_t last_step_;
  int64_t per_epoch_;
  int64_t log_every_;
  bool on_terminal_;
  bool bar_shown_ = false;
  double started_ = seconds_now();
  double last_shown_ = 0;
  double epoch_total_ = 0;
  double epoch_steps_ = 0;
};

}  // namespace taper::cli
