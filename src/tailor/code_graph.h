// Which code refers to which in taper's static libraries, as the linker sees it: sections and relocations.
#pragma once

#include <elf.h>

#include <cstdint>
#include <forward_list>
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
  static constexpr size_t kOutside = SIZE_MAX;

  struct Reference {
    Elf64_Rela relocation;  // whose addend counts from the start of the target
    size_t target = kOutside;
    std::string_view symbol;    // if it is a global one
    bool has_own_copy = false;  // its object defines that too, as with an inline function
  };

  // A constant or a string of a pool that the linker merges is a section of its own.
  struct Section {
    int64_t bytes = 0;
    const Entry* entry = nullptr;  // if it holds one
    std::vector<Reference> references;
    Elf64_Shdr header{};
    Bytes contents;
    std::string_view name;
    std::string_view symbol;  // the one at its start
    bool is_global = false;
    std::string_view object;  // its file, or the archive's name for that
  };

  // Reads 64-bit ELF objects, and `ar` archives of them. References to the full registry are left out.
  explicit CodeGraph(const std::vector<std::string>& files);

  // Leaves out more of them.
  void cut(const std::function<bool(const Section&, const Reference&)>& is_cut);

  // Those to the code of other SIMD levels than this one, unless it is empty.
  void keep_level(const std::string& level);

  const std::vector<Section>& sections() const { return sections_; }

  uint16_t machine() const { return machine_; }  // as ELF numbers it

  // The defined symbols, as the linker spells them.
  const std::unordered_map<std::string_view, size_t>& symbols() const { return symbols_; }

  // These sections, and those that they need.
  std::vector<size_t> needed_from(std::vector<size_t> needed, bool through_entries) const;

  // The sections that the runner's main(), or an entry, needs. Other entries are among them, but not what
  // those need in turn.
  std::vector<size_t> needed_by_runner(bool trains) const;
  std::vector<size_t> needed_by(const Entry& entry) const;

 private:
  struct Place {
    size_t section;
    uint64_t offset;
  };

  void read_archive(Bytes archive);
  void read_object(Bytes object, std::string_view name);
  Place piece_of_pool(size_t pool, uint64_t offset);

  uint16_t machine_ = 0;
  std::forward_list<MappedFile> files_;
  std::forward_list<std::string> paths_;
  std::vector<Section> sections_;
  std::unordered_map<std::string_view, size_t> symbols_;
  std::unordered_map<std::string_view, uint64_t> symbol_offsets_;  // those that are not 0
  std::unordered_map<const std::byte*, size_t> pieces_;
  std::unordered_map<const Entry*, size_t> entries_;
};

// "_ZN5taper5kReluE" for "kRelu".
std::string mangled(std::string_view name);

}  // namespace taper::tailor
