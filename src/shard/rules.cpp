#include "shard/rules.h"

#include <numeric>

#include "ops/ops.h"
#include "ops/products/matmul.h"
#include "ops/sizes.h"
#include "shard/redistribute.h"

namespace taper::shard {
namespace {

// A cut through one port of a node. `block` is the length of one of its blocks.
struct Probe {
  int64_t size(int64_t at_port, int64_t at_dim) const { return ports[at_port].size(at_dim).bits(); }

  // The cut with blocks as long, through another port or dimension.
  Placement through(int64_t at_port, int64_t at_dim) const {
    return Placement::shard(at_dim, size(at_port, at_dim) / block);
  }

  const Node& node;
  Values ports;
  int64_t port;
  int64_t dim;
  int64_t block;
};

using SplitRule = Split (*)(const Probe&);

Split all_alike(const Probe& cut) {
  Split split;
  for (int64_t port = 0; port < std::ssize(cut.ports); ++port) {
    if (cut.dim >= cut.ports[port].rank() || cut.size(port, cut.dim) % cut.block != 0) return {};
    split.push_back(cut.through(port, cut.dim));
  }
  return split;
}

// The argument at `kDimArg` names the dimension that the operator works along.
template <int kDimArg>
Split across(const Probe& cut) {
  return cut.dim == cut.node.args[kDimArg].integer() ? Split() : all_alike(cut);
}

// The operator works within the last `kInner` dimensions of its first operand.
template <int kInner>
Split by_batch(const Probe& cut) {
  return cut.dim < cut.ports[0].rank() - kInner ? all_alike(cut) : Split();
}

// A block spans the same run of elements on both sides.
Split reshape_split(const Probe& cut) {
  if (cut.ports[0].numel().is(0)) return {};
  const int64_t other = 1 - cut.port;
  int64_t block = cut.block * product(cut.ports[cut.port].shape().slice(cut.dim + 1)).bits();
  int64_t dim = cut.ports[other].rank() - 1;
  for (; block > cut.size(other, dim) && block % cut.size(other, dim) == 0; --dim)
    block /= cut.size(other, dim);
  if (cut.size(other, dim) % block != 0 || std::gcd(block, cut.block) == 1) return {};
  Split split(2, cut.through(cut.port, cut.dim));
  split[other] = Placement::shard(dim, cut.size(other, dim) / block);
  return split;
}

Split permute_split(const Probe& cut) {
  const Ints order = cut.node.args[1].integers();
  const int64_t to = cut.port == 1 ? cut.dim : inverse_order(order)[cut.dim];
  return {cut.through(0, order[to]), cut.through(1, to)};
}

Split expand_split(const Probe& cut) {
  return cut.size(0, cut.dim) == 1 ? Split{{}, cut.through(1, cut.dim)} : all_alike(cut);
}

// Along its own dimension it may take whole blocks, as when queries, keys and values come from one product.
Split slice_split(const Probe& cut) {
  const std::span<const Arg> args = cut.node.args;
  const SymInt start = args[2].size();
  const bool takes_blocks = start.is_constant() && start.bits() % cut.block == 0 && args[4].size().is(1);
  return takes_blocks ? all_alike(cut) : across<1>(cut);
}

template <Reduction kReduction>
Split reduction_split(const Probe& cut) {
  const bool is_reduced = cut.size(1, cut.dim) == 1;
  return is_reduced ? Split{cut.through(0, cut.dim), Placement::partial(kReduction)} : all_alike(cut);
}

Split matmul_split(const Probe& cut) {
  const int64_t rows = cut.ports[0].rank() - 2;
  const int64_t columns = rows + 1;
  if (cut.dim < rows) return all_alike(cut);
  if (cut.dim == rows && cut.port != 1) return {cut.through(0, rows), {}, cut.through(2, rows)};
  if (cut.dim == columns && cut.port != 0) return {{}, cut.through(1, columns), cut.through(2, columns)};
  return {cut.through(0, columns), cut.through(1, rows), Placement::partial()};
}

Split gather_split(const Probe& cut) {
  if (cut.dim != cut.node.args[1].integer()) return all_alike(cut);
  if (cut.port > 0) return {{}, cut.through(1, cut.dim), cut.through(2, cut.dim)};
  return cut.block == cut.size(0, cut.dim) ? Split{cut.through(0, cut.dim), {}, Placement::partial()}
                                           : Split();
}

Split fft_split(const Probe& cut) { return cut.dim == 1 ? Split() : all_alike(cut); }

Split check_split(const Probe& cut) {
  return cut.port == 1 ? Split() : Split{cut.through(0, cut.dim), {}, cut.through(2, cut.dim)};
}

Split search_split(const Probe& cut) {
  if (cut.dim < cut.ports[0].rank() - 1) return all_alike(cut);
  return cut.port == 0 ? Split() : Split{{}, cut.through(1, cut.dim), cut.through(2, cut.dim)};
}

// By sample: the second dimension of the inputs, the states and the results.
template <int kStates>
Split recurrent_split(const Probe& cut) {
  Split split(cut.ports.size());
  const int64_t count = std::ssize(split);
  for (int64_t port = 0; port < count; ++port) {
    const bool has_samples = port == 0 || (port >= 2 && port < 2 + kStates) || port >= count - kStates;
    if (has_samples) split[port] = cut.through(port, 1);
  }
  return cut.dim == 1 && split[cut.port].is_shard() ? split : Split();
}

struct NamedRule {
  std::string_view name;
  SplitRule split;
};

// By name, so that the table links no operator.
constexpr auto kSplitRules = std::to_array<NamedRule>({
    {"taper::input", all_alike},
    {"taper::constant", all_alike},
    {"taper::reshape", reshape_split},
    {"taper::permute", permute_split},
    {"taper::expand", expand_split},
    {"taper::slice", slice_split},
    {"taper::window", across<1>},
    {"taper::diagonal", by_batch<2>},
    {"taper::concat", all_alike},
    {"taper::insert", across<2>},
    {"taper::sum", reduction_split<Reduction::kSum>},
    {"taper::prod", reduction_split<Reduction::kProd>},
    {"taper::amax", reduction_split<Reduction::kMax>},
    {"taper::amin", reduction_split<Reduction::kMin>},
    {"taper::matmul", matmul_split},
    {"taper::gather", gather_split},
    {"taper::scatter", across<1>},
    {"taper::scatter_combine", across<1>},
    {"taper::check", check_split},
    {"taper::search_sorted", search_split},
    {"taper::lstm_steps", recurrent_split<2>},
    {"taper::gru_steps", recurrent_split<1>},
    {"taper::cumsum", by_batch<1>},
    {"taper::cumprod", by_batch<1>},
    {"taper::log_cumsum_exp", by_batch<1>},
    {"taper::running_extreme", by_batch<1>},
    {"taper::order", by_batch<1>},
    {"taper::pivot_order", by_batch<1>},
    {"taper::fft", fft_split},
    {"taper::lu", by_batch<2>},
    {"taper::cholesky", by_batch<2>},
    {"taper::qr", by_batch<2>},
    {"taper::ldl", by_batch<2>},
    {"taper::solve_ldl", by_batch<2>},
    {"taper::solve_triangle", by_batch<2>},
    {"taper::symmetric_eigen", by_batch<2>},
    {"taper::general_eigen", by_batch<2>},
    {"taper::svd", by_batch<2>},
    {"taper::matrix_exp", by_batch<2>},
});

SplitRule rule_of(const Operator& op) {
  if (op.role == Role::kPointwise) return all_alike;
  const auto* found = std::ranges::find(kSplitRules, op.name(), &NamedRule::name);
  return found != kSplitRules.end() ? found->split : nullptr;
}

// Each rank looks up the indices that fall into its own rows.
Value look_up_own_rows(const Node& node, Value rows, Value index, const Placement& cut,
                       const MeshAxis& axis) {
  const Shape shape = index.shape();
  if (index.node().op == &kExpand) index = index.node().operand(0);
  const SymInt total = node.operand(0).size(cut.dim);
  index = checked(index, (index >= 0) & (index < total), text("an index is out of range for {} rows", total));
  const Value own = index - total / cut.units * share_of(cut.units, axis.size, axis.rank).first;
  const Value is_here = (own >= 0) & (own < rows.size(cut.dim));
  const Value found = call(kGather, {rows, cut.dim, broadcast_to(where(is_here, own, 0), shape)});
  return where(is_here, found, neutral(found.type(), Reduction::kSum));
}

}  // namespace

bool has_rule(const Operator& op) { return rule_of(op) != nullptr; }

std::vector<Value> ports_of(const Node& node) {
  std::vector<Value> ports;
  node.for_each_operand([&](const Arg& operand) { ports.push_back(operand.tensor()); });
  ports.insert(ports.end(), node.results.begin(), node.results.end());
  return ports;
}

Split split_through(const Node& node, Values ports, int64_t port, const Placement& cut) {
  const SplitRule rule = rule_of(*node.op);
  if (rule == nullptr) return {};
  const Split split = rule({node, ports, port, cut.dim, ports[port].size(cut.dim).bits() / cut.blocks});
  const auto is_of_nothing = [](const Placement& placement) { return placement.blocks == 0; };
  return std::ranges::any_of(split, is_of_nothing) ? Split() : split;
}

bool passes_partial_sums(const Node& node) {
  const std::array linear = {&kReshape, &kPermute, &kSlice, &kSum, &kNeg, &kAdd, &kSub};
  return std::ranges::find(linear, node.op) != linear.end();
}

std::span<Arg> with_operands(const Node& node, Values operands) {
  const std::span<Arg> args = Tracer::current().region().copy<Arg>(node.args);
  const Value* next = operands.data();
  for (Arg& arg : args) {
    if (arg.kind() == Arg::Kind::kList) {
      const Arg own = Arg::list(arg.items().size());
      std::ranges::copy(arg.items(), own.items().begin());
      arg = own;
    }
    for (Arg& item : arg.flat()) {
      if (item.kind() == Arg::Kind::kTensor) item = *next++;
    }
  }
  return args;
}

std::vector<Value> apply_split(const Node& node, const Split& split, Values operands, const MeshAxis& axis) {
  const std::span<const Placement> placed = std::span(split).subspan(operands.size());
  const auto result_type = [&](size_t at) { return local_type(node.results[at].type(), placed[at], axis); };
  const auto cut = std::ranges::find_if(split, &Placement::is_shard);
  std::vector<Value> results;
  if (cut != split.end() && share_of(cut->units, axis.size, axis.rank).count == 0) {
    for (size_t at = 0; at < placed.size(); ++at)
      results.push_back(neutral(result_type(at), placed[at].reduction));
    return results;
  }
  if (node.op == &kGather && placed[0].is_partial())
    return {look_up_own_rows(node, operands[0], operands[1], *cut, axis)};
  const std::span<Arg> args = with_operands(node, operands);
  if (node.op == &kReshape || node.op == &kExpand) args[1] = result_type(0).shape;
  if (node.op == &kSlice && placed[0].is_shard() && placed[0].dim == args[1].integer()) {
    const SymInt length = result_type(0).shape[placed[0].dim];
    args[2] = args[2].size() / (args[3].size() / placed[0].blocks) * (length / placed[0].blocks);
    args[3] = length;
  }
  const Arg made = call_boxed(*node.op, args);
  for (const Arg& result : made.flat()) results.push_back(result.tensor());
  return results;
}

}  // namespace taper::shard
