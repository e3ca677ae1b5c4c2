#include "tailor/library_sources.h"

#include "api/library_files.h"
#include "core/fail.h"
#include "core/platform.h"
#include "tailor/selection.h"

namespace taper::tailor {

namespace {

std::string copy_for_device(const Entry& entry, const std::string& pointer) {
  const char* const pattern =
      entry.kind == Entry::Kind::kKernel ? "namespace taper { extern constexpr Kernel {}{} = "
                                           "device::with_escape<*static_cast<const Kernel*>({})>(); }\n"
      : entry.kind == Entry::Kind::kLoop
          ? "namespace taper { extern constexpr Loop {}{} = *static_cast<const Loop*>({}); }\n"
          : "";
  return text(pattern, pointer, kCopySuffix, pointer);
}

}  // namespace

Words compile_libraries(const Words& sources, const Kit& kit, const std::filesystem::path& scratch,
                        bool for_device) {
  Words objects;
  Words loaded;
  for (const std::string& source : sources) {
    if (chars_of(MappedFile(source).bytes()).starts_with("\177ELF"))
      fail("{} is compiled already: this needs a library's C++ source", source);
    const std::string stem = scratch / text("library{}", objects.size());
    kit.compile(source, stem + ".o", {"-O2"});
    kit.link_shared(stem + ".o", loaded.emplace_back(stem + ".so"));
    const Registry entries = open_library(loaded.back()).entries;

    // The entries may have no names outside their file, so this gives each a pointer that has one.
    std::string pointers = for_device ? "#include \"device/escape.h\"\n\n" : "";
    for (size_t at = 0; at < entries.size(); ++at) {
      const std::string symbol = text("kLibrary{}Entry{}", objects.size(), at);
      append(pointers, "namespace taper { extern constexpr const Entry* {} = taper_library.entries[{}]; }\n",
             symbol, at);
      if (for_device) pointers += copy_for_device(*entries[at], symbol);
      add_library_entry(*entries[at], symbol);
    }
    write_file(stem + ".cpp", {{bytes_of(pointers)}});
    const std::string renaming = text("-Dtaper_library=taper_library{}", objects.size());
    kit.compile(stem + ".cpp", objects.emplace_back(stem + ".o"),
                {"-O2", renaming, for_device ? "-DTAPER_COMPILED" : "-UTAPER_COMPILED", "-include",
                 std::filesystem::absolute(source)});
  }
  load_libraries(loaded);  // refuses a name that is defined twice
  return objects;
}

}  // namespace taper::tailor
