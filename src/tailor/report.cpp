#include "tailor/report.h"

#include <algorithm>

#include "core/fail.h"
#include "core/nearest.h"

namespace taper::tailor {

std::vector<ByteShare> share_among(const std::vector<CodeUser>& users, const CodeGraph& code) {
  std::vector<int64_t> counts(code.sections().size());
  for (const CodeUser& user : users) {
    for (const size_t at : user.sections) ++counts[at];
  }
  std::vector<ByteShare> shares;
  for (const CodeUser& user : users) {
    int64_t bytes = 0;
    int64_t alone = 0;
    for (const size_t at : user.sections) {
      bytes += code.sections()[at].bytes / counts[at];
      alone += counts[at] == 1 ? code.sections()[at].bytes : 0;
    }
    shares.push_back({user.label, bytes, alone});
  }
  std::ranges::stable_sort(shares, std::greater(), &ByteShare::bytes);
  return shares;
}

std::vector<ByteShare> share_out_bytes(const Selection& selection, const CodeGraph& code,
                                       int64_t runner_bytes) {
  const std::vector<CodeGraph::Section>& sections = code.sections();
  std::vector<bool> is_common(sections.size());
  std::vector<const Entry*> listed;
  // An operator is linked if any code can call it, even where no model does.
  const auto list = [&](const Entry* entry) {
    if (entry != nullptr && std::ranges::count(listed, entry) == 0) listed.push_back(entry);
  };
  for (const Entry* entry : selection.entries()) list(entry);
  int64_t common = 0;
  for (const size_t at : code.needed_by_runner(selection.trains())) {
    list(sections[at].entry);
    is_common[at] = true;
    common += sections[at].bytes;
  }
  std::vector<CodeUser> users;
  while (users.size() < listed.size()) {
    const Entry* const entry = listed[users.size()];
    CodeUser& user = users.emplace_back(CodeUser{label_of(*entry), {}});
    for (const size_t at : code.needed_by(*entry)) {
      list(sections[at].entry);
      const bool is_another = sections[at].entry != nullptr && sections[at].entry != entry;
      if (!is_another && !is_common[at]) user.sections.push_back(at);
    }
  }
  std::vector<ByteShare> shares = share_among(users, code);
  int64_t counted = common;
  for (const ByteShare& share : shares) counted += share.bytes;
  shares.insert(shares.begin(),
                {{"reading, lowering and running any model", common, {}},
                 {"unwind tables, zlib and ELF headers", std::max<int64_t>(runner_bytes - counted, 0), {}}});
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
