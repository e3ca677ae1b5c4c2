// Each compiled model's header has a copy of what lies between these two lines.
// NOLINTBEGIN(modernize-use-using, readability-identifier-naming): this is C
/* What all compiled models share. */
#ifndef TAPER_COMPILED_TYPES_H
#define TAPER_COMPILED_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum taper_compiled_status {
  TAPER_COMPILED_OK = 0,
  TAPER_COMPILED_BAD_ARGUMENT = 1,
  TAPER_COMPILED_NO_MEMORY = 2,
  TAPER_COMPILED_BAD_WEIGHTS = 3, /* damaged, or made for another graph */
  TAPER_COMPILED_BAD_CPU = 4,
  TAPER_COMPILED_BAD_SIZES = 5,
  TAPER_COMPILED_FAILED = 6 /* the model refused the data, such as an index out of bounds */
} taper_compiled_status;

typedef void (*taper_compiled_task)(void* job, int64_t index, int worker);

/* Start from zeros, which are the defaults. */
typedef struct taper_compiled_options {
  /* With two threads or more, run_tasks must call task(job, index, worker) once for each index below `count`,
     and return when all are done. Tasks that run at the same time get different workers below `threads`. */
  int threads;
  void (*run_tasks)(void* user, int64_t count, taper_compiled_task task, void* job);

  /* Called when a run has used up its arena. The block must last as long as the run's outputs are needed. */
  void* (*more_memory)(void* user, size_t bytes);

  void* user;
  uint64_t seed;      /* of the random operators */
  const char* simd;   /* the best instruction set to use: "baseline", "avx2" or "avx512" */
  bool trust_weights; /* leaves out the checksum, which reads every byte */
} taper_compiled_options;

#endif
// NOLINTEND(modernize-use-using, readability-identifier-naming)
