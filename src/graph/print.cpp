#include "graph/graph.h"

namespace taper {
namespace {

void print_arg(std::string& out, const Arg& arg);

void print_args(std::string& out, std::span<const Arg> args) {
  for (const Arg& arg : args) {
    if (&arg != args.data()) out += ", ";
    print_arg(out, arg);
  }
}

void print_arg(std::string& out, const Arg& arg) {
  switch (arg.kind()) {
    case Arg::Kind::kNone: return append(out, "None");
    case Arg::Kind::kTensor: return append(out, "%{}", arg.tensor()->note.label);
    case Arg::Kind::kNumber: return append(out, "{}", arg.number());
    case Arg::Kind::kString: return append(out, "'{}'", arg.string());
    case Arg::Kind::kDevice: return append(out, "{}", arg.device().type);
    case Arg::Kind::kPointer: return append(out, "...");
    case Arg::Kind::kList:
      out += '[';
      print_args(out, arg.items());
      out += ']';
  }
}

}  // namespace

std::string to_text(const Graph& graph) {
  std::string out;
  int64_t count = 0;
  for (const Node* node : graph.nodes) {
    for (const Value result : node->results) {
      result->note.label = count++;
      append(out, "%{}: {} ", result->note.label, result);
    }
    append(out, node->results.empty() ? "{}(" : "= {}(", node->op->name());
    print_args(out, node->args);
    out += ")\n";
  }
  for (const Graph::Write& write : graph.writes)
    append(out, "%{} <- %{}\n", write.input->note.label, write.content->note.label);
  out += "return ";
  print_arg(out, graph.outputs);
  return out + '\n';
}

}  // namespace taper
