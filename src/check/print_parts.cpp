#include "check/print_parts.h"

#include <algorithm>

#include "graph/sources.h"

namespace taper {
namespace {

class PartsPrinter {
 public:
  PartsPrinter(const Graph& graph, std::span<const std::string> inputs) : graph_(graph), inputs_(inputs) {}

  std::string print() {
    for (Node* node : graph_.nodes) node->needed = node->op->has_effect();
    for (const Value output : graph_.outputs) need(output);
    for (size_t at = graph_.nodes.size(); at-- > 0;) {
      const Node& node = *graph_.nodes[at];
      if (node.needed) node.for_each_operand([&](const Arg& operand) { need(operand.tensor()); });
    }
    for (const Node* node : graph_.nodes) {
      if (node->needed) print_node(*node);
    }
    out_ += "return ";
    print_items(Arg(graph_.outputs).items());
    if (!fused_.empty()) append(out_, "\nWhere it has a kernel for the dtype, this runs whole: {}", fused_);
    return out_;
  }

 private:
  // What a value is once every composite is replaced by its decomposition.
  Value expanded(Value value) {
    while (!value.node().expansion.empty()) {
      const Node& node = value.node();
      const std::string_view name = node.op->name();
      if (Tracer::current().catalog().implementation(*node.op, node.dtype(), node.result_dtype()) !=
              nullptr &&
          fused_.find(name) == std::string::npos) {
        append(fused_, fused_.empty() ? "{}" : ", {}", name);
      }
      const auto place = std::ranges::find_if(node.results, [&](Value result) { return result.is(value); });
      value = node.expansion[place - node.results.begin()];
    }
    return value;
  }

  void need(Value value) {
    value = expanded(value);
    if (!number_in(value)) value.node().needed = true;
  }

  void print_node(const Node& node) {
    if (node.op == &kInput) return append(out_, "{}: {}\n", inputs_[node.args[0].integer()], node.result());
    for (const Value result : node.results) {
      result->note.label = count_++;
      append(out_, result.is(node.results.back()) ? "%{}: {} = " : "%{}: {}, ", result->note.label, result);
    }
    append(out_, "{}(", node.op->name());
    const Schema schema = parse_schema(node.op->schema);
    for (size_t at = 0; at < node.args.size(); ++at) {
      const Arg& arg = node.args[at];
      if (at > 0) out_ += ", ";
      const bool is_dtype = schema.args.items[at].kind == Param::Kind::kDType && !arg.is_none();
      if (is_dtype) append_text(out_, static_cast<DType>(arg.integer()));
      if (!is_dtype) print_arg(arg);
    }
    out_ += ")\n";
  }

  void print_tensor(Value value) {
    if (const std::optional<Scalar> number = number_in(value)) return append(out_, "{}", *number);
    if (value.node().op == &kInput) return append_text(out_, inputs_[value.node().args[0].integer()]);
    append(out_, "%{}", value->note.label);
  }

  // NOLINTBEGIN(misc-no-recursion): lists do not nest
  void print_items(std::span<const Arg> items) {
    for (const Arg& item : items) {
      if (&item != items.data()) out_ += ", ";
      print_arg(item);
    }
  }

  void print_arg(const Arg& arg) {
    switch (arg.kind()) {
      case Arg::Kind::kTensor: return print_tensor(expanded(arg.tensor()));
      case Arg::Kind::kNumber: return append(out_, "{}", arg.number());
      case Arg::Kind::kString: return append(out_, "'{}'", arg.string());
      case Arg::Kind::kList:
        out_ += '[';
        print_items(arg.items());
        return append(out_, "]");
      default: return append(out_, arg.is_none() ? "None" : "...");
    }
  }
  // NOLINTEND(misc-no-recursion)

  const Graph& graph_;
  std::span<const std::string> inputs_;
  std::string out_;
  std::string fused_;
  int64_t count_ = 0;
};

}  // namespace

std::string print_parts(const Graph& graph, std::span<const std::string> inputs) {
  return PartsPrinter(graph, inputs).print();
}

}  // namespace taper
