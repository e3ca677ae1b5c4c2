// The fake pass as a checker: it describes each value, compares it with the file, and goes on past a node
// that fails, with the types that PyTorch recorded for that node.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "check/comparison.h"
#include "check/describe.h"
#include "check/handled_pass.h"
#include "taper/check.h"

namespace taper {

class CheckPass : public HandledPass {
 public:
  CheckPass(const Program& program, const Signature& signature, const InputSizes& inputs,
            const SizeChoice& choice, const HandlerTable& handlers, bool list_values);

  // All but the constraints and the bytes. Call it once.
  Report check();

  // Whether check() has left a graph that can be lowered, whatever its problems.
  bool is_whole() const { return is_whole_; }

  // Afterwards, for each of the table's symbols: an input's size, or the most that one from data can be.
  std::vector<std::optional<int64_t>> largest_symbols() const;

 protected:
  void run_node(const ExportedNode& node) override;
  Arg call_operator(const Resolution& resolution, std::span<const Arg> args) override;

 private:
  struct DataSymbol {
    SymInt symbol;
    std::optional<SymInt> at_most;
    Report::Place place;
  };

  // A disagreement, unless later nodes rule out the sizes that show it.
  struct Suspicion {
    Report::Problem problem;
    SizeComparison::Witnesses witnesses;
  };

  void note_new_symbols(std::optional<SymInt> at_most);
  void recover(const ExportedNode& node, std::string_view error);
  void compare(const ExportedNode& node, const ExportedArg& output);
  bool is_used(const ExportedArg& value);
  SymInt recorded_size(const RecordedSize& size);
  Arg as_recorded(const ExportedValue& value);
  void bind_unknown_symbols(std::string_view expression);
  void describe_ports();
  void describe_symbols();

  const Signature& signature_;
  const InputSizes& inputs_;
  const SizeChoice& choice_;
  bool is_whole_ = true;
  bool compares_;  // at other sizes than the export's, the file's shapes need not hold
  bool list_values_;
  size_t first_assumption_;
  int64_t rows_seen_;
  Describer describer_;
  SizeComparison comparison_;
  Report report_;
  SymInt flops_ = 0;
  std::vector<DataSymbol> data_symbols_;
  std::vector<Suspicion> suspicions_;
  std::vector<Value> stranded_;  // the operands of nodes that failed
  std::unordered_map<const ExportedGraph*, std::vector<bool>> used_;
};

}  // namespace taper
