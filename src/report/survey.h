// All that `taper report` tells of a model, node by node.
#pragma once

#include <map>
#include <optional>

#include "api/model_impl.h"
#include "check/costs.h"
#include "inspect/flat_graph.h"
#include "taper/session.h"

namespace taper::report {

enum class Fate : uint8_t { kUnknown, kRuns, kFused, kView, kConstant, kNumber, kUnused, kInBody };

struct NodeFacts {
  std::string_view handler;
  std::vector<std::string> parts;  // the first of its primitives
  size_t part_count = 0;
  int64_t flops = 0;
  int64_t weight_bytes = 0;  // of those that it is the first to read

  Fate fate = Fate::kUnknown;
  int64_t host = -1;  // the node that it was fused into
  std::vector<std::string_view> kernels;
  std::optional<double> milliseconds;

  // The RMS of the difference from the other file, over that one's RMS; and the largest difference.
  std::optional<std::pair<double, double>> error;
};

struct Survey {
  // `given` may be empty. What goes wrong in the model becomes one of the check's problems.
  Survey(std::shared_ptr<Model::Impl> unprepared, const LoadOptions& loading,
         std::span<const NamedTensor> given);

  // These need a model without problems.
  void measure(std::span<const Tensor> inputs, const SessionOptions& options, double seconds);
  void compare(const Model& other, std::span<const Tensor> inputs, const SessionOptions& options);

  // -1 for a step that comes from none.
  int64_t place_of(const Origin& origin) const;

  std::shared_ptr<Model::Impl> model;
  Report check;
  inspect::FlatGraph graph;
  std::vector<NodeFacts> facts;                       // of each of its nodes
  std::map<const ExportedValue*, std::string> types;  // with symbolic sizes
  std::vector<int64_t> step_nodes;                    // where each step of the plan comes from
  std::vector<ArenaUse::Lifetime> buffers;

 private:
  // Returns what arena_use() takes.
  std::vector<std::optional<int64_t>> describe_nodes(Registry registry, const std::vector<int64_t>& sizes);
  void count_weights();
  void follow_lowering(std::span<const int64_t> sizes, std::vector<std::optional<int64_t>> symbols);

  std::map<const char*, int64_t> places_;  // by where a node's name lies
};

}  // namespace taper::report
