#include "tailor/unwinding.h"

#include <elf.h>

#include <algorithm>

#include "core/fail.h"
#include "core/memory.h"
#include "core/platform.h"
#include "formats/zip_writer.h"

namespace taper::tailor {

void deflate_unwinding_tables(const std::filesystem::path& runner) {
  std::string file(chars_of(MappedFile(runner).bytes()));
  auto& head = *reinterpret_cast<Elf64_Ehdr*>(file.data());
  const std::span sections(reinterpret_cast<Elf64_Shdr*>(&file.at(head.e_shoff)), head.e_shnum);
  const std::span segments(reinterpret_cast<Elf64_Phdr*>(&file.at(head.e_phoff)), head.e_phnum);
  const auto tables =
      std::ranges::find(sections, std::string_view(".eh_frame"), [&](const Elf64_Shdr& section) {
        return &file.at(sections[head.e_shstrndx].sh_offset + section.sh_name);
      });
  const auto segment = std::ranges::find_if(segments, [&](const Elf64_Phdr& own) {
    return tables != sections.end() && own.p_type == PT_LOAD && (own.p_flags & PF_W) != 0 &&
           own.p_offset + own.p_filesz == tables->sh_offset + tables->sh_size;
  });
  if (segment == segments.end()) fail("the linker did not put the runner's unwinding tables last");

  // The segment keeps its size in memory, and what follows in the file keeps its alignment.
  const uint64_t start = tables->sh_offset;
  const uint64_t size = tables->sh_size;
  std::string packed(chars_of(deflated(bytes_of(std::string_view(file).substr(start, size))).bytes));
  const uint64_t saved = (size - packed.size()) / kAlignment * kAlignment;
  packed.resize(size - saved);
  tables->sh_size -= saved;
  segment->p_filesz -= saved;
  head.e_shoff -= saved;
  for (Elf64_Shdr& section : sections) section.sh_offset -= section.sh_offset > start ? saved : 0;
  const auto permissions = std::filesystem::status(runner).permissions();
  write_file(runner, {{bytes_of(file.replace(start, size, packed))}});
  std::filesystem::permissions(runner, permissions);
}

}  // namespace taper::tailor
