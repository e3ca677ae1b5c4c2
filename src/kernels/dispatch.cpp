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

#include "kernels/bag_rows.h"
#include "kernels/float_loops.h"
#include "kernels/folds.h"
#include "kernels/gates.h"
#include "kernels/int8_tiles.h"
#include "kernels/move.h"
#include "kernels/row_passes.h"
#include "kernels/scores.h"
#include "kernels/simd_level.h"
#include "kernels/sliding.h"
#include "kernels/tiles.h"
#include "kernels/winograd.h"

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
