#include "ops/reductions/distances.h"

#include "graph/implement.h"
#include "kernels/reductions/distances.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/indexing/sorting.h"
#include "ops/ops.h"
#include "ops/products/matmul.h"
#include "ops/reductions/statistics.h"

namespace taper {

extern const Operator kDistances;

namespace {

// The points of `b` are its columns.
Value distances_parts(Value a, Value b, double order) {
  return vector_norm(unsqueeze(a, -2) - unsqueeze(transpose(b, -1, -2), -3),
                     decided_true(a.size(-1) == 0) ? 1 : order, {-1});
}

template <class T>
void distances_kernel(Context& context, Dense a, Dense b, double order, Dense out) {
  kernels::distances<T>(context, a, b, order, out);
}

Value exact_distances(Value a, Value b, double order) {
  if (!(order >= 0)) fail("p must not be negative");
  const Shape batch = broadcast_shapes(a.shape().slice(0, a.rank() - 2), b.shape().slice(0, b.rank() - 2));
  const auto batched = [&](Value x) {
    Shape shape = batch;
    shape.append(x.shape().slice(x.rank() - 2));
    return broadcast_to(x, shape);
  };
  return call(kDistances, {batched(a), transpose(batched(b), -1, -2), order});
}

// Faster, but it loses digits between close points.
Value distances_by_product(Value a, Value b) {
  b = transpose(b, -1, -2);
  return power_of_size(maximum(sum(a * a, {-1}, true) + sum(b * b, {-2}, true) - matmul(a, b) * 2, 0), 0.5);
}

Value cdist(Value a, Value b, double order, Maybe<int64_t> given_mode) {
  enum Mode { kProductIfLarge, kAlwaysProduct, kNeverProduct };
  constexpr int64_t kLarge = 25;
  require_rank(a, 2, kMaxRank);
  require_rank(b, 2, kMaxRank);
  require_float(a);
  require_same_dtype(a, b);
  require(a.size(-1) == b.size(-1), "the points of {} and {} differ in size", a, b);
  const int64_t mode = given_mode.value_or(kProductIfLarge);
  if (mode < kProductIfLarge || mode > kNeverProduct) fail("{} is not a compute_mode", mode);
  const bool by_product =
      order == 2 && mode != kNeverProduct &&
      (mode == kAlwaysProduct || decided_true((a.size(-2) > kLarge) | (b.size(-2) > kLarge)));
  return by_product ? distances_by_product(a, b) : exact_distances(a, b, order);
}

// The distances above the diagonal, row by row.
Value pdist(Value points, double order) {
  require_rank(points, 2, 2);
  const SymInt count = points.size(0);
  const Value ends = cumsum(Value(count - 1) - iota(count), 0);
  const Value pair = iota(count * (count - 1) / 2);
  const Value row = search_sorted(ends, pair, true);
  const Value column = pair - take(ends, 0, row) + count;
  return take(flatten(exact_distances(points, points, order)), 0, row * count + column);
}

Value dist(Value a, Value b, double order) { return vector_norm(a - b, order, {}); }

Value cosine_similarity(Value a, Value b, int64_t dim, double eps) {
  promote_together(a, b);
  const Shape shape = broadcast_shapes(a.shape(), b.shape());
  const auto direction = [&](Value x) {
    x = broadcast_to(x, shape);
    return x / maximum(vector_norm(x, 2, {dim}, true), eps);
  };
  return sum(direction(a) * direction(b), {dim});
}

}  // namespace

extern constexpr Operator kDistances =
    def<"taper::distances(Tensor a, Tensor b, float order) -> Tensor", distances_parts>();
extern constexpr Kernel kDistancesFloat32 = impl<kDistances, distances_kernel<float>>(DType::kFloat32);
extern constexpr Kernel kDistancesFloat64 = impl<kDistances, distances_kernel<double>>(DType::kFloat64);

Value pairwise_distance(Value a, Value b, double order, double eps, bool keepdim) {
  return vector_norm(rounded(a - b) + eps, order, {-1}, keepdim);
}

extern constexpr Operator kAtenDist =
    def<"aten::dist(Tensor self, Tensor other, Scalar p=2) -> Tensor", dist>();
extern constexpr Operator kAtenCdist =
    def<"aten::cdist(Tensor x1, Tensor x2, float p=2.0, int? compute_mode=None) -> Tensor", cdist>();
extern constexpr Operator kAtenCdistForward =
    def<"aten::_cdist_forward(Tensor x1, Tensor x2, float p, int? compute_mode) -> Tensor", cdist>();
extern constexpr Operator kAtenEuclideanDist =
    def<"aten::_euclidean_dist(Tensor x1, Tensor x2) -> Tensor", distances_by_product>();
extern constexpr Operator kAtenPdist = def<"aten::pdist(Tensor self, float p=2.0) -> Tensor", pdist>();
extern constexpr Operator kAtenPdistForward =
    def<"aten::_pdist_forward(Tensor self, float p=2.0) -> Tensor", pdist>();
extern constexpr Operator kAtenPairwiseDistance =
    def<"aten::pairwise_distance(Tensor x1, Tensor x2, float p=2.0, float eps=1e-06, bool keepdim=False) -> "
        "Tensor",
        pairwise_distance>();
extern constexpr Operator kAtenCosineSimilarity =
    def<"aten::cosine_similarity(Tensor x1, Tensor x2, int dim=1, float eps=1e-08) -> Tensor",
        cosine_similarity>();

}  // namespace taper
