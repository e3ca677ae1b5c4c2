// A packed matrix for each group of rows.
#include "graph/implement.h"
#include "kernels/indexing/segments.h"
#include "lower/packing/packed.h"
#include "ops/products/matmul.h"

namespace taper {
namespace {

TensorType packed_groups_type(Value rows, Value /*packed*/, Value /*offsets*/, SymInt columns) {
  return {rows.dtype(), {rows.size(0), columns}};
}

Status packed_groups_kernel(Context& context, Rows rows, Dense packed, Dense offsets, int64_t columns,
                            Dense out) {
  if (const Status status = kernels::check_offsets(offsets, rows.size(0)); !status.ok()) return status;
  const int64_t* const bounds = offsets.as<int64_t>();
  const int64_t groups = packed.size(0);
  for (int64_t group = 0; group < groups && columns > 0; ++group) {
    kernels::Product product = kernels::matrix_product({{rows.size(1), columns}, rows, packed, {}, {}, out});
    product.rows = bounds[group + 1] - bounds[group];
    product.lone_row = product.rows == 1;
    product.a += bounds[group] * product.a_stride;
    product.b += group * packed.size(1);
    product.out += bounds[group] * columns;
    kernels::multiply(context, product);
  }
  std::fill(out.as<float>() + bounds[groups] * columns, out.as<float>() + out.numel(), 0.0F);
  return {};
}

}  // namespace

extern constexpr Operator kPackedGroupedDense =
    def<"taper::packed_grouped_dense(Tensor rows, Tensor packed, Tensor offsets, SymInt columns) -> Tensor",
        packed_groups_type>();
extern constexpr Kernel kPackedGroupedDenseFloat32 =
    impl<kPackedGroupedDense, packed_groups_kernel>(DType::kFloat32);
extern constexpr Cost kPackedGroupedDenseCost = cost(kPackedGroupedDense, matmul_flops);

extern constexpr Rewrite kPackGroupedDense =
    rewrite(Entry::Kind::kPacking, kGroupedDense, [](const Node& node) -> Arg {
      const Value weights = node.operand(1);
      if (!weights.numel().is_constant()) return {};
      return call(kPackedGroupedDense, {node.args[0], pack_matrices(kernels::kFloatMatrix, weights),
                                        node.args[2], weights.size(1)});
    });

}  // namespace taper
