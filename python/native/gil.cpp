#include "gil.h"

#include <cxxabi.h>
#include <unistd.h>

#include <ctime>
#include <utility>

#include "core/platform.h"

namespace taper::python {
namespace {

// Taking the GIL from a busy thread costs 5 ms.
constexpr int64_t kMillisecondsBetweenChecks = 100;

constinit thread_local WithoutGil* innermost = nullptr;
constinit unsigned long main_thread = 0;  // the only one that handles signals

// A few nanoseconds, where the precise clock would show on the smallest models.
int64_t coarse_milliseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

// Python ends a daemon thread that asks for the GIL during shutdown, by an unwinding that C++ would abort on.
void take_gil(PyThreadState* state) noexcept {
  try {
    PyEval_RestoreThread(state);
  } catch (const abi::__forced_unwind&) {
    for (;;) pause();
  }
}

}  // namespace

void note_main_thread() {
  main_thread = nanobind::cast<unsigned long>(
      nanobind::module_::import_("threading").attr("main_thread")().attr("ident"));
  watch_forks(nullptr, nullptr, [] { main_thread = PyThread_get_thread_ident(); });
}

WithoutGil::WithoutGil() : outer_(std::exchange(innermost, this)), state_(PyEval_SaveThread()) {}

WithoutGil::~WithoutGil() {
  take_gil(state_);
  innermost = outer_;
}

bool WithoutGil::interrupted() {
  if (raised_) return true;
  const int64_t now = coarse_milliseconds();
  if (now < next_check_) return false;
  const bool is_first = std::exchange(next_check_, now + kMillisecondsBetweenChecks) == 0;
  if (is_first || PyThread_get_thread_ident() != main_thread) return false;
  take_gil(state_);
  if (PyErr_CheckSignals() != 0) raised_ = std::make_exception_ptr(nanobind::python_error());
  state_ = PyEval_SaveThread();
  return raised_ != nullptr;
}

void WithoutGil::rethrow() const {
  if (raised_) std::rethrow_exception(raised_);
}

void WithoutGil::cancel_if_interrupted(Context& context) noexcept {
  if (innermost->interrupted()) context.cancelled = true;
}

}  // namespace taper::python
