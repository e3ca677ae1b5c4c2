#include "lower/lower.h"

#include "core/fail.h"
#include "lower/passes.h"
#include "lower/planner.h"

namespace taper {
namespace {

constinit thread_local Constants* lowering_constants = nullptr;

}  // namespace

Constants& current_constants() { return *lowering_constants; }

std::unique_ptr<HeapPlan> lower(Constants& constants) {
  lowering_constants = &constants;
  remove_dead_nodes();
  widen_dtypes();
  merge_duplicates(constants);
  for (const Entry::Kind kind : {Entry::Kind::kSpecialPath, Entry::Kind::kPacking, Entry::Kind::kFusion}) {
    remove_dead_nodes();
    apply_rewrites(kind);
  }
  remove_dead_nodes();
  merge_duplicates(constants);
  std::string missing;
  fold_constants(constants, missing);
  remove_dead_nodes();
  std::unique_ptr<HeapPlan> plan = make_plan(Tracer::current().graph(), missing);
  if (!missing.empty()) fail("this build of taper lacks kernels that the model needs:{}", missing);
  return plan;
}

}  // namespace taper
