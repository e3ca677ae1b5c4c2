#include "api/operators.h"

#include "api/registry.h"
#include "graph/catalog.h"
#include "shard/rules.h"

namespace taper {
namespace {

std::string_view kind_name(const Catalog& catalog, const Operator& op) {
  if (op.primitive) return "primitive";
  return catalog.next_entry(op) != nullptr ? "fused" : "composite";
}

std::string_view gradient_name(const Catalog& catalog, const Catalog& gradients, const Operator& op) {
  if (linked_gradients().empty()) return {};
  if (gradients.next_entry(op) != nullptr || gradients.find_operator(op.name()) != nullptr) return "own";
  for (const Entry* entry = nullptr; (entry = catalog.next_entry(op, entry)) != nullptr;) {
    if (entry->kind == Entry::Kind::kGradient) return "own";
  }
  return op.primitive ? "" : "derived";
}

std::string_view sharding_name(const Operator& op) {
  if (shard::has_rule(op)) return "own";
  return op.primitive ? "" : "derived";
}

}  // namespace

std::vector<OperatorRow> operator_rows(Registry registry) {
  const Catalog catalog(registry);
  const Catalog gradients(linked_gradients());
  std::vector<OperatorRow> rows;
  for (const Entry* entry : registry) {
    if (entry->kind != Entry::Kind::kOperator) continue;
    const auto& op = static_cast<const Operator&>(*entry);
    rows.push_back({op.name(), op.schema, kind_name(catalog, op), gradient_name(catalog, gradients, op),
                    sharding_name(op)});
  }
  for (const Entry* entry : linked_gradients()) {
    if (entry->kind != Entry::Kind::kOperator) continue;
    const auto& op = static_cast<const Operator&>(*entry);
    if (catalog.find_operator(op.name()) == nullptr)
      rows.push_back({op.name(), op.schema, "gradient-only", gradient_name(catalog, gradients, op), {}});
  }
  return rows;
}

}  // namespace taper
