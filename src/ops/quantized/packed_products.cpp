// ATen's products with int8 and int4 weights.
#include "kernels/cpu_features.h"
#include "ops/elementwise/logic.h"
#include "ops/ops.h"
#include "ops/products/matmul.h"

namespace taper {
namespace {

Value times_weights(Value x, Value weights) {
  require_rank(x, 2, 2);
  require_float(x);
  return cast(linear(cast(x, DType::kFloat32), weights, std::nullopt), x.dtype());
}

void require_matrix_of(Value x, DType dtype) {
  require_rank(x, 2, 2);
  if (x.dtype() != dtype) fail("{} does not hold {}", x, dtype);
}

Value int8_product(Value x, Value codes, Value scales) {
  require_matrix_of(codes, DType::kInt8);
  require_same_shape(scales.shape(), {codes.size(0)});
  return times_weights(x, cast(codes, DType::kFloat32) * cast(along(scales, 0, 2), DType::kFloat32));
}

// PyTorch packs 4-bit weights in panels of rows, each stored as [columns, rows / 2] bytes. A byte holds two
// neighbouring rows, or in a whole panel of x86's vector kernels, two that lie half a panel apart.
struct NibblePanels {
  int64_t first_row;
  int64_t count;
  int64_t rows;
  bool pairs_halves;
};

// The file does not say which CPU packed it, so this is the running one's layout, as in PyTorch.
std::vector<NibblePanels> nibble_panels(SymInt all_rows) {
  require(all_rows > 0 && all_rows % 16 == 0, "4-bit weights need a multiple of 16 rows, not {}", all_rows);
  const kernels::CpuFeatures features = kernels::detect_cpu_features();
#ifdef __aarch64__
  const int64_t width = 16;
#else
  const int64_t width = (features & kernels::cpu::kAvx512) != 0 ? 64 : 32;
#endif
  const int64_t rows = all_rows.fixed();
  std::vector<NibblePanels> panels;
  if (rows >= width) panels.push_back({0, rows / width, width, (features & kernels::cpu::kAvx2) != 0});
  if (rows % width != 0) panels.push_back({rows - rows % width, 1, rows % width, false});
  return panels;
}

Value unpack_nibbles(Value packed) {
  const SymInt columns = packed.size(1) * 2;
  std::vector<Value> parts;
  for (const NibblePanels& panels : nibble_panels(packed.size(0))) {
    const int64_t rows = panels.count * panels.rows;
    const Value bytes =
        reshape(slice(packed, 0, panels.first_row, rows), {panels.count, columns, panels.rows / 2});
    const std::array halves = {bytes & 15, pointwise(kShiftRight, DType::kUInt8, {bytes, 4})};
    const Value codes = flatten(stack(halves, panels.pairs_halves ? 2 : 3), 2);
    parts.push_back(reshape(transpose(codes, 1, 2), {rows, columns}));
  }
  return concat(parts, 0);
}

Value pack_nibbles(Value codes, SymInt /*inner_tiles*/) {
  require_matrix_of(codes, DType::kInt32);
  const SymInt columns = codes.size(1);
  require(columns % 2 == 0, "4-bit weights need an even number of columns, not {}", columns);
  std::vector<Value> parts;
  for (const NibblePanels& panels : nibble_panels(codes.size(0))) {
    const int64_t rows = panels.count * panels.rows;
    const int64_t half = panels.rows / 2;
    const Value part = transpose(
        reshape(slice(codes, 0, panels.first_row, rows), {panels.count, panels.rows, columns}), 1, 2);
    const Value low = slice(part, 2, 0, half, panels.pairs_halves ? 1 : 2);
    const Value high = panels.pairs_halves ? slice(part, 2, half, half) : slice(part, 2, 1, half, 2);
    parts.push_back(reshape(cast(high * 16 | low, DType::kUInt8), {rows, columns / 2}));
  }
  return concat(parts, 0);
}

// `grids` is [groups, rows, 2]: a scale, and the value of the middle code.
Value int4_product(Value x, Value packed, int64_t group, Value grids) {
  require_matrix_of(packed, DType::kUInt8);
  const Value codes = unpack_nibbles(packed);
  if (group <= 0) fail("a group cannot have {} weights", group);
  require(codes.size(1) % group == 0, "{} does not split into groups of {}", codes, group);
  const SymInt groups = codes.size(1) / group;
  require_same_shape(grids.shape(), {groups, codes.size(0), 2});
  grids = transpose(cast(grids, DType::kFloat32), 0, 1);
  const Value steps = cast(unflatten(codes, 1, {groups, group}), DType::kFloat32) - 8;
  return times_weights(x, flatten(steps * slice(grids, 2, 0, 1) + slice(grids, 2, 1, 1), 1));
}

}  // namespace

extern constexpr Operator kAtenWeightInt8packMm =
    def<"aten::_weight_int8pack_mm(Tensor self, Tensor mat2, Tensor scales) -> Tensor", int8_product>();
extern constexpr Operator kAtenWeightInt4packMmForCpu = def<
    "aten::_weight_int4pack_mm_for_cpu(Tensor self, Tensor mat2, int qGroupSize, Tensor qScaleAndZeros) -> "
    "Tensor",
    int4_product>();
extern constexpr Operator kAtenConvertWeightToInt4packForCpu =
    def<"aten::_convert_weight_to_int4pack_for_cpu(Tensor self, int innerKTiles) -> Tensor", pack_nibbles>();

}  // namespace taper
