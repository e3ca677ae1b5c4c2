#include "tailor/executables.h"

#include <elf.h>

#include <algorithm>

#include "core/fail.h"
#include "core/memory.h"
#include "core/platform.h"
#include "formats/zip_writer.h"

namespace taper::tailor {

namespace {

struct Executable {
  explicit Executable(const std::filesystem::path& own)
      : path(own),
        file(chars_of(MappedFile(path).bytes())),
        head(*reinterpret_cast<Elf64_Ehdr*>(file.data())),
        sections(reinterpret_cast<Elf64_Shdr*>(&file.at(head.e_shoff)), head.e_shnum),
        segments(reinterpret_cast<Elf64_Phdr*>(&file.at(head.e_phoff)), head.e_phnum) {}

  void save() const {
    const auto permissions = std::filesystem::status(path).permissions();
    write_file(path, {{bytes_of(file)}});
    std::filesystem::permissions(path, permissions);
  }

  std::filesystem::path path;
  std::string file;
  Elf64_Ehdr& head;
  std::span<Elf64_Shdr> sections;
  std::span<Elf64_Phdr> segments;
};

}  // namespace

void drop_section_headers(const std::filesystem::path& runner) {
  Executable elf(runner);
  uint64_t end = 0;
  for (const Elf64_Phdr& segment : elf.segments) end = std::max(end, segment.p_offset + segment.p_filesz);
  elf.head.e_shoff = elf.head.e_shnum = elf.head.e_shstrndx = 0;
  elf.file.resize(end);
  elf.save();
}

void deflate_unwinding_tables(const std::filesystem::path& runner) {
  Executable elf(runner);
  const auto tables =
      std::ranges::find(elf.sections, std::string_view(".eh_frame"), [&](const Elf64_Shdr& section) {
        return &elf.file.at(elf.sections[elf.head.e_shstrndx].sh_offset + section.sh_name);
      });
  const auto segment = std::ranges::find_if(elf.segments, [&](const Elf64_Phdr& own) {
    return tables != elf.sections.end() && own.p_type == PT_LOAD && (own.p_flags & PF_W) != 0 &&
           own.p_offset + own.p_filesz == tables->sh_offset + tables->sh_size;
  });
  if (segment == elf.segments.end()) fail("the linker did not put the runner's unwinding tables last");

  // The segment keeps its size in memory, and what follows in the file keeps its alignment.
  const uint64_t start = tables->sh_offset;
  const uint64_t size = tables->sh_size;
  std::string packed(chars_of(deflated(bytes_of(std::string_view(elf.file).substr(start, size))).bytes));
  const uint64_t saved = (size - packed.size()) / kAlignment * kAlignment;
  packed.resize(size - saved);
  tables->sh_size -= saved;
  segment->p_filesz -= saved;
  elf.head.e_shoff -= saved;
  for (Elf64_Shdr& section : elf.sections) section.sh_offset -= section.sh_offset > start ? saved : 0;
  elf.file.replace(start, size, packed);
  elf.save();
}

}  // namespace taper::tailor
