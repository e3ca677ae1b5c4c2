// Whichever of taper's kernels a model needs, its library has no heap, no C++ runtime and no variable.
#include <gmock/gmock.h>

#include <cstddef>

#include "tailor/code_graph.h"
#include "tailor/selection.h"

namespace taper::compile {
namespace {

using tailor::CodeGraph;

TEST(CompiledCode, NeedsOnlyTheMemoryAndMathFunctionsOfLibc) {
#ifdef TAPER_ASAN
  GTEST_SKIP() << "instrumented code refers to its sanitizer";
#endif
  CodeGraph code({TAPER_KIT "/libtaper.a", TAPER_KIT "/libtaper_device.a"});
  code.cut([](const CodeGraph::Section& from, const CodeGraph::Reference& reference) {
    return from.entry != nullptr && reference.relocation.r_offset == offsetof(Entry, op);
  });
  std::vector<size_t> roots;
  for (size_t at = 0; at < code.sections().size(); ++at) {
    const CodeGraph::Section& section = code.sections()[at];
    const Entry* const entry = section.entry;
    const bool runs = entry != nullptr &&
                      (entry->kind == Entry::Kind::kKernel || entry->kind == Entry::Kind::kLoop) &&
                      tailor::source_of(*entry) == tailor::Source::kBuiltIn &&
                      !tailor::symbol_of(*entry).starts_with("kExchange");
    const bool is_format = section.is_global && section.symbol.starts_with("_ZN5taper7kernels") &&
                           section.name.starts_with(".data");
    if (runs || is_format || section.object.ends_with("/device/api.cpp.o") ||
        section.object.ends_with("/runtime/steps.cpp.o"))
      roots.push_back(at);
  }
  ASSERT_GT(roots.size(), 300);
  const auto is_allowed = testing::MatchesRegex(
      "mem(cpy|move|set|cmp|chr)|strlen|__(div|mul)dc3|__stack_chk_fail|__mem[a-z]+_chk|cabs|lgamma_r|[jy]["
      "01]|"
      "(a?(sin|cos|tan)h?|atan2|sincos|ceil|floor|trunc|rint|nearbyint|erfc?|exp|expm1|log(10|1p|2)?|pow|"
      "sqrt|fmod|"
      "remainder|frexp|ldexp|ilogb|hypot|nextafter)f?");
  for (const size_t at : code.needed_from(roots, true)) {
    const CodeGraph::Section& section = code.sections()[at];
    const bool is_variable = (section.header.sh_flags & SHF_WRITE) != 0 && section.header.sh_size > 0 &&
                             !section.name.starts_with(".data.rel.ro");
    EXPECT_FALSE(is_variable) << section.name;
    for (const CodeGraph::Reference& reference : section.references) {
      if (reference.target != CodeGraph::kOutside) continue;
      EXPECT_THAT(std::string(reference.symbol), is_allowed) << "in " << section.name;
    }
  }
}

}  // namespace
}  // namespace taper::compile
