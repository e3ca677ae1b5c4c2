// Groups elementwise nodes into chains, each of which runs as one step and stores only its last value.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "kernels/elementwise/chain.h"

namespace taper {

class PlanWriter;

class Chains {
 public:
  // It numbers the nodes by their place in `graph`.
  explicit Chains(Graph& graph);
  ~Chains();

  // Whether the node ends a chain that should run now. Otherwise a later node of its chain computes it, or
  // it is_deferred.
  bool is_due(const Node& node) const {
    return links_[node.position].chain == node.position && !is_deferred(node);
  }

  // Whether it ends a chain whose only user copies it, so that it can be written straight to its place there.
  bool is_deferred(const Node& node) const;

  // What the chain that ends in `last` reads.
  Dims<Value> inputs(const Node& last) const;

  // Its kernels::Instructions. `link_loop` gives the place of a node's loop among the plan's.
  using LinkLoop = uint16_t(const Node& node, PlanWriter& writer, std::string& missing);
  std::string program(const Node& last, LinkLoop* link_loop, PlanWriter& writer, std::string& missing);

 private:
  static constexpr int64_t kNone = -1;
  static constexpr int64_t kSeveral = -2;

  // One for each node. A chain goes by the position of its last node, and any other node is a chain of its
  // own.
  struct Link {
    int64_t chain = kNone;
    int64_t user = kNone;         // the one chain that reads it, or kSeveral
    int64_t latest_user = kNone;  // the chain that it was last counted as an input of
    int64_t reads = 0;
    int64_t next = kNone;  // in its chain
    int64_t held_in = 0;   // a register
    // Of a chain:
    int64_t first = kNone;
    int64_t length = 0;
    int64_t inputs = 0;
  };

  Link& link_of(const Arg& operand) { return links_[operand.tensor().node().position]; }
  bool is_new_input(const Arg& operand, int64_t chain);
  bool can_join(const Node& node, int64_t chain);

  std::span<Node* const> nodes_;
  std::span<Link> links_;
  Region region_;
};

}  // namespace taper
