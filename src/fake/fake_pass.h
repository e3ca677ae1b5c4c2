// Runs an exported program on tensors that have types but no data. That turns it into a graph of pure values.
#pragma once

#include <cstdint>
#include <span>

#include "fake/aliases.h"
#include "fake/resolve.h"
#include "signature/expression.h"
#include "signature/signature.h"

namespace taper {

class Pt2;

using Variables = std::span<Variable*>;

// It works in the current Symbols and Tracer, which must be new.
class FakePass {
 public:
  // `sizes` are the values of the signature's symbols to lower for.
  FakePass(const Program& program, const Signature& signature, std::span<const int64_t> sizes);
  FakePass(const FakePass&) = delete;
  FakePass& operator=(const FakePass&) = delete;
  ~FakePass();

  // Fills the tracer's graph. A source's index is its place in Program::inputs. Weights are constants, except
  // for those that the program may write: Graph::writes has each such input.
  void run();

  // Tells which weights share memory. Only a pass that computes no values may go without it.
  const Pt2* archive = nullptr;

  // The rest is for definitions that need more than their arguments' values, as higher-order operators do.
  static FakePass& current();
  const ExportedNode& node() const { return *node_; }
  bool is_in_node() const { return node_ != nullptr; }
  Variables inputs() const { return inputs_; }  // one for each of Program::inputs
  const ExportedGraph& graph() const { return *graph_; }
  const Bindings& bindings() const { return bindings_; }

  // What an argument of the current node names. A constant gets a variable of its own.
  Variable& variable(const ExportedArg& arg);
  Variables variables(std::span<const ExportedArg> args);
  Arg read(Variable& variable);

  // Runs a subgraph, and gives its outputs.
  Variables trace(const ExportedGraph& graph, Variables inputs);

  // Runs a node of the current graph. The checker overrides it.
  virtual void run_node(const ExportedNode& node);

  // Names the current node's results.
  void define_outputs(Variables results);

  // Set inside an enabled autocast region.
  void (*cast_arguments)(const Resolution& resolution, std::span<Arg> args) = nullptr;

 protected:
  // The checker overrides this, and compares results with the file in its own way.
  virtual Arg call_operator(const Resolution& resolution, std::span<const Arg> args);
  void trust_results() { at_export_sizes_ = false; }

  void define(const ExportedArg& name, Variable& variable);

  Bindings bindings_;

 private:
  void apply(const Resolution& resolution);
  Arg argument(const Param& param, const ExportedArg* given);
  Variable& result_variable(const Resolution& resolution, const Param& param, Arg result);
  Variable& write_out(Variable& out, Value content);
  void write(Variable& variable, Value content);
  Value output_tensor(Variable& variable);

  FakePass* outer_;
  const Program& program_;
  const Signature& signature_;
  Variables inputs_;
  bool at_export_sizes_;  // at others, a result's rank may differ from the file's, as squeeze() at batch 1
                          // does
  const ExportedGraph* graph_ = nullptr;
  Variables scope_;  // one for each of the graph's values
  const ExportedNode* node_ = nullptr;
  const Origin* origin_ = nullptr;
};

}  // namespace taper
