// Weights rescaled by their own norms.
#include "ops/ops.h"
#include "ops/reductions/statistics.h"

namespace taper {
namespace {

// Here -1 does not count from the end: it means no dimension at all.
Value norm_except_dim(Value x, int64_t order, int64_t dim) {
  if (dim == -1) return vector_norm(x, static_cast<double>(order), {});
  const Value slices = vector_norm(unsqueeze(x, 0), static_cast<double>(order),
                                   dims_outside({wrap_dim(dim, x.rank()) + 1}, x.rank() + 1), true);
  return drop_dim(slices, 0);
}

std::array<Value, 2> weight_and_norms(Value direction, Value length, int64_t dim) {
  const Value norms = norm_except_dim(cast(direction, compute_type(direction.dtype())), 2, dim);
  return {cast(direction * (length / norms), direction.dtype()), norms};
}

Value weight_norm(Value direction, Value length, int64_t dim) {
  return weight_and_norms(direction, length, dim)[0];
}

// A row that is named twice is written twice, with the same values.
Value embedding_renorm(Value table, Value indices, double limit, double order) {
  require_rank(table, 2, 2);
  indices = flatten(wrap_index(indices, table.size(0)));
  const Value rows = take(table, 0, indices);
  const Value norms = vector_norm(rows, order, {1}, true);
  return scatter(table, 0, unsqueeze(indices, 1),
                 where(norms > limit, rows * (limit / (norms + 1e-7)), rows));
}

}  // namespace

extern constexpr Operator kAtenNormExceptDim =
    def<"aten::norm_except_dim(Tensor v, int pow=2, int dim=0) -> Tensor", norm_except_dim>();
extern constexpr Operator kAtenWeightNorm =
    def<"aten::_weight_norm(Tensor v, Tensor g, int dim=0) -> Tensor", weight_norm>();
extern constexpr Operator kAtenWeightNormInterface =
    def<"aten::_weight_norm_interface(Tensor v, Tensor g, int dim=0) -> (Tensor, Tensor)",
        weight_and_norms>();
extern constexpr Operator kAtenEmbeddingRenorm =
    def<"aten::embedding_renorm(Tensor self, Tensor indices, float max_norm, float norm_type) -> Tensor",
        embedding_renorm>();

}  // namespace taper
