// A graph of pure values, and the tracer that definitions and passes add nodes through.
#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/region.h"
#include "core/sizes/symbols.h"
#include "graph/catalog.h"
#include "graph/entry.h"
#include "graph/value.h"
#include "runtime/plan.h"
#include "taper/tensor.h"

namespace taper {

// A primitive, or a composite that the registry has something for, such as a fused kernel.
struct Node {
  const Operator* op = nullptr;
  std::span<Arg> args;
  std::span<Value> results;
  std::span<Value> expansion;  // a composite's results as its decomposition computes them
  const Origin* origin = nullptr;
  int64_t position = 0;    // in the graph
  bool sensitive = false;  // its results feed a comparison or a rounding, so exact ones must stay exact
  bool constant = false;   // its results are the same in every call
  bool widened = false;    // the model has it in a narrower dtype than it is computed in
  bool needed = false;     // set by a pass that walks back from some results

  Value operand(int64_t at) const { return args[at].tensor(); }
  Value result() const { return results[0]; }

  // The dtype that selects its kernel: the first tensor argument's, or else the result's.
  DType dtype() const;
  DType result_dtype() const { return results.empty() ? dtype() : result().dtype(); }

  // Calls visit(Arg&) on each tensor argument, those in lists too.
  template <class Visit>
  void for_each_operand(const Visit& visit) const {
    for (Arg& arg : args) {
      for (Arg& item : arg.flat()) {
        if (item.kind() == Arg::Kind::kTensor) visit(item);
      }
    }
  }
};

struct Graph {
  // The new content of an input.
  struct Write {
    Value input;
    Value content;
  };

  std::vector<Node*> nodes;    // each after its operands
  std::vector<Value> outputs;  // undefined for None
  std::vector<Write> writes;
  bool is_body = false;  // of a branch or a loop
  std::vector<int64_t>
      complex_outputs;  // those that are pairs of parts, which the caller gets as complex numbers
  std::shared_ptr<const void> owned;  // becomes HeapPlan::owned
  int64_t body_state_bytes = 0;       // becomes the Plan's

  // As the caller gets it.
  TensorType output_type(int64_t at) const;
};

// One node a line, for tests and for people.
std::string to_text(const Graph& graph);

// While it lives, operators called on this thread add their nodes to its graph, and it owns their memory.
class Tracer {
 public:
  explicit Tracer(const Catalog& catalog);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer();

  static Tracer& current();

  Graph& graph() { return graph_; }
  Region& region() { return region_; }
  const Catalog& catalog() const { return *catalog_; }

  // For the rest of the tracer's life. It must have all that the old one has.
  void use_catalog(std::shared_ptr<const Catalog> catalog) {
    catalog_ = catalog.get();
    own_catalog_ = std::move(catalog);
  }

  // What the next nodes are attributed to. It must outlive the tracer.
  void set_origin(const Origin* origin) { origin_ = origin; }

  // For a decomposition whose schema marks an argument as written, (a!): that argument's new content.
  void mutate(Value argument, Value content) { mutations_.push_back({argument, content}); }
  std::vector<Graph::Write>& mutations() { return mutations_; }

  // A value that no node has yet: what a shape rule gives.
  Value make_value(const TensorType& type);

  // Adds a node whose results are fresh values.
  Node& add(const Operator& op, std::span<const Arg> args, std::span<const Arg> results);

  // Counts towards the limit on nodes, which nested tracers share: nested loops are traced again and again.
  void count_node();

  // Puts a node at the end of the graph.
  void append(Node& node);

  // Adds a node like `node`, with the same result types but other arguments.
  Node& add_like(const Node& node, std::span<const Arg> args);

 private:
  Tracer* outer_;
  Tracer* outermost_;
  int64_t nodes_counted_ = 0;
  const Catalog* catalog_;
  std::shared_ptr<const void> own_catalog_;
  const Origin* origin_;
  Region region_;
  Graph graph_;
  std::vector<Graph::Write> mutations_;
};

// Applies an operator to all its schema's arguments. Several results come as a list.
Arg call_boxed(const Operator& op, std::span<const Arg> args);

// The same for an operator with one tensor as its result.
Value call(const Operator& op, std::initializer_list<Arg> args);

// Applies a node's operator again, to another first operand.
Value replay(const Node& node, Value operand);

}  // namespace taper
