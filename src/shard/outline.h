// The current graph as sharding sees it: each node, with the primitives that it stands for.
#pragma once

#include <cstdint>
#include <vector>

#include "graph/graph.h"

namespace taper::shard {

// A place in Outline::values.
using ValueId = int64_t;

inline constexpr int64_t kNothing = -1;

struct Application {
  std::span<const ValueId> operands() const {
    return std::span(ports).first(ports.size() - node->results.size());
  }
  std::span<const ValueId> results() const { return std::span(ports).last(node->results.size()); }

  Node* node = nullptr;
  std::vector<ValueId> ports;
};

// A node of the graph. Its parts are its decomposition if it is fused, itself if it is a primitive, and none
// if it can only run whole.
struct Task : Application {
  std::vector<Application> parts;
  bool composite = false;
  bool free = false;      // a constant, an input or a view of one: every rank has all of it at no cost
  bool is_state = false;  // it is the source of a weight that the model writes, and uses its new content
};

// A port of a task.
struct Use {
  int64_t task;
  int64_t port;
};

struct Outline {
  struct Facts {
    Value value;
    int64_t maker = kNothing;  // the task, unless the value lies inside one
    std::vector<Use> uses{};
    bool returned = false;  // whole: as an output, or as the new content of an input that is not state
  };

  bool is_free(ValueId id) const { return values[id].maker != kNothing && tasks[values[id].maker].free; }

  std::vector<Facts> values;
  std::vector<Task> tasks;
};

// Takes the nodes of the current graph, which has no dead ones. Each value's mark becomes its id.
// `state` are the inputs, in order, of which a rank need keep only its part.
Outline take_outline(std::span<const int64_t> state);

// Drops the nodes that are added to the current graph while it lives. They stay readable.
class Scratch {
 public:
  Scratch() : nodes_(Tracer::current().graph().nodes), first_(nodes_.size()) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { nodes_.resize(first_); }

  std::span<Node* const> added() const { return std::span(nodes_).subspan(first_); }

 private:
  std::vector<Node*>& nodes_;
  size_t first_;
};

}  // namespace taper::shard
