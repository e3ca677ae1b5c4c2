#include "inspect/find_nan.h"

#include <algorithm>
#include <cmath>

#include "api/probes.h"
#include "api/session_impl.h"
#include "core/rounded_text.h"
#include "fake/aliases.h"
#include "inspect/flat_graph.h"
#include "ops/ops.h"

namespace taper::inspect {
namespace {

// The bounds are those of the finite elements.
struct Spread {
  double nans;
  double infinities;
  double low;
  double high;
  double elements;
};
using Fault = double Spread::*;

Value spread_of(Value x) {
  constexpr DType kWide = DType::kFloat64;
  if (!x.defined() || decided_true(x.numel() == 0)) return full({sizeof(Spread) / sizeof(double)}, 0, kWide);
  if (is_complex(x.dtype())) x = call_by_name("aten::view_as_real", {x});
  x = cast(x, compute_type(x.dtype()) == DType::kFloat32 ? DType::kFloat32 : kWide);
  const auto count = [](Value mask) { return cast(sum(cast(mask, DType::kInt64), {}), kWide); };
  const auto greatest = [&](Value y) {
    return cast(reshape(peak(where(x - x == 0, y, -INFINITY), {}), {}), kWide);
  };
  return stack(std::array{count(x != x), count(abs(x) == INFINITY), -greatest(-x), greatest(x),
                          scalar(x.numel(), kWide)},
               0);
}

class NanSearch {
 public:
  NanSearch(const Session& session, std::span<const Tensor> inputs)
      : program_(session.impl().model->archive.program()), graph_(program_) {
    std::vector<const ExportedArg*> arguments;
    for (const FlatNode& node : graph_.nodes) {
      for (const auto* uses : {&node.operands, &node.results}) {
        for (const Use& use : *uses) {
          if (rows_.emplace(use.arg, arguments.size()).second) arguments.push_back(use.arg);
        }
      }
    }
    table_ = run_beside(session, with_digests(Model(session.impl().model), arguments, spread_of), inputs)[0];
  }

  std::optional<Finding> find() const {
    const auto first =
        std::ranges::find_if(graph_.nodes, [&](const FlatNode& node) { return is_at_fault(node); });
    const FlatNode* const cause = cause_of_outputs();
    if (first == graph_.nodes.end() && cause == nullptr) return std::nullopt;
    const FlatNode& named = first != graph_.nodes.end() ? *first : *cause;
    const ExportedNode& node = *named.node;
    std::string message = describe(named);
    if (cause != nullptr && cause != &named)
      append(message, "\nWhat reaches the outputs begins elsewhere: {}", describe(*cause));
    return Finding{std::string(node.name), std::string(node.target), std::string(node.module),
                   std::string(node.source), message};
  }

 private:
  const Spread& spread(const Use& use) const {
    return static_cast<const Spread*>(table_.data())[rows_.at(use.arg)];
  }

  const Use* first_with(std::span<const Use> uses, Fault fault) const {
    const auto found = std::ranges::find_if(uses, [&](const Use& use) { return spread(use).*fault > 0; });
    return found != uses.end() ? &*found : nullptr;
  }

  bool is_at_fault(const FlatNode& node) const {
    if (const Use* given = first_with(node.operands, &Spread::nans)) return given->input >= 0;
    const auto is_infinity = [](const ExportedArg& arg) {
      return arg.kind == ExportedArg::Kind::kFloat && std::isinf(arg.real);
    };
    return first_with(node.results, &Spread::nans) != nullptr ||
           (first_with(node.results, &Spread::infinities) != nullptr &&
            first_with(node.operands, &Spread::infinities) == nullptr &&
            std::ranges::none_of(node.node->inputs, is_infinity));
  }

  const FlatNode* cause_of_outputs() const {
    for (const Fault fault : {&Spread::nans, &Spread::infinities}) {
      for (const Use& output : graph_.outputs) {
        if (output.maker < 0 || spread(graph_.nodes[output.maker].results[output.result]).*fault == 0)
          continue;
        const FlatNode* node = &graph_.nodes[output.maker];
        for (const Use* from = nullptr;
             (from = first_with(node->operands, fault)) != nullptr && from->maker >= 0;)
          node = &graph_.nodes[from->maker];
        return node;
      }
    }
    return nullptr;
  }

  std::string_view name_of(const Use& use) const {
    return use.input >= 0 ? program_.inputs[use.input].name : use.value->name;
  }

  void describe(std::string& out, const char* role, const Use& use) const {
    const Spread& own = spread(use);
    if (own.elements == 0) return;
    const auto whole = [](double count) { return static_cast<int64_t>(count); };
    append(out, "\n  {} {}: {} of {}", role, name_of(use), whole(own.elements), use.value->dtype);
    if (own.nans > 0) append(out, ", {} NaN", whole(own.nans));
    if (own.infinities > 0) append(out, ", {} infinite", whole(own.infinities));
    if (own.low <= own.high)
      append(out, ", {}from {} to {}", own.nans + own.infinities > 0 ? "the rest " : "",
             with_digits(own.low, 5), with_digits(own.high, 5));
  }

  std::string describe(const FlatNode& flat) const {
    const ExportedNode& node = *flat.node;
    const bool has_nan = first_with(flat.results, &Spread::nans) != nullptr ||
                         first_with(flat.operands, &Spread::nans) != nullptr;
    const Use* const given = first_with(flat.operands, has_nan ? &Spread::nans : &Spread::infinities);
    std::string out = text("{} {} {}", Origin{node.name, node.target, node.source, {}},
                           given != nullptr ? "reads" : "makes", has_nan ? "a NaN" : "an infinity");
    if (given != nullptr) append(out, " from '{}'", name_of(*given));
    if (!node.module.empty()) append(out, ", in the module {}", node.module);
    for (const Use& operand : flat.operands) describe(out, "operand", operand);
    for (const ExportedArg& arg : node.inputs) {
      if (arg.kind == ExportedArg::Kind::kFloat)
        append(out, "\n  operand {}: {}", arg.name, with_digits(arg.real, 5));
      if (arg.kind == ExportedArg::Kind::kInt) append(out, "\n  operand {}: {}", arg.name, arg.integer);
    }
    for (const Use& result : flat.results) describe(out, "result", result);
    return out;
  }

  const Program& program_;
  FlatGraph graph_;
  std::map<const ExportedArg*, size_t> rows_;
  Tensor table_;
};

}  // namespace

std::optional<Finding> find_nan(const Session& session, std::span<const Tensor> inputs) {
  return NanSearch(session, inputs).find();
}

}  // namespace taper::inspect
