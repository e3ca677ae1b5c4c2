// Lets other Python threads run while taper works, and still lets Ctrl-C through.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <exception>

#include "core/context.h"

namespace taper::python {

// Call it once, with the GIL.
void note_main_thread();

// Releases the GIL while it lives.
class WithoutGil {
 public:
  WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

  // Now and then, runs Python's signal handlers. True once one has raised an exception.
  bool interrupted();

  // Throws that exception, if there is one.
  void rethrow() const;

  // For Context::poll: it asks this thread's innermost WithoutGil.
  static void cancel_if_interrupted(Context& context) noexcept;

 private:
  WithoutGil* outer_;
  PyThreadState* state_;
  int64_t next_check_ = 0;
  std::exception_ptr raised_;
};

}  // namespace taper::python
