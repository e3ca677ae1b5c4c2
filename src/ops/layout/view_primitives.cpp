// Each view primitive has a shape rule, a rule for its strides, and what a write through it does.
#include <numeric>
#include "graph/layout.h"
#include "graph/sharding.h"
#include "ops/ops.h"

namespace taper {
namespace {

TensorType reshape_type(Value x, const Shape& shape) {
  for (const SymInt size : shape) require(size >= 0, "{} is not a shape", shape);
  require(product(shape) == x.numel(), "{} cannot be reshaped to {}", x, shape);
  return {x.dtype(), shape};
}

// Each run of dimensions that is contiguous in the operand must be made up of whole dimensions of the result.
bool reshape_layout(const Node& node, bool exact, Layout& layout) {
  const auto holds = [&](SymBool condition) { return exact ? decided_true(condition) : known(condition); };
  const Shape& from = node.operand(0).shape();
  const Shape& to = node.result().shape();
  Ints dims;
  for (int64_t dim = 0; dim < from.size(); ++dim) {
    if (!holds(from[dim] == 1)) dims.push_back(dim);
  }
  Shape strides = Shape::filled(to.size(), 1);
  int64_t next = to.size() - 1;
  for (int64_t at = dims.size() - 1; at >= 0 && !holds(product(from) == 0); --at) {
    const SymInt base = layout.strides[dims[at]];
    SymInt run = from[dims[at]];
    while (at > 0 && holds(layout.strides[dims[at - 1]] == base * run)) run = run * from[dims[--at]];
    for (SymInt covered = 1; at == 0 ? next >= 0 : !holds(covered == run); covered = covered * to[next--]) {
      if (next < 0) return false;
      strides[next] = base * covered;
    }
  }
  layout.strides = strides;
  return true;
}

Value write_reshape(const Node& /*node*/, Value operand, Value content) {
  return reshape(content, operand.shape());
}

TensorType permute_type(Value x, const Ints& order) {
  TensorType type{x.dtype(), {}};
  uint32_t seen = 0;
  for (const int64_t dim : order) {
    type.shape.push_back(x.size(dim));
    seen |= 1U << wrap_dim(dim, x.rank());
  }
  if (order.size() != x.rank() || seen + 1 != 1U << x.rank())
    fail("{} is no order of the dimensions of {}", order, x);
  return type;
}

bool permute_layout(const Node& node, bool /*exact*/, Layout& layout) {
  Shape strides;
  for (const int64_t dim : node.args[1].integers()) strides.push_back(layout.strides[dim]);
  layout.strides = strides;
  return true;
}

Value write_permute(const Node& node, Value /*operand*/, Value content) {
  return permute(content, inverse_order(node.args[1].integers()));
}

TensorType expand_type(Value x, const Shape& shape) {
  for (int64_t dim = 0; dim < shape.size(); ++dim) {
    const SymInt size = x.size(dim);
    const bool stretches = known(size == 1) || (!decided_true(size == shape[dim]) && decided_true(size == 1));
    require(stretches ? shape[dim] >= 0 : size == shape[dim], "{} cannot be broadcast to {}", x, shape);
  }
  return {x.dtype(), shape};
}

bool expand_layout(const Node& node, bool /*exact*/, Layout& layout) {
  for (int64_t dim = 0; dim < layout.strides.size(); ++dim) {
    if (known(node.operand(0).size(dim) == 1)) layout.strides[dim] = 0;
  }
  return true;
}

TensorType slice_type(Value x, int64_t dim, SymInt start, SymInt length, SymInt step) {
  const SymInt size = x.size(dim);
  const SymInt last = start + (length - 1) * step;
  const SymBool inside = (start >= 0) & (start < size) & (last >= 0) & (last < size);
  require((length >= 0) & (inside | (length == 0)), "{} items from index {} do not fit in dimension {} of {}",
          length, start, dim, x);
  return {x.dtype(), x.shape().with(dim, length)};
}

bool slice_layout(const Node& node, bool /*exact*/, Layout& layout) {
  SymInt& stride = layout.strides[node.args[1].integer()];
  layout.offset = layout.offset + stride * node.args[2].size();
  stride = stride * node.args[4].size();
  return true;
}

Value write_slice(const Node& node, Value operand, Value content) {
  return insert_slice(operand, content, node.args[1].integer(), node.args[2].size(), node.args[4].size());
}

TensorType window_type(Value x, int64_t dim, SymInt size, SymInt step, SymInt dilation) {
  require((size >= 0) & (step > 0) & (dilation > 0), "a window's size, step and dilation must be positive");
  const SymInt room = x.size(dim) - (size - 1) * dilation - 1;
  require(room >= 0, "a window of {} does not fit in dimension {} of {}", size, dim, x);
  TensorType type{x.dtype(), x.shape().with(dim, room / step + 1)};
  type.shape.push_back(size);
  return type;
}

bool window_layout(const Node& node, bool /*exact*/, Layout& layout) {
  SymInt& stride = layout.strides[node.args[1].integer()];
  layout.strides.push_back(stride * node.args[4].size());
  stride = stride * node.args[3].size();
  return true;
}

TensorType diagonal_type(Value x) {
  require(x.size(-2) == x.size(-1), "{} is not square", x);
  return {x.dtype(), x.shape().slice(0, x.rank() - 1)};
}

bool diagonal_layout(const Node& /*node*/, bool /*exact*/, Layout& layout) {
  const SymInt last = layout.strides.back();
  layout.strides.erase(layout.strides.size() - 1);
  layout.strides.back() = layout.strides.back() + last;
  return true;
}

// The same view of the elements' positions tells where each one goes.
Value write_diagonal(const Node& node, Value operand, Value content) {
  const Value positions = replay(node, reshape(iota(operand.numel()), operand.shape()));
  return reshape(scatter(flatten(operand), 0, flatten(positions), flatten(content)), operand.shape());
}

constexpr ViewRules kReshapeRules{reshape_layout, write_reshape};
constexpr ViewRules kPermuteRules{permute_layout, write_permute};
constexpr ViewRules kExpandRules{expand_layout, nullptr};
constexpr ViewRules kSliceRules{slice_layout, write_slice};
constexpr ViewRules kWindowRules{window_layout, nullptr};
constexpr ViewRules kDiagonalRules{diagonal_layout, write_diagonal};

// A block spans the same run of elements on both sides.
shard::Split reshape_split(const shard::Cut& cut) {
  if (cut.ports[0].numel().is(0)) return {};
  const int64_t other = 1 - cut.port;
  SymInt block = cut.block * product(cut.ports[cut.port].shape().slice(cut.dim + 1));
  for (int64_t dim = cut.ports[other].rank() - 1; dim >= 0; --dim) {
    if (const std::optional<SymInt> blocks = shard::exact_quotient(cut.size(other, dim), block)) {
      if (std::gcd(shard::most_units_in(block), shard::most_units_in(cut.block)) == 1) break;
      shard::Split split(2, cut.through(cut.port, cut.dim));
      split[other] = shard::Placement::shard(dim, *blocks);
      return split;
    }
    const std::optional<SymInt> outer = shard::exact_quotient(block, cut.size(other, dim));
    if (!outer) break;
    block = *outer;
  }
  return {};
}

shard::Split permute_split(const shard::Cut& cut) {
  const Ints order = cut.node.args[1].integers();
  const int64_t to = cut.port == 1 ? cut.dim : inverse_order(order)[cut.dim];
  return {cut.through(0, order[to]), cut.through(1, to)};
}

shard::Split expand_split(const shard::Cut& cut) {
  return cut.size(0, cut.dim).is(1) ? shard::Split{{}, cut.through(1, cut.dim)} : shard::all_alike(cut);
}

// Along its own dimension it may take whole blocks, as when queries, keys and values come from one product.
shard::Split slice_split(const shard::Cut& cut) {
  const std::span<const Arg> args = cut.node.args;
  const bool takes_blocks = shard::exact_quotient(args[2].size(), cut.block) && args[4].size().is(1);
  return takes_blocks ? shard::all_alike(cut) : shard::across<1>(cut);
}

Arg with_own_shape(const shard::Part& part) {
  part.args[1] = part.type.shape;
  return {};
}

Arg with_own_blocks(const shard::Part& part) {
  const shard::Placement& cut = part.split[1];
  const std::span<Arg> args = part.args;
  if (!cut.is_shard() || cut.dim != args[1].integer()) return {};
  const SymInt length = part.type.shape[cut.dim];
  args[2] = args[2].size() / (args[3].size() / cut.blocks) * (length / cut.blocks);
  args[3] = length;
  return {};
}

}  // namespace

extern constexpr Operator kReshape =
    def<"taper::reshape(Tensor x, SymInt[] shape) -> Tensor", reshape_type>(kReshapeRules);
extern constexpr ShardingRule kReshapeSharding = sharding(kReshape, reshape_split, with_own_shape);
extern constexpr Operator kPermute =
    def<"taper::permute(Tensor x, int[] order) -> Tensor", permute_type>(kPermuteRules);
extern constexpr ShardingRule kPermuteSharding = sharding(kPermute, permute_split);
extern constexpr Operator kExpand =
    def<"taper::expand(Tensor x, SymInt[] shape) -> Tensor", expand_type>(kExpandRules);
extern constexpr ShardingRule kExpandSharding = sharding(kExpand, expand_split, with_own_shape);
extern constexpr Operator kSlice =
    def<"taper::slice(Tensor x, int dim, SymInt start, SymInt length, SymInt step) -> Tensor", slice_type>(
        kSliceRules);
extern constexpr ShardingRule kSliceSharding = sharding(kSlice, slice_split, with_own_blocks);
extern constexpr Operator kWindow =
    def<"taper::window(Tensor x, int dim, SymInt size, SymInt step, SymInt dilation) -> Tensor", window_type>(
        kWindowRules);
extern constexpr ShardingRule kWindowSharding = sharding(kWindow, shard::across<1>);
extern constexpr Operator kDiagonal =
    def<"taper::diagonal(Tensor x) -> Tensor", diagonal_type>(kDiagonalRules);
extern constexpr ShardingRule kDiagonalSharding = sharding(kDiagonal, shard::by_batch<2>);

}  // namespace taper
