// The LDL factorisation of symmetric matrices. PyTorch gives it no gradient.
#include "graph/implement.h"
#include "graph/sharding.h"
#include "kernels/linalg/linalg.h"
#include "ops/linalg/linalg.h"
#include "ops/linalg/solvers.h"
#include "ops/ops.h"
#include "ops/sizes.h"

namespace taper {
namespace {

std::array<TensorType, 2> ldl_types(Value a) {
  return {a.type(), {DType::kInt64, a.shape().slice(0, a.rank() - 1)}};
}

TensorType ldl_solution_type(Value factors, Value /*pivots*/, Value b) {
  require(factors.size(-1) == b.size(-2), "{} does not fit the right-hand side {}", factors, b);
  return b.type();
}

void ldl_kernel(Context& context, Dense a, Dense factors, Dense pivots) {
  kernels::factor_ldl(context, a, factors, pivots);
}

Status ldl_solve_kernel(Context& context, Dense factors, Dense pivots, Dense b, Dense x) {
  return kernels::solve_ldl(context, factors, pivots, b, x);
}

}  // namespace

extern constexpr Operator kLdl = def<"taper::ldl(Tensor a) -> (Tensor, Tensor)", ldl_types>();
extern constexpr Kernel kLdlFloat64 = impl<kLdl, ldl_kernel>(DType::kFloat64);
extern constexpr ShardingRule kLdlSharding = sharding(kLdl, shard::by_batch<2>);

extern constexpr Operator kSolveLdl =
    def<"taper::solve_ldl(Tensor factors, Tensor pivots, Tensor b) -> Tensor", ldl_solution_type>();
extern constexpr Kernel kSolveLdlFloat64 = impl<kSolveLdl, ldl_solve_kernel>(DType::kFloat64);
extern constexpr ShardingRule kSolveLdlSharding = sharding(kSolveLdl, shard::by_batch<2>);

namespace {

std::array<Value, 3> ldl_factor_ex(Value a, bool /*hermitian*/, bool check_errors) {
  const auto [factors, pivots] = results_of<2>(kLdl, {wide_squares(a)});
  const Value info = first_failure((main_diagonal(factors) == 0) & (pivots > 0));
  const Value narrow = cast(factors, a.dtype());
  return {check_errors ? checked(narrow, info == 0, "the matrix is singular") : narrow,
          cast(pivots, DType::kInt32), info};
}

std::array<Value, 2> ldl_factor(Value a, bool hermitian) {
  const auto [factors, pivots, info] = ldl_factor_ex(a, hermitian, true);
  return {factors, pivots};
}

Value ldl_solve(Value factors, Value pivots, Value b, bool /*hermitian*/) {
  require_same_dtype(factors, b);
  const Value wide = wide_squares(factors);
  const Value targets = wide_matrices(b);
  require_same_shape(main_diagonal(wide).shape(), pivots.shape());
  const Shape batch = broadcast_shapes(batch_shape(wide), batch_shape(targets));
  const Value swaps = drop_dim(in_batch(unsqueeze(cast(pivots, DType::kInt64), -1), batch), -1);
  return cast(call(kSolveLdl, {in_batch(wide, batch), swaps, in_batch(targets, batch)}), b.dtype());
}

}  // namespace

extern constexpr Operator kAtenLinalgLdlFactorEx =
    def<"aten::linalg_ldl_factor_ex(Tensor self, *, bool hermitian=False, bool check_errors=False) -> "
        "(Tensor LD, Tensor pivots, Tensor info)",
        ldl_factor_ex>();
extern constexpr Operator kAtenLinalgLdlFactor =
    def<"aten::linalg_ldl_factor(Tensor self, *, bool hermitian=False) -> (Tensor LD, Tensor pivots)",
        ldl_factor>();
extern constexpr Operator kAtenLinalgLdlSolve =
    def<"aten::linalg_ldl_solve(Tensor LD, Tensor pivots, Tensor B, *, bool hermitian=False) -> Tensor",
        ldl_solve>();

}  // namespace taper
