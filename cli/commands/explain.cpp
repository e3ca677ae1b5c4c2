#include <algorithm>

#include "api/library_files.h"
#include "check/example_call.h"
#include "commands/commands.h"
#include "core/fail.h"
#include "core/nearest.h"
#include "fake/resolve.h"
#include "formats/strings.h"
#include "shared/options.h"
#include "shared/terminal.h"
#include "tailor/operators.h"

namespace taper::cli {
namespace {

using tailor::operator_rows;
using tailor::OperatorRow;

// torch.ops.aten.add.Tensor, aten.add.Tensor and add.Tensor are all aten::add.Tensor.
std::string qualified(std::string_view name, const std::vector<OperatorRow>& rows) {
  strip_prefix(name, "torch.ops.");
  if (contains(name, "::")) return std::string(name);
  std::string_view rest = name;
  const std::string space = text("{}::", take_until(rest, "."));
  const auto lies_there = [&](const OperatorRow& row) { return row.name.starts_with(space); };
  return !rest.empty() && std::ranges::any_of(rows, lies_there) ? text("{}{}", space, rest)
                                                                : text("aten::{}", name);
}

class Explainer {
 public:
  explicit Explainer(Registry registry)
      : catalog_(registry), handlers_(registry), rows_(operator_rows(registry)) {}

  void explain(std::string_view given) {
    const std::string name = qualified(given, rows_);
    std::string_view overload = name;
    std::string_view base = take_until(overload, ".");
    if (catalog_.next_overload(base) == nullptr) {
      const std::string functional = by_rule(base, name);
      return explain_overloads(functional, overload);
    }
    explain_overloads(base, overload);
  }

 private:
  std::string by_rule(std::string_view base, const std::string& name) const {
    const auto [functional, in_place, copies] = RuleForm(base);
    const Operator* const op = catalog_.next_overload(functional);
    if (op == nullptr || (copies && !parse_schema(op->schema).results.items[0].aliased)) refuse(name);
    print_line(text(in_place ? "By rule, {} is {} with the result written to its first argument."
                             : "By rule, {} is a copy of the view {}.",
                    name, functional));
    return functional;
  }

  [[noreturn]] void refuse(const std::string& name) const {
    Nearest nearest(name);
    for (const OperatorRow& row : rows_) {
      nearest.offer(row.name);
      nearest.offer(row.name.substr(0, row.name.find('.')));
    }
    fail("there is no operator {}{}", name, nearest.suggestion());
  }

  void explain_overloads(std::string_view base, std::string_view overload) const {
    const std::string name = text(overload == "default" ? "{}" : "{}.{}", base, overload);
    if (const Operator* op = catalog_.find_operator(name)) return print(*op);
    if (contains(overload, "calar")) {
      print_line(
          text("By rule, {} is the first of these that takes a Tensor where the call has a number.", name));
    } else if (!overload.empty()) {
      refuse(name);
    }
    for (const Operator* op = nullptr; (op = catalog_.next_overload(base, op)) != nullptr;) print(*op);
  }

  std::string kernels_of(const Operator& op) const {
    std::string dtypes;
    for (const Entry* entry = nullptr; (entry = catalog_.next_entry(op, entry)) != nullptr;) {
      if (entry->kind != Entry::Kind::kKernel && entry->kind != Entry::Kind::kLoop &&
          entry->kind != Entry::Kind::kPacking)
        continue;
      const std::string_view dtype = entry->dtype ? dtype_name(*entry->dtype) : "any dtype";
      if (dtypes.find(dtype) == std::string::npos) append(dtypes, dtypes.empty() ? "{}" : ", {}", dtype);
    }
    return dtypes;
  }

  void print(const Operator& op) const {
    const OperatorRow& row = *std::ranges::find(rows_, op.name(), &OperatorRow::name);
    std::vector<Row> table = {{"kind", std::string(row.kind)}};
    if (const std::string kernels = kernels_of(op); !kernels.empty()) table.push_back({"kernels", kernels});
    for (const Handler* handler : handlers_.handlers_of(op)) {
      table.push_back({"handler", text(handler->only.empty() ? "{}, whose predicate matches at priority {}"
                                                             : "{}, which names this operator",
                                       handler->name, handler->priority)});
      table.push_back({"", text("it {}", handler->purpose)});
    }
    table.push_back({"rule", text("{}, {} gives the types, and the operands give the device",
                                  handlers_.handlers_of(op).empty() ? "as no handler matches"
                                                                    : "where no handler answers",
                                  op.primitive ? "its shape rule" : "its decomposition")});
    table.push_back({"gradient", row.gradient.empty() ? "none" : std::string(row.gradient)});
    table.push_back({"sharding", std::string(row.sharding.empty() ? "none" : row.sharding)});
    print_line(op.schema);
    print_table(table);
    if (!op.primitive) print_decomposition(op);
  }

  void print_decomposition(const Operator& op) const {
    const std::string graph = example_decomposition(catalog_, handlers_, op);
    print_line(graph.empty() ? "  No small arguments were found to show its decomposition on."
                             : "  Its decomposition, on small arguments:");
    for (std::string_view rest = graph; !rest.empty();) print_line(text("    {}", take_until(rest, "\n")));
  }

  Catalog catalog_;
  HandlerTable handlers_;
  std::vector<OperatorRow> rows_;
};

struct Explain {
  void define(Command command) {
    command.option("operator", "OP", name, "As aten::add.Tensor, or without an overload for all of them")
        .required();
    add_library_option(command, libraries);
  }

  void run() const { Explainer(load_libraries(libraries)).explain(name); }

  std::string name;
  std::vector<std::string> libraries;
};

}  // namespace

void add_explain_command(Tool& tool) {
  tool.add<Explain>("explain", "Show how an operator is defined",
                    "  taper explain aten::softplus\n"
                    "  taper explain acme::blur --library libacme.so");
}

}  // namespace taper::cli
