#include "kernels/ranges.h"

#include <algorithm>

namespace taper::kernels {

void run_ranges(Context& context, int64_t count, int64_t work, const void* body, RangeFunction* call) {
  // A few microseconds, which is several times what handing over a task costs.
  constexpr int64_t kTaskWork = int64_t{1} << 16;
  // Spare tasks let the others cover for a thread that is held up.
  constexpr int64_t kTasksPerWorker = 4;
  if (count == 0 || context.measuring) return;
  const int64_t workers = context.workers();
  int64_t tasks = std::min(std::min(count, work / kTaskWork), workers * kTasksPerWorker);
  if (tasks <= 1 || workers == 1) return call(body, 0, count, 0);
  if (tasks > workers) tasks -= tasks % workers;
  context.run_tasks(tasks, [&](int64_t task, int worker) {
    call(body, count * task / tasks, count * (task + 1) / tasks, worker);
  });
}

}  // namespace taper::kernels
