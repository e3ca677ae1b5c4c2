#include "compile/object_writer.h"

#include <algorithm>
#include <map>

#include "core/fail.h"
#include "core/memory.h"

namespace taper::compile {
namespace {

using tailor::CodeGraph;

template <class T>
std::string_view bytes_of_records(const std::vector<T>& records) {
  return chars_of(std::as_bytes(std::span(records)));
}

// One table of strings serves the symbols and the sections.
class ElfWriter {
 public:
  static constexpr uint32_t kStrings = 1;
  static constexpr uint32_t kSymbols = 2;

  uint32_t add_string(std::string_view name) {
    const auto start = static_cast<uint32_t>(strings_.size());
    strings_.append(name).push_back('\0');
    return start;
  }

  uint32_t add_symbol(std::string_view name, Elf64_Sym symbol) {
    symbol.st_name = add_string(name);
    symbols_.push_back(symbol);
    return static_cast<uint32_t>(symbols_.size() - 1);
  }

  uint32_t next_section() const { return static_cast<uint32_t>(headers_.size()); }
  void set_section_of(uint32_t symbol, uint32_t section) {
    symbols_[symbol].st_shndx = static_cast<Elf64_Section>(section);
  }

  void add_section(std::string_view name, Elf64_Shdr header, std::string_view contents) {
    header.sh_name = add_string(name);
    headers_.push_back(header);
    fill(headers_.back(), contents);
  }

  std::string finish(uint16_t machine) {
    if (headers_.size() >= SHN_LORESERVE) fail("the model needs too much code for one object file");
    const auto is_local = [](const Elf64_Sym& symbol) { return ELF64_ST_BIND(symbol.st_info) == STB_LOCAL; };
    headers_[kSymbols] = {add_string(".symtab"),
                          SHT_SYMTAB,
                          0,
                          0,
                          0,
                          0,
                          kStrings,
                          static_cast<uint32_t>(std::ranges::count_if(symbols_, is_local)),
                          8,
                          sizeof(Elf64_Sym)};
    headers_[kStrings] = {add_string(".strtab"), SHT_STRTAB, 0, 0, 0, 0, 0, 0, 1, 0};
    fill(headers_[kSymbols], bytes_of_records(symbols_));
    fill(headers_[kStrings], strings_);
    Elf64_Shdr table{};
    fill(table, bytes_of_records(headers_));
    const std::vector<Elf64_Ehdr> head = {
        {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
         ET_REL,
         machine,
         EV_CURRENT,
         0,
         0,
         table.sh_offset,
         0,
         sizeof(Elf64_Ehdr),
         0,
         0,
         sizeof(Elf64_Shdr),
         static_cast<uint16_t>(headers_.size()),
         kStrings}};
    return file_.replace(0, sizeof(Elf64_Ehdr), bytes_of_records(head));
  }

 private:
  void fill(Elf64_Shdr& header, std::string_view contents) {
    file_.resize(round_up(std::ssize(file_), 8));
    header.sh_offset = file_.size();
    if (header.sh_type != SHT_NOBITS) header.sh_size = contents.size();
    file_ += contents;
  }

  std::string file_ = std::string(sizeof(Elf64_Ehdr), '\0');
  std::string strings_ = std::string(1, '\0');
  std::vector<Elf64_Sym> symbols_ = std::vector<Elf64_Sym>(1);
  std::vector<Elf64_Shdr> headers_ = std::vector<Elf64_Shdr>(kSymbols + 1);
};

Elf64_Sym symbol_at_start(const CodeGraph::Section& section, int binding, bool is_hidden) {
  const int type = (section.header.sh_flags & SHF_EXECINSTR) != 0 ? STT_FUNC : STT_OBJECT;
  return {0,
          static_cast<uint8_t>(ELF64_ST_INFO(binding, type)),
          static_cast<uint8_t>(is_hidden ? STV_HIDDEN : STV_DEFAULT),
          0,
          0,
          section.header.sh_size};
}

}  // namespace

std::string object_of(const CodeGraph& code, const std::vector<size_t>& sections,
                      const ObjectLayout& layout) {
  ElfWriter elf;
  // The linker merges equal constants and strings by itself.
  const auto is_shared = [&](size_t at) {
    return at < layout.shared_end && (code.sections()[at].header.sh_flags & SHF_MERGE) == 0;
  };
  const auto is_exported = [&](size_t at) {
    return std::ranges::count(layout.exported, code.sections()[at].symbol) > 0;
  };
  std::map<size_t, uint32_t> symbols;
  for (const bool is_local : {true, false}) {  // ELF has those first
    for (const size_t at : sections) {
      const CodeGraph::Section& section = code.sections()[at];
      if (is_local != (!is_shared(at) && !is_exported(at))) continue;
      const int binding = is_local ? STB_LOCAL : is_exported(at) ? STB_GLOBAL : STB_WEAK;
      const std::string_view name = section.symbol.empty() ? "taper.data" : section.symbol;
      symbols[at] = elf.add_symbol(binding == STB_WEAK ? text("{}.{}.{}", name, at, layout.salt) : name,
                                   symbol_at_start(section, binding, binding == STB_WEAK));
    }
  }
  std::map<std::string_view, uint32_t> outside;
  for (const size_t at : sections) {
    const CodeGraph::Section& section = code.sections()[at];
    std::vector<Elf64_Rela> relocations;
    for (const auto& [relocation, target, name, has_own_copy] : section.references) {
      if (target == CodeGraph::kOutside && !outside.contains(name))
        outside[name] = elf.add_symbol(name, {0, ELF64_ST_INFO(STB_GLOBAL, STT_NOTYPE), 0, SHN_UNDEF, 0, 0});
      const uint64_t symbol = target == CodeGraph::kOutside ? outside[name] : symbols.at(target);
      relocations.push_back(
          {relocation.r_offset, ELF64_R_INFO(symbol, ELF64_R_TYPE(relocation.r_info)), relocation.r_addend});
    }
    const bool is_grouped = is_shared(at) && !is_exported(at);
    const uint32_t own = elf.next_section() + (is_grouped ? 1 : 0);
    const uint64_t grouping = is_grouped ? SHF_GROUP : 0;
    std::vector<uint32_t> group = {GRP_COMDAT, own};
    if (!relocations.empty()) group.push_back(own + 1);
    if (is_grouped)
      elf.add_section(".group", {0, SHT_GROUP, 0, 0, 0, 0, ElfWriter::kSymbols, symbols[at], 4, 4},
                      bytes_of_records(group));
    Elf64_Shdr header = section.header;
    header.sh_flags = (header.sh_flags & ~uint64_t{SHF_GROUP}) | grouping;
    const bool is_constant = layout.has_fixed_address && section.name.starts_with(".data.rel.ro");
    if (is_constant) header.sh_flags &= ~uint64_t{SHF_WRITE};
    const std::string_view own_name = is_constant ? ".rodata" : section.name;
    elf.add_section(own_name, header, chars_of(section.contents));
    elf.set_section_of(symbols[at], own);
    if (relocations.empty()) continue;
    elf.add_section(
        text(".rela{}", own_name),
        {0, SHT_RELA, SHF_INFO_LINK | grouping, 0, 0, 0, ElfWriter::kSymbols, own, 8, sizeof(Elf64_Rela)},
        bytes_of_records(relocations));
  }
  elf.add_section(".note.GNU-stack", {0, SHT_PROGBITS, 0, 0, 0, 0, 0, 0, 1, 0}, {});
  return elf.finish(code.machine());
}

}  // namespace taper::compile
