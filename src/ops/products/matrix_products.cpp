// The products of torch.linalg that need no factorisation.
#include <algorithm>
#include <vector>

#include "ops/elementwise/complex.h"
#include "ops/ops.h"
#include "ops/products/matmul.h"

namespace taper {
namespace {

Value vecdot(Value a, Value b, int64_t dim) {
  require_float(a);
  require_same_dtype(a, b);
  return sum(conjugate(a) * b, {dim});
}

// Closing the widest link first keeps the later products small.
Value multi_dot(Values factors) {
  constexpr size_t kMostFactors = 4096;
  if (factors.empty() || factors.size() > kMostFactors)
    fail("a chain must have 1 to {} matrices", kMostFactors);
  for (const Value x : factors) require_rank(x, x.is(factors.front()) || x.is(factors.back()) ? 1 : 2, 2);
  std::vector<Value> chain(factors.begin(), factors.end());
  while (chain.size() > 1) {
    const auto widest = std::max_element(chain.begin() + 1, chain.end(), [](Value a, Value b) {
      return a.size(0).estimate() < b.size(0).estimate();
    });
    widest[-1] = matmul(widest[-1], *widest);
    chain.erase(widest);
  }
  return chain[0];
}

Value vander(Value x, Maybe<SymInt> columns) {
  if (x.rank() == 0) x = flatten(x);
  x = accumulating(x, {});
  return pow(unsqueeze(x, -1), cast(iota(columns.value_or(x.size(-1))), x.dtype()));
}

Value legacy_vander(Value x, Maybe<SymInt> columns, bool increasing) {
  require_rank(x, 1, 1);
  return increasing ? vander(x, columns) : flip(vander(x, columns), 1);
}

}  // namespace

extern constexpr Operator kAtenLinalgMatmul =
    def<"aten::linalg_matmul(Tensor self, Tensor other) -> Tensor", matmul>();
extern constexpr Operator kAtenLinalgVecdot =
    def<"aten::linalg_vecdot(Tensor x, Tensor y, *, int dim=-1) -> Tensor", vecdot>();
extern constexpr Operator kAtenLinalgMultiDot =
    def<"aten::linalg_multi_dot(Tensor[] tensors) -> Tensor", multi_dot>();
extern constexpr Operator kAtenChainMatmul =
    def<"aten::chain_matmul(Tensor[] matrices) -> Tensor", multi_dot>();
extern constexpr Operator kAtenLinalgVander =
    def<"aten::linalg_vander(Tensor x, *, SymInt? N=None) -> Tensor", vander>();
extern constexpr Operator kAtenVander =
    def<"aten::vander(Tensor x, int? N=None, bool increasing=False) -> Tensor", legacy_vander>();

}  // namespace taper
