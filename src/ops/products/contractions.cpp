// einsum and the products that are special cases of it. Each pair of factors becomes one matrix product.
#include <algorithm>
#include <array>
#include <vector>

#include "ops/elementwise/arithmetic.h"
#include "ops/ops.h"
#include "ops/products/matmul.h"

namespace taper {
namespace {

// A letter is its own label, and the dimensions under an ellipsis take those below kMaxRank.
constexpr int64_t kLabelCount = 128;

// A tensor with a label for each dimension.
struct Factor {
  Value x;
  Ints labels;

  int64_t find(int64_t label) const { return std::ranges::find(labels, label) - labels.begin(); }
  bool has(int64_t label) const { return find(label) < labels.size(); }
  SymInt size(int64_t label) const { return x.size(find(label)); }
};

using LabelCounts = std::array<int64_t, kLabelCount>;

void count_labels(const Ints& labels, int64_t step, LabelCounts& counts) {
  for (const int64_t label : labels) counts[label] += step;
}

void take_diagonals(Factor& factor) {
  for (int64_t dim = factor.labels.size() - 1; dim > 0; --dim) {
    const int64_t first = factor.find(factor.labels[dim]);
    if (first == dim) continue;
    factor.x = move_dim(main_diagonal(move_dim(move_dim(factor.x, dim, -1), first, -1)), -1, first);
    factor.labels.erase(dim);
  }
}

// Leaves out the dimensions of size 1 that stand against larger ones.
void drop_broadcast_dims(std::vector<Factor>& factors) {
  std::vector<SymInt> sizes(kLabelCount, 1);
  for (const Factor& factor : factors) {
    for (const int64_t label : factor.labels)
      sizes[label] = broadcast_shapes({sizes[label]}, {factor.size(label)})[0];
  }
  for (Factor& factor : factors) {
    for (int64_t dim = factor.labels.size() - 1; dim >= 0; --dim) {
      const SymInt size = factor.x.size(dim);
      if (decided_true(size == sizes[factor.labels[dim]]) || !decided_true(size == 1)) continue;
      factor.x = drop_dim(factor.x, dim);
      factor.labels.erase(dim);
    }
  }
}

// Sums over the labels that neither `partner` nor anything later uses.
void sum_private_dims(Factor& factor, const Factor& partner, const LabelCounts& later) {
  Ints dims;
  for (int64_t dim = factor.labels.size() - 1; dim >= 0; --dim) {
    if (later[factor.labels[dim]] > 0 || partner.has(factor.labels[dim])) continue;
    dims.push_back(dim);
    factor.labels.erase(dim);
  }
  if (dims.empty()) return;
  // PyTorch only calls sum, which widens integers, where there is something to add.
  const bool widens = !is_float(factor.x.dtype()) && !decided_true(reduced_count(factor.x, dims) == 1);
  factor.x = sum(widens ? accumulating(factor.x, {}) : factor.x, dims);
}

Value in_label_order(const Factor& factor, const Ints& labels) {
  Ints order;
  for (const int64_t label : labels) order.push_back(factor.find(label));
  return permute(factor.x, order);
}

Ints joined_labels(Ints first, const Ints& second, const Ints& third) {
  first.append(second);
  first.append(third);
  return first;
}

// [batch..., rows, columns]
Value as_matrices(const Factor& factor, const Ints& batch, const Ints& rows, const Ints& columns) {
  const Value x = in_label_order(factor, joined_labels(batch, rows, columns));
  Shape shape = x.shape().slice(0, batch.size());
  shape.push_back(product(x.shape().slice(batch.size(), batch.size() + rows.size())));
  shape.push_back(product(x.shape().slice(batch.size() + rows.size())));
  return reshape(x, shape);
}

Factor multiply_factors(Factor a, Factor b, const LabelCounts& later) {
  sum_private_dims(a, b, later);
  sum_private_dims(b, a, later);
  Ints batch, rows, inner, columns;
  for (const int64_t label : a.labels)
    (!b.has(label) ? rows : later[label] > 0 ? batch : inner).push_back(label);
  for (const int64_t label : b.labels) {
    if (!a.has(label)) columns.push_back(label);
  }
  const Ints labels = joined_labels(batch, rows, columns);
  Shape shape;
  for (const int64_t label : labels) shape.push_back((a.has(label) ? a : b).size(label));
  Value left = as_matrices(a, batch, rows, inner);
  Value right = as_matrices(b, batch, inner, columns);
  promote_together(left, right);
  return {reshape(inner.empty() ? left * right : matmul(left, right), shape), labels};
}

// `path` lists pairs of positions among the factors that are left, and each product joins them at the end.
// Without one, the product runs from left to right.
Value contract(std::vector<Factor> factors, const Ints& output, std::span<const SymInt> path = {}) {
  if (!path.empty() && path.size() != 2 * (factors.size() - 1)) fail("the path does not fit the operands");
  for (Factor& factor : factors) take_diagonals(factor);
  drop_broadcast_dims(factors);
  LabelCounts later{};
  count_labels(output, 1, later);
  if (factors.size() == 1 && factors[0].labels.size() > output.size()) {
    factors[0].x = accumulating(factors[0].x, {});
    sum_private_dims(factors[0], {}, later);
  }
  for (const Factor& factor : factors) count_labels(factor.labels, 1, later);
  const auto remove = [&](int64_t at) {
    if (at < 0 || at >= std::ssize(factors)) fail("the path does not fit the operands");
    const Factor factor = factors[at];
    factors.erase(factors.begin() + at);
    count_labels(factor.labels, -1, later);
    return factor;
  };
  for (size_t step = 0; factors.size() > 1; step += 2) {
    const int64_t first = path.empty() ? 0 : path[step].fixed();
    const int64_t second = path.empty() ? 1 : path[step + 1].fixed();
    if (first == second) fail("the path does not fit the operands");
    const Factor b = remove(std::max(first, second));
    const Factor a = remove(std::min(first, second));
    const Factor both = multiply_factors(a, b, later);
    count_labels(both.labels, 1, later);
    factors.insert(path.empty() ? factors.begin() : factors.end(), both);
  }
  return in_label_order(factors[0], output);
}

int64_t letter_count(std::string_view subscripts) {
  return std::ranges::count_if(subscripts, [](char letter) { return letter != '.' && letter != ' '; });
}

// An ellipsis stands for `hidden` dimensions, which line up from the right.
Ints parse_subscripts(std::string_view subscripts, int64_t hidden) {
  Ints labels;
  bool seen_ellipsis = false;
  for (size_t at = 0; at < subscripts.size(); ++at) {
    const char letter = subscripts[at];
    if (!seen_ellipsis && subscripts.substr(at).starts_with("...")) {
      for (int64_t back = hidden; back > 0; --back) labels.push_back(kMaxRank - back);
      seen_ellipsis = true;
      at += 2;
    } else if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z')) {
      labels.push_back(letter);
    } else if (letter != ' ') {
      fail("'{}' is not a list of subscripts", subscripts);
    }
  }
  return labels;
}

Value einsum(std::string_view equation, Values operands, Maybe<std::span<const SymInt>> path) {
  const size_t arrow = equation.find("->");
  std::string_view inputs = equation.substr(0, arrow);
  if (std::ranges::count(inputs, ',') + 1 != std::ssize(operands))
    fail("'{}' does not fit {} operands", equation, std::ssize(operands));
  std::vector<Factor> factors;
  LabelCounts counts{};
  int64_t most_hidden = 0;
  for (const Value x : operands) {
    const std::string_view subscripts = inputs.substr(0, inputs.find(','));
    inputs.remove_prefix(std::min(subscripts.size() + 1, inputs.size()));
    const int64_t hidden = x.rank() - letter_count(subscripts);
    factors.push_back({x, parse_subscripts(subscripts, hidden)});
    if (factors.back().labels.size() != x.rank()) fail("the subscripts '{}' do not fit {}", subscripts, x);
    count_labels(factors.back().labels, 1, counts);
    most_hidden = std::max(most_hidden, hidden);
  }
  const bool implicit = arrow == std::string_view::npos;
  Ints output = parse_subscripts(implicit ? "..." : equation.substr(arrow + 2), most_hidden);
  for (int64_t label = kMaxRank; implicit && label < kLabelCount; ++label) {
    if (counts[label] == 1) output.push_back(label);
  }
  for (const int64_t label : output) {
    if (std::exchange(counts[label], 0) == 0)
      fail("the output of '{}' repeats a subscript, or has a new one", equation);
  }
  return contract(std::move(factors), output, path.value_or(std::span<const SymInt>()));
}

Value tensordot(Value a, Value b, const Ints& a_dims, const Ints& b_dims) {
  if (a_dims.size() != b_dims.size()) fail("{} and {} must pair up", a_dims, b_dims);
  if (!a_dims.empty() && std::min(a.rank(), b.rank()) == 0)
    fail("a zero-dimensional tensor has nothing to contract");
  Ints output = dims_outside(a_dims, a.rank());
  Ints b_labels = identity_order(b.rank());
  for (const int64_t dim : dims_outside(b_dims, b.rank())) output.push_back(b_labels[dim] += kMaxRank);
  for (int64_t at = 0; at < a_dims.size(); ++at)
    b_labels[wrap_dim(b_dims[at], b.rank())] = wrap_dim(a_dims[at], a.rank());
  return cast(contract({{a, identity_order(a.rank())}, {b, b_labels}}, output), result_type({a, b}));
}

Value inner_product(Value a, Value b) {
  if (a.rank() == 0 || b.rank() == 0) return a * b;
  require(a.size(-1) == b.size(-1), "{} and {} must end in the same size", a, b);
  return tensordot(a, b, {-1}, {-1});
}

Value bilinear(Value a, Value b, Value weight, Maybe<Value> bias) {
  require_rank(weight, 3, 3);
  require((a.size(-1) == weight.size(1)) & (b.size(-1) == weight.size(2)),
          "{} and {} do not fit a weight of {}", a, b, weight);
  require_same_shape(a.shape().slice(0, a.rank() - 1), b.shape().slice(0, b.rank() - 1));
  const Value y = einsum("...i,oij,...j->...o", std::array{a, weight, b}, {});
  return bias ? y + *bias : y;
}

// Each operand lacks the dimensions in its list.
Value trilinear(Value a, Value b, Value c, const Ints& a_lacks, const Ints& b_lacks, const Ints& c_lacks,
                const Ints& summed, int64_t /*unroll_dim*/) {
  const int64_t rank = a.rank() + a_lacks.size();
  const std::vector<Factor> factors = {
      {a, dims_outside(a_lacks, rank)}, {b, dims_outside(b_lacks, rank)}, {c, dims_outside(c_lacks, rank)}};
  for (const Factor& factor : factors) require_rank(factor.x, factor.labels.size(), factor.labels.size());
  return contract(factors, dims_outside(summed, rank));
}

Value kron(Value a, Value b) {
  const int64_t rank = std::max(a.rank(), b.rank());
  Shape a_shape, b_shape, shape;
  for (int64_t back = rank; back > 0; --back) {
    const SymInt outer = back <= a.rank() ? a.size(-back) : 1;
    const SymInt within = back <= b.rank() ? b.size(-back) : 1;
    a_shape.append(Shape{outer, 1});
    b_shape.append(Shape{1, within});
    shape.push_back(outer * within);
  }
  return reshape(reshape(a, a_shape) * reshape(b, b_shape), shape);
}

// Without a dimension, the first of size 3.
Value cross(Value a, Value b, Maybe<int64_t> given_dim) {
  int64_t dim = given_dim.value_or(0);
  while (!given_dim && dim + 1 < a.rank() && a.size(dim) != 3) ++dim;
  require_rank(b, a.rank(), a.rank());
  require((a.size(dim) == 3) & (b.size(dim) == 3), "dimension {} of {} and {} must have size 3", dim, a, b);
  const auto turned = [&](Value x, int64_t by) { return slice(concat({x, x}, dim), dim, by, 3); };
  return turned(a, 1) * turned(b, 2) - turned(a, 2) * turned(b, 1);
}

Value cross_along(Value a, Value b, int64_t dim) { return cross(a, b, dim); }

}  // namespace

extern constexpr Operator kAtenEinsum =
    def<"aten::einsum(str equation, Tensor(a)[] tensors, *, int[]? path=None) -> Tensor(a)", einsum>();
extern constexpr Operator kAtenTensordot =
    def<"aten::tensordot(Tensor self, Tensor other, int[] dims_self, int[] dims_other) -> Tensor",
        tensordot>();
extern constexpr Operator kAtenInner =
    def<"aten::inner(Tensor self, Tensor other) -> Tensor", inner_product>();
extern constexpr Operator kAtenBilinear =
    def<"aten::bilinear(Tensor input1, Tensor input2, Tensor weight, Tensor? bias=None) -> Tensor",
        bilinear>();
extern constexpr Operator kAtenTrilinear =
    def<"aten::_trilinear(Tensor i1, Tensor i2, Tensor i3, int[] expand1, int[] expand2, int[] expand3, "
        "int[] sumdim, int unroll_dim=1) -> Tensor",
        trilinear>();
extern constexpr Operator kAtenKron = def<"aten::kron(Tensor self, Tensor other) -> Tensor", kron>();
extern constexpr Operator kAtenLinalgCross =
    def<"aten::linalg_cross(Tensor self, Tensor other, *, int dim=-1) -> Tensor", cross_along>();
extern constexpr Operator kAtenCross =
    def<"aten::cross(Tensor self, Tensor other, int? dim=None) -> Tensor", cross>();

}  // namespace taper
