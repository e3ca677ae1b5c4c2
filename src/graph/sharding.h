// A primitive's sharding rule: given a cut through one of its tensors, how the others must lie over the ranks
// for it to need no communication. A primitive without one runs replicated.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/graph.h"

namespace taper {
namespace shard {

// These two hold for every value of the symbols, and assume nothing: 6 * n has 6 units, and n has one.
std::optional<SymInt> exact_quotient(SymInt size, SymInt divisor);
int64_t most_units_in(SymInt size);

enum class Reduction : uint8_t { kSum, kProd, kMax, kMin };

struct Placement {
  enum class Kind : uint8_t { kReplicate, kShard, kPartial };

  static Placement shard(int64_t dim, SymInt blocks = 1, int64_t units = 0) {
    return {Kind::kShard, Reduction::kSum, dim, blocks, units};
  }
  static Placement partial(Reduction reduction = Reduction::kSum) { return {Kind::kPartial, reduction}; }

  bool is_whole() const { return kind == Kind::kReplicate; }
  bool is_shard() const { return kind == Kind::kShard; }
  bool is_partial() const { return kind == Kind::kPartial; }
  bool same_cut(const Placement& other) const {
    return is_shard() && other.is_shard() && dim == other.dim && blocks.is(other.blocks);
  }
  bool operator==(const Placement& other) const {
    return kind == other.kind && reduction == other.reduction && dim == other.dim &&
           blocks.is(other.blocks) && units == other.units;
  }

  Kind kind = Kind::kReplicate;
  Reduction reduction = Reduction::kSum;

  // The dimension is `blocks` blocks of `units` equal units each. A rank has the same units of every block,
  // which is what lets a shard of heads survive a reshape that merges them with the batch.
  int64_t dim = 0;
  SymInt blocks = 1;
  int64_t units = 0;
};

// One for each of a node's tensor operands, and then for each of its results.
using Split = std::vector<Placement>;

// A cut through one port of a node. Its ports are its tensor operands, and then its results.
struct Cut {
  SymInt size(int64_t at_port, int64_t at_dim) const { return ports[at_port].size(at_dim); }

  // The cut with blocks as long, through another port or dimension. It has none if they do not fit.
  Placement through(int64_t at_port, int64_t at_dim) const {
    return Placement::shard(at_dim, exact_quotient(size(at_port, at_dim), block).value_or(0));
  }

  const Node& node;
  Values ports;
  int64_t port;
  int64_t dim;
  SymInt block;  // the length of one of its blocks
};

// Through the same dimension of every port. It is the rule of every elementwise operator.
Split all_alike(const Cut& cut);

// The argument at `kDimArg` names the dimension that the operator works along.
template <int kDimArg>
Split across(const Cut& cut) {
  return cut.dim == cut.node.args[kDimArg].integer() ? Split() : all_alike(cut);
}

// The operator works within the last `kInner` dimensions of its first operand.
template <int kInner>
Split by_batch(const Cut& cut) {
  return cut.dim < cut.ports[0].rank() - kInner ? all_alike(cut) : Split();
}

// One rank's part of a node.
struct Part {
  const Node& whole;
  const Split& split;
  std::span<Arg> args;  // the node's, with this rank's operands in them
  TensorType type;      // of its first result
  int64_t first_unit;   // of those that it holds
};

}  // namespace shard

struct ShardingRule : Entry {
  shard::Split (*split)(const shard::Cut& cut) = nullptr;  // empty where there is no way

  // For an operator with arguments that depend on the cut. It changes those, or else builds the results.
  Arg (*localize)(const shard::Part& part) = nullptr;
};

constexpr ShardingRule sharding(const Operator& op, shard::Split (*split)(const shard::Cut&),
                                Arg (*localize)(const shard::Part&) = nullptr) {
  return {{Entry::Kind::kSharding, std::nullopt, &op}, split, localize};
}

}  // namespace taper
