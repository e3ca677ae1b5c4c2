// Short names for the level's widest vector of floats, and the basic operations that Highway lacks.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/simd/target.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {

inline constexpr hn::ScalableTag<float> kFloats;
inline constexpr hn::ScalableTag<int32_t> kInts;
constexpr int64_t kLanes = HWY_LANES(float);  // each file has its own: see TAPER_ANY_LANES
using Floats = hn::Vec<hn::ScalableTag<float>>;

HWY_INLINE Floats splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Floats load(const float* from) { return hn::LoadU(kFloats, from); }
HWY_INLINE void store(Floats values, float* to) { hn::StoreU(values, kFloats, to); }

// These two touch only `count` floats, from 0 to kLanes. The other lanes are taken from `rest`.
HWY_INLINE Floats load_first(const float* from, int64_t count, Floats rest) {
  const auto wanted = hn::FirstN(kFloats, count);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  return hn::IfThenElse(wanted, hn::MaskedLoad(wanted, kFloats, from), rest);
#else
  if constexpr (kLanes == 1) return count == 0 ? rest : load(from);
  if (count == 0) return rest;
  if (count == kLanes) return load(from);
  alignas(16) const float lanes[] = {from[0], from[count / 2], from[count - 1], 0};
  return hn::IfThenElse(wanted, load(lanes), rest);
#endif
}

HWY_INLINE void store_first(Floats values, float* to, int64_t count) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  hn::BlendedStore(values, hn::FirstN(kFloats, count), kFloats, to);
#else
  if (count == kLanes) return store(values, to);
  if constexpr (kLanes == 1) return;
  if (count > 0) to[0] = hn::GetLane(values);
  if (count > 1) to[1] = hn::ExtractLane(values, 1);
  if (count > 2) to[2] = hn::ExtractLane(values, 2);
#endif
}

// 32-bit Arm can only estimate these on vectors.
#if HWY_ARCH_ARM_V7 && HWY_TARGET == HWY_NEON
HWY_INLINE Floats divide(Floats a, Floats b) {
  return Floats(
      float32x4_t{a.raw[0] / b.raw[0], a.raw[1] / b.raw[1], a.raw[2] / b.raw[2], a.raw[3] / b.raw[3]});
}
HWY_INLINE Floats square_root(Floats x) {
  return Floats(float32x4_t{sqrtf(x.raw[0]), sqrtf(x.raw[1]), sqrtf(x.raw[2]), sqrtf(x.raw[3])});
}
#else
HWY_INLINE Floats divide(Floats a, Floats b) { return hn::Div(a, b); }
HWY_INLINE Floats square_root(Floats x) { return hn::Sqrt(x); }
#endif

// Clamps that keep a NaN in `x`. On x86, Min and Max give their second operand for a NaN, and WebAssembly has
// those instructions with their operands swapped.
template <class V>
HWY_INLINE V at_most(V x, V limit) {
#if HWY_ARCH_WASM
  return V{wasm_f32x4_pmin(x.raw, limit.raw)};
#else
  return HWY_ARCH_X86 ? hn::Min(limit, x) : hn::IfThenElse(hn::Gt(x, limit), limit, x);
#endif
}
template <class V>
HWY_INLINE V at_least(V x, V limit) {
#if HWY_ARCH_WASM
  return V{wasm_f32x4_pmax(x.raw, limit.raw)};
#else
  return HWY_ARCH_X86 ? hn::Max(limit, x) : hn::IfThenElse(hn::Lt(x, limit), limit, x);
#endif
}

// A NaN on either side wins.
HWY_INLINE Floats maximum(Floats a, Floats b) { return hn::IfThenElse(hn::IsNaN(b), b, at_least(a, b)); }
HWY_INLINE Floats minimum(Floats a, Floats b) { return hn::IfThenElse(hn::IsNaN(b), b, at_most(a, b)); }

HWY_INLINE float sum_of_lanes(Floats x) { return hn::GetLane(hn::SumOfLanes(kFloats, x)); }

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();
