#include "api/operators.h"

#include "graph/catalog.h"

namespace taper {
namespace {

std::string_view kind_name(const Catalog& catalog, const Operator& op) {
  if (op.primitive) return "primitive";
  return catalog.next_entry(op) != nullptr ? "fused" : "composite";
}

}  // namespace

std::vector<OperatorRow> operator_rows(Registry registry) {
  const Catalog catalog(registry);
  std::vector<OperatorRow> rows;
  for (const Entry* entry : registry) {
    if (entry->kind != Entry::Kind::kOperator) continue;
    const auto& op = static_cast<const Operator&>(*entry);
    rows.push_back({op.name(), op.schema, kind_name(catalog, op)});
  }
  return rows;
}

}  // namespace taper
