// Defines the table of each routine declared with TAPER_SIMD_ROUTINE. A header that declares one is listed
// here.
#ifdef __x86_64__
#define TAPER_SIMD_TABLE(name) = {{&baseline::name, &avx2::name, &avx512::name}}
#else
#define TAPER_SIMD_TABLE(name) = {{&baseline::name, &baseline::name, &baseline::name}}
#endif

#include "kernels/bag_rows.h"
#include "kernels/float_loops.h"
#include "kernels/folds.h"
#include "kernels/gates.h"
#include "kernels/move.h"
#include "kernels/row_passes.h"
#include "kernels/scores.h"
#include "kernels/simd_level.h"
#include "kernels/sliding.h"
#include "kernels/tiles.h"
#include "kernels/winograd.h"
