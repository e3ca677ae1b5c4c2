#include "tailor/code_graph.h"

#include <algorithm>
#include <cstring>

#include "core/fail.h"
#include "formats/strings.h"
#include "tailor/selection.h"

namespace taper::tailor {
namespace {

Bytes part_of(Bytes bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) fail("taper's static library is damaged");
  return bytes.subspan(offset, size);
}

template <class T>
std::vector<T> records_in(Bytes bytes) {
  std::vector<T> records(bytes.size() / sizeof(T));
  std::copy_n(bytes.data(), records.size() * sizeof(T), reinterpret_cast<std::byte*>(records.data()));
  return records;
}

std::string_view string_at(Bytes table, uint64_t offset) {
  const std::string_view rest = chars_of(part_of(table, offset, table.size() - offset));
  return rest.substr(0, rest.find('\0'));
}

}  // namespace

std::string mangled(std::string_view name) { return text("_ZN5taper{}{}E", name.size(), name); }

CodeGraph::CodeGraph(const std::vector<std::string>& files) {
  for (const std::string& path : files) {
    const Bytes bytes = files_.emplace_front(path).bytes();
    chars_of(bytes).starts_with(ELFMAG) ? read_object(bytes, paths_.emplace_front(path))
                                        : read_archive(bytes);
  }
  for (Section& section : sections_) {
    for (Reference& reference : section.references) {
      const auto found = reference.symbol.empty() ? symbols_.end() : symbols_.find(reference.symbol);
      if (found == symbols_.end()) continue;
      reference.target = found->second;
      if (const auto moved = symbol_offsets_.find(reference.symbol); moved != symbol_offsets_.end())
        reference.relocation.r_addend += static_cast<int64_t>(moved->second);
    }
  }
  const std::string lists[] = {mangled("linked_registry") + 'v', mangled("linked_gradients") + 'v'};
  cut([&](const Section&, const Reference& to) { return to.symbol == lists[0] || to.symbol == lists[1]; });
  for (const Entry* entry : full_registry()) {
    if (symbol_of(*entry).empty()) continue;  // of a library that came compiled, to `taper check`
    const auto found = symbols_.find(mangled(symbol_of(*entry)));
    if (found == symbols_.end())
      fail("taper's static library is not the one that this program was built with");
    const bool is_pointer = source_of(*entry) == Source::kLibrary;
    const size_t section = is_pointer ? sections_[found->second].references.at(0).target : found->second;
    sections_[section].entry = entry;
    entries_[entry] = section;
  }
}

void CodeGraph::cut(const std::function<bool(const Section&, const Reference&)>& is_cut) {
  for (Section& section : sections_)
    std::erase_if(section.references, [&](const Reference& reference) { return is_cut(section, reference); });
}

void CodeGraph::keep_level(const std::string& level) {
  for (const kernels::SimdLevel* other : kernels::kKnownLevels) {
    if (level.empty() || level == other->name) continue;
    const std::string prefix = text("_ZN5taper7kernels{}{}", std::strlen(other->name), other->name);
    cut([&](const Section&, const Reference& to) {
      return to.symbol.starts_with(prefix) && !to.symbol.ends_with("6kLevelE");
    });
  }
}

void CodeGraph::read_archive(Bytes archive) {
  constexpr size_t kHeaderBytes = 60;
  constexpr size_t kSizeField = 48;
  std::string_view long_names;
  for (size_t at = std::strlen("!<arch>\n"); at < archive.size();) {
    const std::string header(chars_of(part_of(archive, at, kHeaderBytes)));
    const Bytes member = part_of(archive, at + kHeaderBytes, std::strtoull(&header[kSizeField], nullptr, 10));
    if (header.starts_with("//")) long_names = chars_of(member);
    if (chars_of(member).starts_with(ELFMAG)) {
      const size_t start = header[0] == '/' ? std::strtoull(&header[1], nullptr, 10) : SIZE_MAX;
      std::string_view name = long_names.substr(std::min(start, long_names.size()));
      read_object(member, take_until(name, "/\n"));
    }
    at += kHeaderBytes + member.size() + member.size() % 2;
  }
}

CodeGraph::Place CodeGraph::piece_of_pool(size_t pool, uint64_t offset) {
  const Elf64_Shdr header = sections_[pool].header;
  const uint64_t unit = header.sh_entsize;
  const bool is_string = (header.sh_flags & SHF_STRINGS) != 0;
  if ((header.sh_flags & SHF_MERGE) == 0 || (is_string && unit != 1)) return {pool, offset};
  Section piece = sections_[pool];
  const uint64_t start = offset / unit * unit;
  piece.contents =
      part_of(piece.contents, start, is_string ? string_at(piece.contents, start).size() + 1 : unit);
  piece.bytes = std::ssize(piece.contents);
  piece.header.sh_size = piece.contents.size();
  const auto [found, is_new] = pieces_.emplace(piece.contents.data(), sections_.size());
  if (is_new) sections_.push_back(piece);
  return {found->second, offset - start};
}

void CodeGraph::read_object(Bytes object, std::string_view name) {
  const Elf64_Ehdr file = records_in<Elf64_Ehdr>(part_of(object, 0, sizeof(Elf64_Ehdr))).front();
  const auto headers =
      records_in<Elf64_Shdr>(part_of(object, file.e_shoff, file.e_shnum * sizeof(Elf64_Shdr)));
  const auto contents = [&](const Elf64_Shdr& header) {
    return header.sh_type == SHT_NOBITS ? Bytes() : part_of(object, header.sh_offset, header.sh_size);
  };
  machine_ = file.e_machine;
  const size_t first = sections_.size();
  std::vector<Elf64_Sym> symbols;
  Bytes names;
  for (const Elf64_Shdr& header : headers) {
    Section& section = sections_.emplace_back();
    section.header = header;
    section.contents = contents(header);
    section.bytes = std::ssize(section.contents);
    section.name = string_at(contents(headers.at(file.e_shstrndx)), header.sh_name);
    section.object = name;
    if (header.sh_type != SHT_SYMTAB) continue;
    symbols = records_in<Elf64_Sym>(contents(header));
    names = contents(headers.at(header.sh_link));
  }
  const auto is_global = [](const Elf64_Sym& symbol) { return ELF64_ST_BIND(symbol.st_info) != STB_LOCAL; };
  const auto is_here = [&](const Elf64_Sym& symbol) {
    return symbol.st_shndx > 0 && symbol.st_shndx < headers.size();
  };
  for (const Elf64_Sym& symbol : symbols) {
    if (!is_here(symbol) || (symbol.st_size == 0 && !is_global(symbol))) continue;
    const std::string_view own = string_at(names, symbol.st_name);
    Section& section = sections_[first + symbol.st_shndx];
    if (symbol.st_value == 0 && !section.is_global) {
      section.symbol = own;
      section.is_global = is_global(symbol);
    }
    if (is_global(symbol) && symbols_.emplace(own, first + symbol.st_shndx).second && symbol.st_value != 0)
      symbol_offsets_[own] = symbol.st_value;
  }
  for (const Elf64_Shdr& header : headers) {
    if (header.sh_type != SHT_RELA || (headers.at(header.sh_info).sh_flags & SHF_ALLOC) == 0) continue;
    const size_t from = first + header.sh_info;
    if (sections_[from].name == ".eh_frame") continue;  // nothing refers to it
    for (const Elf64_Rela& relocation : records_in<Elf64_Rela>(contents(header))) {
      const Elf64_Sym& symbol = symbols.at(ELF64_R_SYM(relocation.r_info));
      Reference reference = {
          relocation, kOutside, {}, is_here(symbol) && ELF64_ST_BIND(symbol.st_info) != STB_GLOBAL};
      int64_t& addend = reference.relocation.r_addend;
      if (is_global(symbol)) {
        reference.symbol = string_at(names, symbol.st_name);
      } else if (is_here(symbol)) {
        // In a pool, the assembler uses the section's symbol only where the addend is the place itself.
        const int64_t place = ELF64_ST_TYPE(symbol.st_info) == STT_SECTION ? std::exchange(addend, 0) : 0;
        const Place found = piece_of_pool(first + symbol.st_shndx, symbol.st_value + place);
        reference.target = found.section;
        addend += static_cast<int64_t>(found.offset);
      } else {
        continue;
      }
      sections_[from].references.push_back(reference);
    }
  }
}

std::vector<size_t> CodeGraph::needed_from(std::vector<size_t> needed, bool through_entries) const {
  std::vector<bool> seen(sections_.size());
  std::erase_if(needed, [&](size_t start) { return seen[start] || !(seen[start] = true); });
  for (size_t at = 0; at < needed.size(); ++at) {
    if (!through_entries && at > 0 && sections_[needed[at]].entry != nullptr) continue;
    for (const Reference& reference : sections_[needed[at]].references) {
      if (reference.target == kOutside || seen[reference.target]) continue;
      needed.push_back(reference.target);
      seen[reference.target] = true;
    }
  }
  return needed;
}

std::vector<size_t> CodeGraph::needed_by_runner(bool trains) const {
  std::vector<size_t> roots = {symbols_.at("main")};
  if (trains) roots.push_back(symbols_.at("_ZN5taper3cli13train_commandEiPPc"));
  return needed_from(roots, false);
}

std::vector<size_t> CodeGraph::needed_by(const Entry& entry) const {
  return entries_.contains(&entry) ? needed_from({entries_.at(&entry)}, false) : std::vector<size_t>();
}

}  // namespace taper::tailor
