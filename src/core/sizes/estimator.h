// Where SymInt::estimate() gets its answers, when they must not depend on the sizes being lowered for.
#pragma once

#include <cstdint>

#include "core/sizes/sym_int.h"

namespace taper {

class Estimator {
 public:
  virtual int64_t estimate(SymInt size) = 0;

 protected:
  ~Estimator() = default;
};

// Null for the sizes being lowered for.
extern constinit thread_local Estimator* current_estimator;

}  // namespace taper
