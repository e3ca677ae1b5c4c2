// A branch or a loop's body: a graph of its own, in the tracer and the symbol table of the graph around it.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/sizes/symbols.h"
#include "graph/graph.h"

namespace taper {

// It lives in the tracer's region, and nothing changes it: lowering works on a copy. It shares sizes with the
// graph around it, but tensors only through its inputs.
struct Body {
  // A condition on data that holds wherever the body runs, and perhaps not elsewhere.
  struct Check {
    SymBool condition = true;
    std::string_view message;
  };

  Values inputs;
  std::span<Node* const> nodes;  // without the inputs' own
  Values outputs;
  std::span<const Graph::Write> writes;  // in the order of the inputs
  std::span<const Check> checks;
  int64_t first_row = 0;  // the symbols of the graph around it come before this row

  // Whether the size depends on data that only the body computes.
  bool owns(SymInt size) const;
};

// While it lives, the tracer's graph is a new one, and what is assumed about data is assumed only there.
class BodyScope {
 public:
  BodyScope();
  BodyScope(const BodyScope&) = delete;
  BodyScope& operator=(const BodyScope&) = delete;
  ~BodyScope();

  Value add_input(const TensorType& type);

  // What has been assumed about data in this scope.
  std::vector<Assumption> checks() const;

  // The tracer's graph, with its outputs and writes.
  const Body& finish() const;

 private:
  Graph outer_;
  std::vector<Value> inputs_;
  std::vector<Symbols::Facts> outer_facts_;
  size_t outer_assumptions_;
};

// Adds a node like `node` to the current graph, over the copies of its operands.
void copy_node(const Node& node);
void set_copy(Value original, Value copy);
Value copy_of(Value original);

// Copies the body's nodes and checks to the current graph, with `operands` for its inputs. copy_of() then
// gives its outputs and the contents of its writes.
void copy_body(const Body& body, Values operands);

}  // namespace taper
