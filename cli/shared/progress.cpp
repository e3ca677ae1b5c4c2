// A failed write is ignored: losing the log must not lose the training.
#include "shared/progress.h"

#include <unistd.h>

#include <cinttypes>
#include <cmath>
#include <csignal>
#include <cstdio>

#include "core/timing.h"
#include "shared/terminal.h"

namespace taper::cli {
namespace {

volatile std::sig_atomic_t stop_signal = 0;

// The first signal lets the step end and the checkpoint be saved. A second one kills.
void stop_on_signals() {
  const auto note = [](int number) {
    stop_signal = number;
    std::signal(number, SIG_DFL);
  };
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, note);
}

// JSON has no infinities and no NaN.
void print_member(const char* key, double number) {
  if (!std::isfinite(number)) return static_cast<void>(std::printf(",\"%s\":null", key));
  std::printf(",\"%s\":%.9g", key, number);
}

void begin_event(const char* event, int64_t epoch, int64_t step, double loss) {
  std::printf("{\"event\":\"%s\",\"epoch\":%" PRId64 ",\"step\":%" PRId64, event, epoch, step);
  print_member("loss", loss);
}

void end_event(double seconds) {
  std::printf(",\"seconds\":%.6f}\n", seconds);
  std::fflush(stdout);
}

}  // namespace

Progress::Progress(int64_t log_every)
    : log_every_(log_every), on_terminal_(log_every == 0 && isatty(STDOUT_FILENO) != 0) {}

Progress::~Progress() { erase_bar(); }

void Progress::warn(const std::string& message) { print_note("warning", message); }

void Progress::begin(int64_t first_step, int64_t last_step, int64_t per_epoch) {
  first_step_ = first_step;
  last_step_ = last_step;
  per_epoch_ = per_epoch;
  started_ = seconds_now();
  stop_on_signals();
}

bool Progress::asks_to_stop() const { return stop_signal != 0; }

void Progress::erase_bar() {
  if (bar_shown_) std::fputs("\r\x1b[K", stdout);
  std::fflush(stdout);
  bar_shown_ = false;
}

void Progress::draw_bar(int64_t step, double loss, double now) {
  constexpr int kWidth = 20;
  const auto filled = static_cast<int>(kWidth * static_cast<double>(step) / static_cast<double>(last_step_));
  const double left =
      (now - started_) / static_cast<double>(step - first_step_) * static_cast<double>(last_step_ - step);
  std::printf("\r[%-*.*s] step %" PRId64 "/%" PRId64 "  loss %.4g  %.0f s left\x1b[K", kWidth, filled,
              "####################", step, last_step_, loss, left);
  std::fflush(stdout);
  bar_shown_ = true;
}

void Progress::step_done(int64_t step, double loss, double learning_rate) {
  epoch_total_ += loss;
  ++epoch_steps_;
  const double now = seconds_now();
  if (log_every_ > 0 ? step % log_every_ != 0 : now - last_shown_ < (on_terminal_ ? 0.1 : 1.0)) return;
  last_shown_ = now;
  if (on_terminal_) return draw_bar(step, loss, now);
  begin_event("step", (step - 1) / per_epoch_ + 1, step, loss);
  print_member("learning_rate", learning_rate);
  end_event(now - started_);
}

void Progress::epoch_done(int64_t step, const std::optional<Evaluation>& validation) {
  const int64_t epoch = (step - 1) / per_epoch_ + 1;
  const double loss = epoch_total_ / epoch_steps_;
  epoch_total_ = epoch_steps_ = 0;
  if (!on_terminal_) {
    begin_event("epoch", epoch, step, loss);
    if (validation) print_member("validation_loss", validation->loss);
    if (validation && validation->accuracy) print_member("validation_accuracy", *validation->accuracy);
    return end_event(seconds_now() - started_);
  }
  erase_bar();
  std::printf("epoch %" PRId64 "  loss %.4g", epoch, loss);
  if (validation) std::printf("  validation loss %.4g", validation->loss);
  if (validation && validation->accuracy) std::printf("  accuracy %.1f%%", 100 * *validation->accuracy);
  std::printf("\n");
}

}  // namespace taper::cli
