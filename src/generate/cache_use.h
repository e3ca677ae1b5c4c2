// What a program's graph tells about its cache.
#pragma once

#include <cstdint>

#include "api/model_impl.h"

namespace taper {

struct CacheUse {
  int64_t positions = -1;  // the input that this holds for, or -1 if the program takes none

  // The least size of a dimension in which it writes at an index that only counts up.
  int64_t slots = INT64_MAX;

  // Whether a call that was cut short can be made again, as if for the first time.
  bool is_repeatable = true;
};

// `positions` is a place in Program::inputs. The model keeps the answer.
CacheUse cache_use_of(const Model::Impl& model, int64_t positions);

}  // namespace taper
