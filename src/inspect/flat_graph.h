// An exported program's nodes in one list, those of its subgraphs too, each with where its operands come
// from.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "formats/program.h"

namespace taper::inspect {

// A value at one of the places that name it.
struct Use {
  const ExportedArg* arg = nullptr;
  const ExportedValue* value = nullptr;

  // What it stands for: a node's result, or one of Program::inputs. In a body, an input may be neither.
  int64_t maker = -1;
  size_t result = 0;
  int64_t input = -1;
};

struct FlatNode {
  const ExportedNode* node;
  std::vector<Use> operands{};
  std::vector<Use> results{};
  const ExportedNode* outer =
      nullptr;  // the outermost branch or loop around it, which follows its bodies' nodes
};

// The blocks of no_grad and autocast leave no trace.
struct FlatGraph {
  explicit FlatGraph(const Program& program);

  // For each module, the tensors that its calls give to the rest, in order.
  std::map<std::string_view, std::vector<Use>> module_results() const;

  std::vector<FlatNode> nodes;
  std::vector<Use> outputs;

 private:
  std::vector<Use> add(const ExportedGraph& graph, std::vector<Use> inputs, const ExportedNode* outer);
};

}  // namespace taper::inspect
