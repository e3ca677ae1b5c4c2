#include "tailor/code_graph.h"

#include <elf.h>

#include <cstring>

#include "core/fail.h"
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

std::string mangled(std::string_view name) { return text("_ZN5taper{}{}E", name.size(), name); }

}  // namespace

CodeGraph::CodeGraph(const std::vector<std::string>& files,
                     const std::function<bool(std::string_view)>& is_dropped) {
  constexpr size_t kHeaderBytes = 60;
  constexpr size_t kSizeField = 48;
  for (const std::string& path : files) {
    const MappedFile file(path);
    if (chars_of(file.bytes()).starts_with(ELFMAG)) {
      read_object(file.bytes());
      continue;
    }
    for (size_t at = std::strlen("!<arch>\n"); at < file.bytes().size();) {
      const std::string size(chars_of(part_of(file.bytes(), at + kSizeField, 10)));
      const Bytes member = part_of(file.bytes(), at + kHeaderBytes, std::strtoull(size.c_str(), nullptr, 10));
      if (chars_of(member).starts_with(ELFMAG)) read_object(member);
      at += kHeaderBytes + member.size() + member.size() % 2;
    }
  }
  for (const auto& [from, name] : references_) {
    const auto found = symbols_.find(name);
    if (found == symbols_.end() || name == mangled("linked_registry") + 'v' ||
        name == mangled("linked_gradients") + 'v' || is_dropped(name))
      continue;
    sections_[from].targets.push_back(found->second);
  }
  for (const Entry* entry : full_registry()) {
    if (symbol_of(*entry).empty()) continue;  // of a library that came compiled, to `taper check`
    const auto found = symbols_.find(mangled(symbol_of(*entry)));
    if (found == symbols_.end())
      fail("taper's static library is not the one that this program was built with");
    const bool is_pointer = source_of(*entry) == Source::kLibrary;
    const size_t section = is_pointer ? sections_[found->second].targets.at(0) : found->second;
    sections_[section].entry = entry;
    entries_[entry] = section;
  }
}

void CodeGraph::read_object(Bytes object) {
  const Elf64_Ehdr file = records_in<Elf64_Ehdr>(part_of(object, 0, sizeof(Elf64_Ehdr))).front();
  const auto headers =
      records_in<Elf64_Shdr>(part_of(object, file.e_shoff, file.e_shnum * sizeof(Elf64_Shdr)));
  const auto contents = [&](const Elf64_Shdr& header) {
    return part_of(object, header.sh_offset, header.sh_size);
  };
  const size_t first = sections_.size();
  sections_.resize(first + headers.size());
  std::vector<Elf64_Sym> symbols;
  std::string names;
  for (size_t at = 0; at < headers.size(); ++at) {
    if (headers[at].sh_type != SHT_NOBITS)
      sections_[first + at].bytes = static_cast<int64_t>(headers[at].sh_size);
    if (headers[at].sh_type != SHT_SYMTAB) continue;
    symbols = records_in<Elf64_Sym>(contents(headers[at]));
    names = chars_of(contents(headers.at(headers[at].sh_link)));
  }
  const auto is_global = [](const Elf64_Sym& symbol) { return ELF64_ST_BIND(symbol.st_info) != STB_LOCAL; };
  const auto is_here = [&](const Elf64_Sym& symbol) {
    return symbol.st_shndx > 0 && symbol.st_shndx < headers.size();
  };
  for (const Elf64_Sym& symbol : symbols) {
    if (is_global(symbol) && is_here(symbol))
      symbols_.emplace(&names.at(symbol.st_name), first + symbol.st_shndx);
  }
  for (const Elf64_Shdr& header : headers) {
    if (header.sh_type != SHT_RELA || (headers.at(header.sh_info).sh_flags & SHF_ALLOC) == 0) continue;
    const size_t from = first + header.sh_info;
    for (const Elf64_Rela& relocation : records_in<Elf64_Rela>(contents(header))) {
      const Elf64_Sym& symbol = symbols.at(ELF64_R_SYM(relocation.r_info));
      if (is_global(symbol)) {
        references_.emplace_back(from, &names.at(symbol.st_name));
      } else if (is_here(symbol)) {
        sections_[from].targets.push_back(first + symbol.st_shndx);
      }
    }
  }
}

std::vector<size_t> CodeGraph::needed_from(std::vector<size_t> needed) const {
  std::vector<bool> seen(sections_.size());
  for (const size_t start : needed) seen[start] = true;
  for (size_t at = 0; at < needed.size(); ++at) {
    if (at > 0 && sections_[needed[at]].entry != nullptr) continue;
    for (const size_t target : sections_[needed[at]].targets) {
      if (!seen[target]) needed.push_back(target);
      seen[target] = true;
    }
  }
  return needed;
}

std::vector<size_t> CodeGraph::needed_by_runner(bool trains) const {
  std::vector<size_t> roots = {symbols_.at("main")};
  if (trains) roots.push_back(symbols_.at("_ZN5taper3cli13train_commandEiPPc"));
  return needed_from(roots);
}

std::vector<size_t> CodeGraph::needed_by(const Entry& entry) const {
  return entries_.contains(&entry) ? needed_from({entries_.at(&entry)}) : std::vector<size_t>();
}

}  // namespace taper::tailor
