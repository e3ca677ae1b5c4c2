#include "report.h"

#include <algorithm>

#include "../terminal.h"
#include "core/fail.h"
#include "core/nearest.h"

namespace taper::cli {
namespace {

struct Cost {
  const Entry* entry;
  std::vector<size_t> sections;
  int64_t share = 0;  // code that several need is divided evenly
  int64_t alone = 0;
};

Row cost_row(int64_t bytes, const std::string& alone, const std::string& label) {
  const auto aligned = [](const std::string& digits) {
    return std::string(8 - std::min<size_t>(digits.size(), 8), ' ') + digits;
  };
  return {aligned(bytes < 0 ? "bytes" : text("{}", bytes)), aligned(alone), label};
}

}  // namespace

void print_report(const Selection& selection, const CodeGraph& code, int64_t runner_bytes) {
  const std::vector<CodeGraph::Section>& sections = code.sections();
  std::vector<bool> is_common(sections.size());
  std::vector<int64_t> users(sections.size());
  std::vector<Cost> costs;
  std::set<const Entry*> listed;
  // An operator is linked if any code can call it, even where no model does.
  const auto list = [&](const Entry* entry) {
    if (listed.insert(entry).second) costs.push_back({entry, code.needed_by(*entry)});
  };
  for (const Entry* entry : selection.entries()) list(entry);
  int64_t common = 0;
  for (const size_t at : code.needed_by_runner(selection.trains())) {
    if (sections[at].entry != nullptr) list(sections[at].entry);
    is_common[at] = true;
    common += sections[at].bytes;
  }
  for (size_t next = 0; next < costs.size(); ++next) {
    std::vector<size_t> own;
    for (const size_t at : std::vector(costs[next].sections)) {
      const bool is_another = sections[at].entry != nullptr && sections[at].entry != costs[next].entry;
      if (is_another) list(sections[at].entry);
      if (is_another || is_common[at]) continue;
      own.push_back(at);
      ++users[at];
    }
    costs[next].sections = own;
  }
  int64_t counted = common;
  for (Cost& cost : costs) {
    for (const size_t at : cost.sections) {
      cost.share += sections[at].bytes / users[at];
      cost.alone += users[at] == 1 ? sections[at].bytes : 0;
    }
    counted += cost.share;
  }
  std::ranges::stable_sort(costs, std::greater(), &Cost::share);
  std::vector<Row> rows = {
      cost_row(-1, "alone", "for"), cost_row(common, "", "reading, lowering and running any model"),
      cost_row(std::max<int64_t>(runner_bytes - counted, 0), "", "unwind tables, zlib and ELF headers")};
  for (const Cost& cost : costs)
    rows.push_back(cost_row(cost.share, text("{}", cost.alone), label_of(*cost.entry)));
  rows.push_back(cost_row(runner_bytes, "", "in all"));
  print_table(rows);
}

std::vector<std::string> explain_why(const Selection& selection, const std::string& name) {
  std::vector<std::string> lines;
  Nearest nearest(name);
  const auto offer = [&](std::string_view known, const Chain& chain) {
    nearest.offer(known);
    if (known != name && without_overload(known) != name) return;
    std::string line;
    for (const std::string& link : chain) append(line, line.empty() ? "{}" : " -> {}", link);
    if (std::ranges::find(lines, line) == lines.end()) lines.push_back(line);
  };
  for (const auto& [root, chain] : selection.roots) offer(root, chain);
  for (const Entry* entry : selection.entries()) {
    offer(operator_of(*entry).name(), selection.chains.at(entry));
    if (is_shortcut(*entry)) offer(symbol_of(*entry).substr(1), selection.chains.at(entry));
  }
  if (lines.empty())
    fail("nothing pulls {} into this build; the nearest name in it is {}", name, nearest.best());
  return lines;
}

}  // namespace taper::cli
