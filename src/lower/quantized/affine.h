// Finds integer codes behind floats, however a model spells their dequantisation.
#pragma once

#include <optional>

#include "graph/graph.h"
#include "graph/rules.h"

namespace taper {

// Rewrites of quantised layers go before all others, and do nothing where they find no bytes.
inline constexpr int kQuantizedPriority = 200;

constexpr Rewrite quantized_rewrite(Entry::Kind kind, const Operator& op, Arg (*apply)(const Node&),
                                    Rewrite::When when = Rewrite::When::kAlways) {
  return declining_cleanly(rewrite(kind, op, apply, kQuantizedPriority, when));
}

// Elementwise, and only in lowered graphs: see kernels/quantized/byte_loops.h.
extern const Operator kQuantize, kDequantize;

// A value as (codes - zero) * scale + minimum. All have its shape, and those that it lacks are undefined.
struct Affine {
  Value codes;  // int8 or uint8
  Range range;  // of the codes
  Value zero{};
  Value scale{};
  Value minimum{};
  bool has_whole_zero = true;
  bool is_rounded = false;              // to half precision, on the way
  const Operator* allowance = nullptr;  // see ops/products/allowances.h
};

std::optional<Affine> affine_of(Value x);

// The same with uint8 codes, a zero and a scale. It needs a whole zero and no minimum.
std::optional<Affine> unsigned_affine_of(Value x);

// The bounds of an integer value's elements.
Range integer_range(Value x);

// The number that fills `x`, also through casts and a division.
std::optional<double> literal_in(Value x);

// The length of the runs of equal elements that `x` is sure to consist of, in its logical order.
SymInt equal_run(Value x);

// The first element of each run of this length, as a vector.
Value run_starts(Value x, SymInt length);

// Two tensors' values for each run of this length, or once if each is the same throughout: [runs or 1, 2].
// Undefined if they change within such a run.
Value coding_by_runs(Value scale, Value zero, SymInt length);

}  // namespace taper
