// Which code refers to which in taper's static libraries, as the linker sees it: sections and relocations.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/platform.h"
#include "graph/entry.h"

namespace taper::tailor {

class CodeGraph {
 public:
  struct Section {
    int64_t bytes = 0;
    const Entry* entry = nullptr;  // if it holds one
    std::vector<size_t> targets;
  };

  // Reads 64-bit ELF objects, and `ar` archives of them. The full registry is left out, as is each symbol
  // that `is_dropped` says that the build replaces.
  CodeGraph(const std::vector<std::string>& files, const std::function<bool(std::string_view)>& is_dropped);

  const std::vector<Section>& sections() const { return sections_; }

  // The defined symbols, as the linker spells them.
  const std::unordered_map<std::string, size_t>& symbols() const { return symbols_; }

  // The sections that the runner's main(), or an entry, needs. Other entries are among them, but not what
  // those need in turn.
  std::vector<size_t> needed_by_runner(bool trains) const;
  std::vector<size_t> needed_by(const Entry& entry) const;

 private:
  void read_object(Bytes object);
  std::vector<size_t> needed_from(std::vector<size_t> needed) const;

  std::vector<Section> sections_;
  std::unordered_map<std::string, size_t> symbols_;
  std::unordered_map<const Entry*, size_t> entries_;
  std::vector<std::pair<size_t, std::string>> references_;  // from a section to a global symbol
};

}  // namespace taper::tailor
