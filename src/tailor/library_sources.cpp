#include "tailor/library_sources.h"

#include "core/fail.h"
#include "core/platform.h"
#include "tailor/selection.h"
#include "tools/libraries.h"

namespace taper::tailor {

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
    std::string pointers;
    for (size_t at = 0; at < entries.size(); ++at) {
      const std::string symbol = text("kLibrary{}Entry{}", objects.size(), at);
      append(pointers, "namespace taper { extern constexpr const Entry* {} = taper_library.entries[{}]; }\n",
             symbol, at);
      const Entry::Kind kind = entries[at]->kind;
      if (for_device && (kind == Entry::Kind::kKernel || kind == Entry::Kind::kLoop)) {
        const char* const type = kind == Entry::Kind::kKernel ? "Kernel" : "Loop";
        append(pointers, "namespace taper { extern constexpr {} {}{} = *static_cast<const {}*>({}); }\n",
               type, symbol, kCopySuffix, type, symbol);
      }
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
