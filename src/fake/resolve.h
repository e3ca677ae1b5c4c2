// Finds the definition that runs an exported node, and lines the node's inputs up with its schema.
#pragma once

#include <array>
#include <string>

#include "formats/program.h"
#include "graph/catalog.h"

namespace taper {

struct Resolution {
  const Operator* op = nullptr;      // null if nothing fits
  bool in_place = false;             // `op` is the functional form: its result replaces the first argument
  bool copies = false;               // `op` is a view, and the node its _copy form
  const ExportedArg* out = nullptr;  // the node is `op`'s out= form, and writes its result here
  Schema schema;
  std::array<const ExportedArg*, kMaxParams>
      given{};  // for each of the schema's arguments; null for its default
};

// A higher-order operator takes any arguments: its definition reads them from the node.
bool is_higher_order(const ExportedNode& node);

// The operator that `base`, a name without an overload, is a form of: add for add_, and view for view_copy.
struct RuleForm {
  explicit RuleForm(std::string_view base);

  std::string functional;
  bool in_place = false;
  bool copies = false;
};

// Beside the exact name, these rules apply: `add_` is `add` in place, `view_copy` is a copy of `view`,
// `add.out` is `add` written to its last argument, and an overload that takes a Scalar is the one that takes
// a Tensor of that name.
Resolution resolve(const Catalog& catalog, const ExportedGraph& graph, const ExportedNode& node);

// An Error that lists each operator of the graph, and of its subgraphs, that has no definition.
void require_supported(const Catalog& catalog, const ExportedGraph& graph);

// The default value that the schema gives.
Arg default_of(const Param& param);

}  // namespace taper
