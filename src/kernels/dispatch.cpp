// Defines the table of each routine declared with TAPER_SIMD_ROUTINE. A header that declares one is listed
// here. A tailored build keeps one level by compiling this file anew, with TAPER_ONLY_LEVEL naming it.

// NOLINTBEGIN(bugprone-macro-parentheses)
#ifdef TAPER_ONLY_LEVEL
#define TAPER_LINKED_ADDRESS(level, name) &TAPER_ONLY_LEVEL::name,
#else
#define TAPER_LINKED_ADDRESS(level, name) &level::name,
#endif
#define TAPER_SIMD_TABLE(name) = {{TAPER_EACH_LEVEL(TAPER_LINKED_ADDRESS, name)}}
// NOLINTEND(bugprone-macro-parentheses)

#include "kernels/elementwise/float_loops.h"
#include "kernels/images/blend.h"
#include "kernels/images/sliding.h"
#include "kernels/images/winograd.h"
#include "kernels/indexing/bag_rows.h"
#include "kernels/layout/move.h"
#include "kernels/linalg/fft_passes.h"
#include "kernels/products/gates.h"
#include "kernels/products/half_tiles.h"
#include "kernels/products/scores.h"
#include "kernels/products/stored_rows.h"
#include "kernels/products/tiles.h"
#include "kernels/products/wide_gemm.h"
#include "kernels/quantized/byte_loops.h"
#include "kernels/quantized/byte_windows.h"
#include "kernels/quantized/integer_tiles.h"
#include "kernels/reductions/folds.h"
#include "kernels/reductions/row_passes.h"
#include "kernels/simd_level.h"

namespace taper::kernels {

#ifdef TAPER_ONLY_LEVEL
extern constexpr const SimdLevel* kOnlyLevel = &TAPER_ONLY_LEVEL::kLevel;
#else
extern constexpr const SimdLevel* kOnlyLevel = nullptr;
#endif

}  // namespace taper::kernels
