#include "fake/resolve.h"

#include <algorithm>

#include "core/fail.h"
#include "formats/strings.h"
#include "runtime/plan.h"

namespace taper {
namespace {

using Given = ExportedArg::Kind;

// torch.strided, by its number in the file.
constexpr int64_t kStridedLayout = 7;

// What a value is, as the kind of constant that it could stand for. A tensor stays kValue.
Given kind_of(const ExportedGraph& graph, const ExportedArg& arg) {
  constexpr std::array kKinds = {Given::kValue, Given::kInt, Given::kFloat, Given::kBool};
  return arg.kind == Given::kValue ? kKinds[static_cast<size_t>(graph.values[arg.integer].kind)] : arg.kind;
}

bool is_number(Given kind) { return kind >= Given::kInt && kind <= Given::kBool; }

bool fits_item(const Param& param, const ExportedGraph& graph, const ExportedArg& arg) {
  const Given kind = kind_of(graph, arg);
  switch (param.kind) {
    case Param::Kind::kTensor: return kind == Given::kValue || kind == Given::kComplex || is_number(kind);
    case Param::Kind::kScalar:
    case Param::Kind::kFloat: return is_number(kind);
    case Param::Kind::kInt:
    case Param::Kind::kBool: return kind == Given::kInt || kind == Given::kBool;
    case Param::Kind::kString:
    case Param::Kind::kDevice: return kind == Given::kString;
    case Param::Kind::kDType: return kind == Given::kDType;
    case Param::Kind::kLayout: return arg.kind == Given::kInt && arg.integer == kStridedLayout;
    default: return param.is_placement();
  }
}

bool fits(const Param& param, const ExportedGraph& graph, const ExportedArg& arg) {
  if (arg.kind == Given::kNone) return param.optional;
  if (arg.kind != Given::kList) return (!param.list || param.length > 0) && fits_item(param, graph, arg);
  return param.list && std::ranges::all_of(arg.items, [&](const ExportedArg& item) {
           return item.kind == Given::kNone ? param.optional_items : fits_item(param, graph, item);
         });
}

// With `needs_number`, the node must give a number for a Tensor.
bool line_up(const Operator& op, const ExportedGraph& graph, const ExportedNode& node, bool needs_number,
             Resolution& resolution) {
  resolution.schema = parse_schema(op.schema);
  resolution.given = {};
  const Params& params = resolution.schema.args;
  if (resolution.copies && !resolution.schema.results.items[0].aliased) return false;
  if (resolution.out != nullptr && resolution.schema.results.count != 1) return false;
  // The parameters of Python's functions have other names in other versions.
  const bool by_position =
      find_word("_operator math builtins torch ", op.name().substr(0, op.name().find(':'))) >= 0;
  for (int at = 0; at < std::ssize(node.inputs) && !is_higher_order(node); ++at) {
    const ExportedArg& arg = node.inputs[at];
    if (&arg == resolution.out) break;
    int place = at;
    if (!by_position && !arg.name.empty()) {
      place = 0;
      while (place < params.count && params.items[place].name != arg.name) ++place;
      if (place == params.count && find_word("self input ", arg.name) >= 0) place = at;
    }
    if (place >= params.count || !fits(params.items[place], graph, arg)) return false;
    if (params.items[place].kind == Param::Kind::kTensor &&
        (is_number(kind_of(graph, arg)) || arg.kind == Given::kComplex))
      needs_number = false;
    resolution.given[place] = &arg;
  }
  for (int at = 0; at < params.count; ++at) {
    if (resolution.given[at] == nullptr && params.items[at].fallback.empty()) return false;
  }
  if (!needs_number) resolution.op = &op;
  return !needs_number;
}

bool find_overload(const Catalog& catalog, std::string_view base, std::string_view overload,
                   const ExportedGraph& graph, const ExportedNode& node, Resolution& resolution) {
  const Operator* op = catalog.find_operator(text(overload.empty() ? "{}" : "{}.{}", base, overload));
  if (op != nullptr && line_up(*op, graph, node, false, resolution)) return true;
  // In-place and out= forms name their overloads freely: pow_.Scalar is pow.Tensor_Scalar.
  const bool writes = resolution.in_place || resolution.out != nullptr;
  if (!writes && !overload.empty() && !contains(overload, "calar")) return false;
  for (op = nullptr; (op = catalog.next_overload(base, op)) != nullptr;) {
    if (line_up(*op, graph, node, !writes, resolution)) return true;
  }
  return false;
}

// NOLINTNEXTLINE(misc-no-recursion): the reader limits the depth
void list_unsupported(const Catalog& catalog, const ExportedGraph& graph, Index& listed, std::string& list) {
  for (const ExportedNode& node : graph.nodes) {
    if (resolve(catalog, graph, node).op == nullptr && listed.find(node.target) == Index::kAbsent) {
      listed.insert(node.target, 0);
      append(list, catalog.find_operator(node.target) != nullptr ? "\n  {}, with these arguments" : "\n  {}",
             Origin{node.name, node.target, node.source, node.module});
    }
    for (const ExportedArg& arg : node.inputs) {
      if (arg.kind == Given::kGraph) list_unsupported(catalog, *arg.graph, listed, list);
    }
  }
}

Arg literal_of(std::string_view literal) {
  const int word = find_word("False True Mean ", literal);
  if (word >= 0) return word == 2 ? Scalar(1) : Scalar(word == 1);
  if (equals(literal, "long")) return DType::kInt64;
  if (equals(literal, "float")) return DType::kFloat32;
  if (literal[0] == '\'' || literal[0] == '"') return literal.substr(1, literal.size() - 2);
  int64_t integer = 0;
  if (parse_integer(literal, integer)) return integer;
  double real = 0;
  parse_real(literal, real);
  return real;
}

}  // namespace

bool is_higher_order(const ExportedNode& node) { return starts_with(node.target, "higher_order::"); }

RuleForm::RuleForm(std::string_view base) {
  const bool is_python_operator = strip_prefix(base, "aten::__i");
  in_place = is_python_operator || strip_suffix(base, "_");
  copies = !in_place && strip_suffix(base, "_copy");
  functional = text(is_python_operator ? "aten::__{}" : "{}", base);
}

Resolution resolve(const Catalog& catalog, const ExportedGraph& graph, const ExportedNode& node) {
  Resolution resolution;
  std::string_view overload = node.target;
  std::string_view base = take_until(overload, ".");
  if (!node.inputs.empty() && equals(node.inputs.back().name, "out") && starts_with(base, "aten::")) {
    resolution.out = &node.inputs.back();
    if (strip_suffix(overload, "out")) strip_suffix(overload, "_");
  }
  // taper's own primitives trust their callers.
  if (starts_with(base, "taper::") || find_overload(catalog, base, overload, graph, node, resolution)) {
    return resolution;
  }
  const RuleForm form(base);
  resolution.in_place = form.in_place;
  resolution.copies = form.copies;
  if (form.in_place || form.copies)
    find_overload(catalog, form.functional, overload, graph, node, resolution);
  return resolution;
}

void require_supported(const Catalog& catalog, const ExportedGraph& graph) {
  Index listed;
  std::string list;
  list_unsupported(catalog, graph, listed, list);
  if (!list.empty()) fail("this build of taper lacks operators that the model uses:{}", list);
}

Arg default_of(const Param& param) {
  std::string_view literal = param.fallback;
  if (param.is_placement() || equals(literal, "None")) return {};
  if (!param.list) return literal_of(literal);
  const bool is_list = strip_prefix(literal, "[") && strip_suffix(literal, "]");
  const int64_t listed = literal.empty() ? 0 : std::ranges::count(literal, ',') + 1;
  const Arg list = Arg::list(is_list ? listed : param.length);
  for (Arg& item : list.items()) {
    strip_prefix(literal, " ");
    item = literal_of(is_list ? take_until(literal, ",") : literal);
  }
  return list;
}

}  // namespace taper
