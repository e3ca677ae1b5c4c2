#include "tailor/report.h"

#include <algorithm>

#include "core/fail.h"
#include "core/nearest.h"

namespace taper::tailor {
namespace {

struct EntryBytes {
  const Entry* entry;
  std::vector<size_t> sections;
  int64_t share = 0;
  int64_t alone = 0;
};

}  // namespace

std::vector<ByteShare> share_out_bytes(const Selection& selection, const CodeGraph& code,
                                       int64_t runner_bytes) {
  const std::vector<CodeGraph::Section>& sections = code.sections();
  std::vector<bool> is_common(sections.size());
  std::vector<int64_t> users(sections.size());
  std::vector<EntryBytes> costs;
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
  for (EntryBytes& cost : costs) {
    for (const size_t at : cost.sections) {
      cost.share += sections[at].bytes / users[at];
      cost.alone += users[at] == 1 ? sections[at].bytes : 0;
    }
    counted += cost.share;
  }
  std::ranges::stable_sort(costs, std::greater(), &EntryBytes::share);
  std::vector<ByteShare> shares = {
      {"reading, lowering and running any model", common, {}},
      {"unwind tables, zlib and ELF headers", std::max<int64_t>(runner_bytes - counted, 0), {}}};
  for (const EntryBytes& cost : costs) shares.push_back({label_of(*cost.entry), cost.share, cost.alone});
  return shares;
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
    offer(name_of(*entry), selection.chains.at(entry));
    if (is_shortcut(*entry)) offer(symbol_of(*entry).substr(1), selection.chains.at(entry));
  }
  if (lines.empty())
    fail("nothing pulls {} into this build; the nearest name in it is {}", name, nearest.best());
  return lines;
}

}  // namespace taper::tailor
