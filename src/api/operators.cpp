#include "api/operators.h"

#include "api/registry.h"
#include "fake/resolve.h"

namespace taper {
namespace {

const Catalog& linked_catalog() {
  static const Catalog catalog(linked_registry());
  return catalog;
}

std::string_view kind_name(const Operator& op) {
  if (op.primitive) return "primitive";
  return linked_catalog().next_entry(op) != nullptr ? "fused" : "composite";
}

}  // namespace

std::vector<OperatorRow> operator_rows() {
  std::vector<OperatorRow> rows;
  for (const Entry* entry : linked_registry()) {
    if (entry->kind != Entry::Kind::kOperator) continue;
    const auto& op = static_cast<const Operator&>(*entry);
    rows.push_back({op.name(), op.schema, kind_name(op)});
  }
  return rows;
}

bool is_supported(const ExportedGraph& graph, const ExportedNode& node) {
  return resolve(linked_catalog(), graph, node).op != nullptr;
}

}  // namespace taper
