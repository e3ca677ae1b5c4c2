#include "tailor/closure.h"

#include <utility>

#include "core/fail.h"
#include "fake/resolve.h"
#include "formats/pt2/pickled_caches.h"
#include "graph/graph.h"
#include "graph/watcher.h"
#include "lower/lower.h"
#include "lower/size_search.h"

namespace taper::tailor {
namespace {

// A special path may be chosen by a size's estimate, without an assumption, so each path is also lowered at
// its smallest sizes and at large ones.
constexpr std::array<int64_t, 2> kExtremeSizes = {0, 1 << 12};

std::optional<DType> first_compute_type(std::span<const Arg> args) {
  for (const Arg& arg : args) {
    for (const Arg& item : arg.flat()) {
      if (item.kind() == Arg::Kind::kTensor) return compute_type(item.tensor().dtype());
    }
  }
  return std::nullopt;
}

bool declines_cleanly(const Entry& entry) {
  return entry.is_rewrite() && static_cast<const Rewrite&>(entry).declines_cleanly;
}

class Recorder final : public Watcher {
 public:
  explicit Recorder(std::string label) : label_(std::move(label)) {}

  // NOLINTNEXTLINE(misc-no-recursion): the reader limits the depth
  void note_roots(const Catalog& catalog, const ExportedGraph& graph) {
    for (const ExportedNode& node : graph.nodes) {
      const Chain cause = {label_,
                           text("node {}{}{}", node.name, node.source.empty() ? "" : ", ", node.source)};
      used.roots.emplace(node.target, extended(cause, std::string(node.target)));
      used.add(*resolve(catalog, graph, node).op, cause);
      for (const ExportedArg& arg : node.inputs) {
        if (arg.kind == ExportedArg::Kind::kGraph) note_roots(catalog, *arg.graph);
      }
    }
  }

  void start() { stack_.clear(); }

  void found(const Entry& entry) override {
    if (!declines_cleanly(entry)) consulted.add(entry, cause_of(entry));
    if (!is_shortcut(entry)) used.add(entry, cause_of(entry));
  }

  void enter(const Entry& entry, std::span<const Arg> args) override {
    if (entry.kind == Entry::Kind::kOperator) {
      found(entry);
      const std::optional<DType> dtype = first_compute_type(args);
      if (dtype && !callers_.contains({&entry, *dtype})) callers_[{&entry, *dtype}] = caller_of(entry);
      // Whether a composite has any entry decides whether it becomes a node.
      const Entry* any = nullptr;
      do {
        any = full_catalog().next_entry(static_cast<const Operator&>(entry), any);
      } while (any != nullptr && declines_cleanly(*any));
      if (any != nullptr && is_for_running(*any)) consulted.add(*any, cause_of(*any));
    }
    stack_.push_back(&entry);
  }

  void leave(bool applied) override {
    const Entry& entry = *stack_.back();
    stack_.pop_back();
    if (applied && !used.has(entry)) used.add(entry, cause_of(entry));
  }

  Selection used;
  Selection consulted;  // all that lowering has looked at, such as rewrites that declined

 private:
  // The chain up to an operator that is being called.
  Chain caller_of(const Entry& op) const {
    const Entry& outermost = stack_.empty() ? op : *stack_.front();
    Chain chain = {label_, "lowering"};
    if (outermost.op != nullptr) {
      chain = cause_of(outermost);
    } else if (const auto known = used.chains.find(&outermost);
               known != used.chains.end() && is_root(outermost)) {
      chain.assign(known->second.begin(), known->second.end() - 1);
    }
    for (const Entry* caller : stack_) chain.push_back(label_of(*caller));
    return chain;
  }

  static bool is_root(const Entry& op) { return !name_of(op).starts_with("taper::"); }

  Chain cause_of(const Entry& entry) const {
    if (used.has(entry) && consulted.has(entry) && !is_shortcut(entry) &&
        entry.kind != Entry::Kind::kPacking && entry.kind != Entry::Kind::kGradient) {
      return {};  // it has its reasons already
    }
    if (entry.op == nullptr) return caller_of(entry);
    const auto typed = callers_.find({entry.op, compute_type(entry.dtype.value_or(DType::kFloat32))});
    if (typed != callers_.end()) return extended(typed->second, label_of(*entry.op));
    return used.has(*entry.op) ? used.chains.at(entry.op) : Chain{label_, "lowering"};
  }

  std::string label_;
  std::vector<const Entry*> stack_;
  std::map<std::pair<const Entry*, DType>, Chain> callers_;  // of each operator, for each compute type
};

// The lowered graph as text, or the error. It needs a new Symbols table.
std::string lowered(const Model::Impl& model, std::span<const int64_t> sizes, Recorder* recorder) {
  if (recorder != nullptr) recorder->start();
  current_watcher = recorder;
  std::string outcome;
  try {
    Tracer tracer(model.catalog);
    Constants constants(&model.archive, nullptr);
    model.trace(sizes);
    lower(constants);
    outcome = to_text(tracer.graph());
  } catch (const Error& error) {
    outcome = error.what();
  }
  current_watcher = nullptr;
  return outcome;
}

struct RecordingSearch final : SizeSearch {
  RecordingSearch(const Model::Impl& loaded, Recorder& own) : model(loaded), recorder(own) {}

  void lower_at(std::span<const int64_t> sizes) override {
    const std::vector<int64_t> key(sizes.begin(), sizes.end());
    if (!outcomes.contains(key)) outcomes[key] = lowered(model, sizes, &recorder);
  }

  const Model::Impl& model;
  Recorder& recorder;
  std::map<std::vector<int64_t>, std::string> outcomes;
};

std::set<DType> dtypes_in(const Selection& selection) {
  std::set<DType> dtypes;
  for (const auto& [entry, chain] : selection.chains) {
    if (entry->dtype) dtypes.insert(*entry->dtype);
    if (entry->kind == Entry::Kind::kLoop) dtypes.insert(static_cast<const Loop*>(entry)->result);
  }
  return dtypes;
}

bool serves(const Entry& entry, const std::set<DType>& dtypes) {
  return (!entry.dtype || dtypes.contains(*entry.dtype)) &&
         (entry.kind != Entry::Kind::kLoop || dtypes.contains(static_cast<const Loop&>(entry).result));
}

}  // namespace

Selection select_for_model(const Model::Impl& model, const std::string& label, const CodeGraph& code) {
  Recorder recorder(label);
  recorder.note_roots(model.catalog, model.archive.program().graph);
  RecordingSearch search(model, recorder);
  const bool complete = search.search(model.signature);
  for (const SizeSearch::Path& path : search.paths().first(complete ? search.paths().size() : 0)) {
    for (const int64_t extreme : kExtremeSizes) {
      const std::span<const int64_t> sizes = search.farthest(path, extreme);
      const Symbols symbols;
      search.lower_at(sizes);
    }
  }
  Selection selection = std::move(recorder.used);
  selection.graphs.insert(model.archive.graph_checksum());
  selection.takes_caches = has_cache(model.archive.call_trees().arguments);

  // A rewrite that declines can still sway later ones. With all that was consulted, nothing can differ. Only
  // a plain model without jvp can be made again with another registry, to see whether less is enough.
  const std::vector<const Entry*> entries = selection.entries();
  const Model::Impl tailored(nullptr, model.archive_bytes, label,
                             {std::string(model.archive.program_name()), {}, model.modes.int8}, entries);
  const auto is_unchanged = [&](const auto& outcome) {
    const Symbols symbols;
    return lowered(tailored, outcome.first, nullptr) == outcome.second;
  };
  if (typeid(model) != typeid(tailored) || selection.trains() ||
      !std::ranges::all_of(search.outcomes, is_unchanged))
    selection.merge(recorder.consulted);
  if (!complete) add_all_reachable(selection, code, dtypes_in(selection), selection.trains());
  return selection;
}

void add_all_reachable(Selection& selection, const CodeGraph& code, std::set<DType> dtypes,
                       bool with_gradients) {
  for (const DType dtype : std::set(dtypes)) dtypes.insert(compute_type(dtype));
  dtypes.insert({DType::kBool, DType::kInt64});
  const bool with_int8 = selection.has_int8();
  std::vector<const Entry*> pending = selection.entries();
  const auto reach = [&](const Entry& entry, const Chain& cause) {
    if (selection.has(entry) || entry.kind == Entry::Kind::kUnselected) return;
    selection.add(entry, cause);
    pending.push_back(&entry);
  };
  const auto reach_all = [&](const std::vector<size_t>& sections, const Chain& cause) {
    for (const size_t section : sections) {
      if (const Entry* entry = code.sections()[section].entry) reach(*entry, cause);
    }
  };
  reach_all(code.needed_by_runner(with_gradients), {"lowering"});
  for (size_t at = 0; at < pending.size(); ++at) {  // NOLINT(modernize-loop-convert): it grows
    const Entry& entry = *pending[at];
    const Chain& chain = selection.chains.at(&entry);
    reach_all(code.needed_by(entry), chain);
    if (entry.kind != Entry::Kind::kOperator) continue;
    const auto& op = static_cast<const Operator&>(entry);
    // Training defines some operators anew.
    for (const Operator* twin = nullptr;
         with_gradients &&
         (twin = full_catalog().next_overload(without_overload(op.name()), twin)) != nullptr;) {
      if (twin->name() == op.name()) reach(*twin, chain);
    }
    for (const Entry* own = nullptr; (own = full_catalog().next_entry(op, own)) != nullptr;) {
      const bool is_wanted =
          source_of(*own) == Source::kGradients
              ? with_gradients
              : is_for_running(*own) || (with_gradients && own->kind == Entry::Kind::kGradient);
      if (is_wanted && serves(*own, dtypes) && (with_int8 || !own->is_for_int8())) reach(*own, chain);
    }
    // The fake pass looks this one up by name, once there are complex values.
    const Pass* const splitter = full_catalog().find_pass("taper::split_complex");
    if (op.name() == "taper::as_complex" && splitter != nullptr) reach(*splitter, chain);
  }
}

}  // namespace taper::tailor
