#include "check/check_pass.h"

#include <algorithm>

#include "check/costs.h"
#include "core/fail.h"
#include "fake/recorded.h"
#include "formats/strings.h"
#include "graph/rules.h"

namespace taper {
namespace {

// A bound this large comes from taper's limit on sizes, not from the model.
constexpr int64_t kUnbounded = kMaxSize >> 16;

Report::Place place_of(const ExportedNode& node) {
  return {std::string(node.name), std::string(node.target), std::string(node.source)};
}

std::string type_text(Arg value) {
  if (value.kind() == Arg::Kind::kTensor) return text("{}", value.tensor());
  return value.kind() == Arg::Kind::kNumber ? text("the number {}", value.number()) : "None";
}

}  // namespace

CheckPass::CheckPass(const Program& program, const Signature& signature, const InputSizes& inputs,
                     const SizeChoice& choice, const HandlerTable& handlers, bool list_values)
    : HandledPass(program, signature, choice.sizes, handlers),
      signature_(signature),
      inputs_(inputs),
      choice_(choice),
      compares_(std::ranges::equal(choice.sizes, signature.export_sizes())),
      list_values_(list_values),
      first_assumption_(Symbols::current().assumptions().size()),
      rows_seen_(std::ssize(Symbols::current().table())),
      describer_(choice.given),
      comparison_(inputs) {}

Report CheckPass::check() {
  try {
    run();
    describe_ports();
  } catch (const Error& error) {
    report_.problems.push_back({error.what(), {}});
    is_whole_ = false;
  }
  const SizeComparison::Witnesses valid = suspicions_.empty() ? 0 : comparison_.still_valid();
  for (Suspicion& suspicion : suspicions_) {
    const SizeComparison::Witnesses witnesses = suspicion.witnesses & valid;
    if (witnesses == 0) continue;
    const std::string sizes = comparison_.describe(witnesses);
    if (!sizes.empty()) append(suspicion.problem.message, "; they differ where {}", sizes);
    report_.problems.push_back(std::move(suspicion.problem));
  }
  describe_symbols();
  report_.assumptions = describer_.assumptions(first_assumption_);
  report_.flops = describer_.size(flops_);
  // So that lowering finds what they lack, too.
  std::vector<Value>& outputs = Tracer::current().graph().outputs;
  outputs.insert(outputs.end(), stranded_.begin(), stranded_.end());
  return std::move(report_);
}

void CheckPass::run_node(const ExportedNode& node) {
  note_new_symbols({});  // those that control flow has made for its body
  const ExportedGraph* const own_graph = &graph();
  bool failed = false;
  try {
    HandledPass::run_node(node);
  } catch (const Error& error) {
    if (&graph() != own_graph) throw;  // a subgraph was left halfway
    recover(node, error.what());
    failed = true;
  }
  for_each_value(node.outputs, [&](const ExportedArg& output) {
    const ExportedValue& recorded = graph().values[output.integer];
    const Arg value = read(variable(output));
    if (list_values_ && !value.is_none()) {
      const bool is_number = value.kind() == Arg::Kind::kNumber;
      report_.values.push_back({{std::string(recorded.name), describer_.tensor(value, device_of(recorded))},
                                is_number ? describer_.number(value.number()) : "",
                                place_of(node)});
    }
    if (compares_ && !failed && is_used(output)) compare(node, output);
  });
  note_new_symbols({});
}

Arg CheckPass::call_operator(const Resolution& resolution, std::span<const Arg> args) {
  const std::vector<Node*>& nodes = Tracer::current().graph().nodes;
  const size_t first_node = nodes.size();
  const Arg results = HandledPass::call_operator(resolution, args);
  note_new_symbols(answer().at_most);
  for (const Node* added : std::span(nodes).subspan(first_node)) {
    // A composite counts nothing, since its decomposition is in the graph too.
    const SymInt flops = added->op->primitive ? flops_of(*added).value_or(0) : 0;
    if (!flops.is(0)) flops_ = flops_ + describer_.simplified(flops);
  }
  return results;
}

void CheckPass::note_new_symbols(std::optional<SymInt> at_most) {
  const Symbols& symbols = Symbols::current();
  for (; rows_seen_ < std::ssize(symbols.table()); ++rows_seen_) {
    const SymInt symbol = SymInt::of_row(rows_seen_);
    if (symbols.expr(symbol).op != ExprOp::kSymbol) continue;
    data_symbols_.push_back({symbol, at_most, place_of(node())});
    if (at_most) require(symbol <= symbols.facts(describer_.simplified(*at_most)).range.max, "out of bounds");
  }
}

void CheckPass::recover(const ExportedNode& node, std::string_view error) {
  const std::string suffix = text("\n  in {}", Origin{node.name, node.target, node.source, node.module});
  if (error.ends_with(suffix)) error.remove_suffix(suffix.size());
  const Catalog& catalog = Tracer::current().catalog();
  const bool misfits =
      resolve(catalog, graph(), node).op == nullptr && catalog.find_operator(node.target) != nullptr;
  report_.problems.push_back({text(misfits ? "{} with these arguments" : "{}", error), place_of(node)});
  Tracer::current().mutations().clear();
  if (&graph() == &bindings_.program().graph) {
    for_each_value(node.inputs, [&](const ExportedArg& input) {
      const Arg value = read(variable(input));
      if (value.kind() == Arg::Kind::kTensor && !is_complex(value.tensor().dtype()))
        stranded_.push_back(value.tensor());
    });
  }
  for_each_value(node.outputs, [&](const ExportedArg& output) {
    define(output, Variable::make(as_recorded(graph().values[output.integer])));
  });
}

void CheckPass::compare(const ExportedNode& node, const ExportedArg& output) {
  const ExportedValue& recorded = graph().values[output.integer];
  const Arg value = read(variable(output));
  const bool fits = agrees(value, recorded);
  SizeComparison::Witnesses witnesses = 0;
  const auto compare_size = [&](SymInt own, const RecordedSize& size) {
    const std::optional<Scalar> theirs =
        size.expression.empty() ? size.value : bindings_.try_parse(size.expression);
    if (theirs) witnesses |= comparison_.where_different(own, theirs->as_int());
  };
  if (fits && recorded.kind == ExportedValue::Kind::kInt && value.number().category() == Category::kInteger)
    compare_size(value.size(), recorded.number);
  if (fits && value.kind() == Arg::Kind::kTensor && value.tensor().rank() == std::ssize(recorded.sizes)) {
    for (int64_t dim = 0; dim < value.tensor().rank(); ++dim)
      compare_size(value.tensor().size(dim), recorded.sizes[dim]);
  }
  if (fits && witnesses == 0) return;
  // What PyTorch derived from a faulty record is faulty too.
  compares_ = is_recorded_rightly(node.target);
  if (!compares_) return;

  const Arg theirs = as_recorded(recorded);
  const Report::Problem problem = {text("taper's rules make '{}' {}, but PyTorch recorded {}", recorded.name,
                                        type_text(value), type_text(theirs)),
                                   place_of(node)};
  if (fits) suspicions_.push_back({problem, witnesses});
  if (!fits) report_.problems.push_back(problem);
  // Otherwise all that follows would disagree as well.
  define(output, Variable::make(theirs));
}

// Some operators' spare results differ between PyTorch's devices, so only those that are used are compared.
bool CheckPass::is_used(const ExportedArg& value) {
  std::vector<bool>& used = used_[&graph()];
  if (used.size() != graph().values.size()) {
    used.assign(graph().values.size(), false);
    const auto mark = [&](const ExportedArg& arg) { used[arg.integer] = true; };
    for (const ExportedNode& node : graph().nodes) for_each_value(node.inputs, mark);
    for_each_value(graph().outputs, mark);
  }
  return used[value.integer];
}

// What only the failed node could have given is as unknown as data.
void CheckPass::bind_unknown_symbols(std::string_view expression) {
  for (std::string_view name; !(name = first_symbol(expression)).empty();
       take_until(expression, "Symbol('")) {
    if (bindings_.find(name)) continue;
    bindings_.bind(name, Symbols::current().declare_from_data({0, kMaxSize}));
  }
}

SymInt CheckPass::recorded_size(const RecordedSize& size) {
  bind_unknown_symbols(size.expression);
  return bindings_.size(size);
}

Arg CheckPass::as_recorded(const ExportedValue& value) {
  using Kind = ExportedValue::Kind;
  if (value.kind == Kind::kInt) return recorded_size(value.number);
  if (value.kind != Kind::kTensor) {
    const bool is_bool = value.kind == Kind::kBool;
    const SymInt symbol = Symbols::current().declare_from_data(is_bool ? Range{0, 1} : Range{});
    return Scalar(is_bool ? Category::kBool : Category::kFloat, false, symbol.bits());
  }
  TensorType type{value.dtype, {}};
  for (const RecordedSize& size : value.sizes) type.shape.push_back(recorded_size(size));
  return placeholder(type);
}

void CheckPass::describe_ports() {
  const Program& program = bindings_.program();
  const ExportedGraph& main = program.graph;
  for (size_t port = 0; port < signature_.ports().size(); ++port) {
    const ExportedValue& value = main.values[main.inputs[signature_.position(port)].integer];
    report_.inputs.push_back(
        {std::string(value.name), describer_.tensor(as_recorded(value), device_of(value))});
  }
  int64_t count = 0;
  for (size_t at = 0; at < main.outputs.size(); ++at) {
    if (program.outputs[at].written_input >= 0) continue;
    const Graph& traced = Tracer::current().graph();
    const int64_t place = count++;
    const ExportedArg& name = main.outputs[at];
    const bool is_tensor = name.kind == ExportedArg::Kind::kValue &&
                           main.values[name.integer].kind == ExportedValue::Kind::kTensor;
    const Device device = is_tensor ? device_of(main.values[name.integer]) : Device();
    if (!traced.outputs[place].defined()) continue;
    const Value output = Tracer::current().make_value(traced.output_type(place));
    report_.outputs.push_back({text("output_{}", place), describer_.tensor(output, device)});
  }
}

void CheckPass::describe_symbols() {
  for (size_t at = 0; at < choice_.sizes.size(); ++at) {
    report_.symbols.push_back({inputs_.symbols()[at], false, {}, {}});
    report_.symbols.back().size.example = choice_.sizes[at];
  }
  for (const auto& [symbol, at_most, place] : data_symbols_) {
    const Symbols::Facts facts = Symbols::current().facts(symbol);
    const Size size(std::string(facts.name), facts.hint,
                    facts.range.min <= -kUnbounded ? INT64_MIN : facts.range.min,
                    facts.range.max >= kUnbounded ? INT64_MAX : facts.range.max);
    report_.symbols.push_back({size, true, at_most ? describer_.size(*at_most).text : "", place});
  }
}

std::vector<std::optional<int64_t>> CheckPass::largest_symbols() const {
  const Symbols& symbols = Symbols::current();
  std::vector<std::optional<int64_t>> largest;
  PartialValues values;
  auto data = data_symbols_.begin();
  for (int64_t row = 0; row < std::ssize(symbols.table()); ++row) {
    if (symbols.table()[row].op != ExprOp::kSymbol) {
      values.add_expression(symbols.table()[row]);
      continue;
    }
    const bool is_input = row < std::ssize(choice_.sizes);
    int64_t value = is_input ? choice_.sizes[row] : symbols.facts(SymInt::of_row(row)).range.max;
    if (data != data_symbols_.end() && data->symbol.row() == row) {
      value = std::min(value, values[data++->at_most.value_or(value)].value_or(value));
    }
    largest.push_back(is_input || value < kUnbounded ? std::optional(value) : std::nullopt);
    values.add_symbol(largest.back());
  }
  return largest;
}

}  // namespace taper
