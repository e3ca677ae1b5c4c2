// Defines the table of each routine declared with TAPER_SIMD_ROUTINE. A header that declares one is listed
// here. A tailored build keeps one level by compiling this file anew, with TAPER_ONLY_LEVEL naming it.
#if !defined(__x86_64__) && !defined(TAPER_ONLY_LEVEL)
#define TAPER_ONLY_LEVEL baseline
#endif

// NOLINTBEGIN(bugprone-macro-parentheses)
#ifdef TAPER_ONLY_LEVEL
#define TAPER_SIMD_TABLE(name) = {{&TAPER_ONLY_LEVEL::name, &TAPER_ONLY_LEVEL::name, &TAPER_ONLY_LEVEL::name}}
#else
#define TAPER_SIMD_TABLE(name) = {{&baseline::name, &avx2::name, &avx512::name}}
#endif
// NOLINTEND(bugprone-macro-parentheses)

#include <optional>

#include "kernels/elementwise/float_loops.h"
#include "kernels/images/sliding.h"
#include "kernels/images/winograd.h"
#include "kernels/indexing/bag_rows.h"
#include "kernels/layout/move.h"
#include "kernels/products/gates.h"
#include "kernels/products/int8_tiles.h"
#include "kernels/products/scores.h"
#include "kernels/products/tiles.h"
#include "kernels/reductions/folds.h"
#include "kernels/reductions/row_passes.h"
#include "kernels/simd_level.h"

namespace taper::kernels {

#ifdef TAPER_ONLY_LEVEL
namespace baseline {
constexpr SimdLevel kLevel = SimdLevel::kBaseline;
}
namespace avx2 {
constexpr SimdLevel kLevel = SimdLevel::kAvx2;
}
namespace avx512 {
constexpr SimdLevel kLevel = SimdLevel::kAvx512;
}
extern constexpr std::optional<SimdLevel> kOnlyLevel = TAPER_ONLY_LEVEL::kLevel;
#else
extern constexpr std::optional<SimdLevel> kOnlyLevel = std::nullopt;
#endif

}  // namespace taper::kernels
