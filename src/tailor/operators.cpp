#include "tailor/operators.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "api/registry.h"
#include "shard/rules.h"
#include "tailor/code_graph.h"
#include "tailor/kit.h"
#include "tailor/selection.h"

namespace taper::tailor {
namespace {

using Operators = std::vector<const Operator*>;
using Test = std::function<bool(const Operator&)>;

Operators operators_in(Registry registry) {
  Operators found;
  for (const Entry* entry : registry) {
    if (entry->kind == Entry::Kind::kOperator) found.push_back(static_cast<const Operator*>(entry));
  }
  return found;
}

std::vector<const Entry*> entries_of(const Catalog& catalog, const Operator& op, Entry::Kind kind) {
  std::vector<const Entry*> found;
  for (const Entry* entry = nullptr; (entry = catalog.next_entry(op, entry)) != nullptr;) {
    if (entry->kind == kind) found.push_back(entry);
  }
  return found;
}

class Survey {
 public:
  explicit Survey(Registry registry)
      : catalog_(registry),
        gradients_(linked_gradients()),
        code_({Kit() / "libtaper.a"}),
        of_libraries_(operators_in(registry.subspan(linked_registry().size()))) {}

  OperatorRow row_of(const Operator& op) {
    const Test has_gradient = [&](const Operator& part) {
      return !entries_of(gradients_, part, Entry::Kind::kGradient).empty() ||
             !entries_of(catalog_, part, Entry::Kind::kGradient).empty() ||
             (!part.primitive && gradients_.find_operator(part.name()) != nullptr);
    };
    const Test has_sharding = [&](const Operator& part) { return shard::has_rule(catalog_, part); };
    const std::string_view gradient =
        linked_gradients().empty() ? "" : origin_of_rule(op, has_gradient, [&](const Operator& part) {
          return passes_no_tensor(part) || gives_no_floats(part);
        });
    if (catalog_.find_operator(op.name()) != &op)
      return {op.name(), op.schema, "gradient-only", gradient, {}};
    const std::string_view kind = op.primitive                         ? "primitive"
                                  : catalog_.next_entry(op) != nullptr ? "fused"
                                                                       : "composite";
    return {op.name(), op.schema, kind, gradient,
            origin_of_rule(op, has_sharding, [&](const Operator& part) { return passes_no_tensor(part); })};
  }

  bool defines(const Operator& op) const { return catalog_.find_operator(op.name()) != nullptr; }

 private:
  // It takes none or gives none, or else a pass replaces it before any rule is asked.
  bool passes_no_tensor(const Operator& op) const {
    const Schema schema = parse_schema(op.schema);
    const auto is_tensor = [](const Param& param) { return param.kind == Param::Kind::kTensor; };
    return std::ranges::none_of(schema.args, is_tensor) || op.role == Role::kItem || op.transient ||
           (op.role == Role::kKernel && catalog_.next_entry(op) == nullptr && !is_of_library(op));
  }

  bool gives_no_floats(const Operator& op) const {
    return op.role == Role::kPointwise &&
           std::ranges::none_of(entries_of(catalog_, op, Entry::Kind::kLoop), [](const Entry* loop) {
             return is_float(static_cast<const Loop*>(loop)->result);
           });
  }

  bool is_of_library(const Operator& op) const { return std::ranges::count(of_libraries_, &op) > 0; }

  // The operators that its code refers to. A library's code is not at hand: it may call any of the libraries'
  // primitives, and what taper offers to libraries has every rule.
  const Operators& callees_of(const Operator& op) {
    const auto [place, is_new] = callees_.try_emplace(&op);
    if (!is_new) return place->second;
    if (is_of_library(op)) place->second = of_libraries_;
    for (const size_t section : code_.needed_by(op)) {
      const Entry* const entry = code_.sections()[section].entry;
      if (entry != nullptr && entry->kind == Entry::Kind::kOperator)
        place->second.push_back(static_cast<const Operator*>(entry));
    }
    return place->second;
  }

  std::string_view origin_of_rule(const Operator& op, const Test& has_rule, const Test& needs_none) {
    if (has_rule(op)) return "own";
    if (op.primitive) return {};
    std::set<const Operator*> seen = {&op};
    for (Operators pending = {&op}; !pending.empty();) {
      const Operator& composite = *pending.back();
      pending.pop_back();
      for (const Operator* part : callees_of(composite)) {
        if (!seen.insert(part).second || has_rule(*part)) continue;
        if (part->primitive && !needs_none(*part)) return {};
        if (!part->primitive) pending.push_back(part);
      }
    }
    return "derived";
  }

  Catalog catalog_;
  Catalog gradients_;
  CodeGraph code_;
  Operators of_libraries_;
  std::map<const Operator*, Operators> callees_;
};

}  // namespace

std::vector<OperatorRow> operator_rows(Registry registry) {
  Survey survey(registry);
  std::vector<OperatorRow> rows;
  for (const Operator* op : operators_in(registry)) rows.push_back(survey.row_of(*op));
  for (const Operator* op : operators_in(linked_gradients())) {
    if (!survey.defines(*op)) rows.push_back(survey.row_of(*op));
  }
  return rows;
}

}  // namespace taper::tailor
