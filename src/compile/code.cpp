#include "compile/code.h"

#include <algorithm>
#include <cstddef>

#include "compile/object_writer.h"
#include "core/fail.h"
#include "formats/strings.h"
#include "kernels/products/weight_format.h"

namespace taper::compile {
namespace {

using tailor::CodeGraph;
using tailor::Words;

const Words kStepSymbols = {"_ZN5taper9copy_stepERNS_7ContextEPKNS_9KernelArgE",
                            "_ZN5taper10chain_stepERNS_7ContextEPKNS_9KernelArgE",
                            "_ZN5taper11number_stepERNS_7ContextEPKNS_9KernelArgE"};

Words with_kit(const tailor::Kit& kit, Words objects) {
  objects.insert(objects.begin(), {kit / "libtaper.a", kit / "libtaper_device.a"});
  return objects;
}

bool is_of_cxx_runtime(std::string_view symbol) {
  return std::ranges::any_of(std::array{"_Z", "__cxa_", "_Unwind_", "__gxx_", "__tls_"},
                             [&](const char* prefix) { return symbol.starts_with(prefix); });
}

}  // namespace

Code::Code(const tailor::Kit& kit, const Assembly& assembly, const Words& objects)
    : assembly_(assembly), graph_(with_kit(kit, objects)) {
  const auto is_users = [&](const CodeGraph::Section& section) {
    return std::ranges::count(objects, section.object) > 0;
  };
  kit_end_ = std::ranges::find_if(graph_.sections(), is_users) - graph_.sections().begin();
  graph_.cut([](const CodeGraph::Section& from, const CodeGraph::Reference& reference) {
    return from.entry != nullptr && reference.relocation.r_offset == offsetof(Entry, op);
  });

  std::vector<size_t> roots;
  for (const CodeSymbol& symbol : assembly.symbols) {
    roots.push_back(section_of(symbol.mangled()));
    if (roots.back() >= kit_end_) require_plain(symbol);
  }
  for (size_t at = 0; at < kStepSymbols.size(); ++at) {
    if (assembly.has_step[at]) roots.push_back(section_of(kStepSymbols[at]));
  }
  for (const auto& [symbol, section] : graph_.symbols()) {
    if (graph_.sections()[section].object.ends_with("/device/api.cpp.o")) roots.push_back(section);
  }
  library_sources = sources_of(roots);
  std::ranges::set_difference(sources_of({section_of("main")}), library_sources,
                              std::inserter(runner_sources, runner_sources.end()));

  graph_.keep_level(assembly.level != nullptr ? assembly.level->name : "");
  // Only one kernel calls a format's `pack`.
  packs_ = std::ranges::any_of(
      std::span(assembly.symbols).first(assembly.kernel_count),
      [](const CodeSymbol& symbol) { return is_packer(*static_cast<const Entry*>(symbol.address)); });
  if (packs_) return;
  std::set<std::string> formats;
  for (const CodeSymbol& symbol :
       std::span(assembly.symbols).subspan(assembly.kernel_count + assembly.loop_count))
    formats.insert(symbol.mangled());
  graph_.cut([&](const CodeGraph::Section& from, const CodeGraph::Reference& reference) {
    return reference.relocation.r_offset % sizeof(kernels::WeightFormat) ==
               offsetof(kernels::WeightFormat, pack) &&
           formats.contains(std::string(from.symbol));
  });
}

size_t Code::section_of(std::string_view symbol) const {
  const auto found = graph_.symbols().find(symbol);
  if (found == graph_.symbols().end())
    fail("taper's static library is not the one that this program was built with");
  return found->second;
}

std::vector<size_t> Code::needed_by(const Words& symbols) const {
  std::vector<size_t> roots;
  for (const std::string& symbol : symbols) roots.push_back(section_of(symbol));
  std::vector<size_t> needed = graph_.needed_from(roots, true);
  std::ranges::sort(needed);  // as they stand in their files, where callers are near what they call
  return needed;
}

// The kit's archives name each object by its path: see cmake/library.cmake.
std::set<std::string> Code::sources_of(const std::vector<size_t>& roots) const {
  std::vector<size_t> defining = roots;
  for (const size_t at : graph_.needed_from(roots, true)) {
    for (const CodeGraph::Reference& reference : graph_.sections()[at].references) {
      if (!reference.has_own_copy && reference.target != CodeGraph::kOutside)
        defining.push_back(reference.target);
    }
  }
  std::set<std::string> sources;
  for (const size_t at : defining) {
    std::string_view object = graph_.sections()[at].object;
    if (!contains(object, ".dir/")) continue;  // a user's, or the interface
    take_until(object, ".dir/");
    if (!strip_prefix(object, "src/") || !strip_suffix(object, ".o"))
      fail("this taper was built with its sources joined, and cannot compile models");
    sources.emplace(object);
  }
  return sources;
}

void Code::require_plain(const CodeSymbol& symbol) const {
  for (const size_t at : needed_by({symbol.mangled()})) {
    const CodeGraph::Section& section = graph_.sections()[at];
    for (const CodeGraph::Reference& reference : section.references) {
      if (reference.target != CodeGraph::kOutside || !is_of_cxx_runtime(reference.symbol)) continue;
      fail(
          "{} needs {} of the C++ runtime, which a compiled model lacks\n  return a Status in place of "
          "calling fail, and "
          "take scratch in place of containers; or use taper build",
          symbol.label, reference.symbol);
    }
  }
}

std::string Code::salt(std::string_view kit_identity) const {
  const std::string all =
      text("{} {} {}", kit_identity, assembly_.level != nullptr ? assembly_.level->name : "", packs_);
  return text("{}", static_cast<uint32_t>(std::hash<std::string>()(all)));
}

std::string Code::library_object(const Words& functions, const std::string& salt) const {
  return object_of(graph_, needed_by(functions), {functions, kit_end_, salt});
}

std::string Code::runner_object() const {
  return object_of(graph_, needed_by({"main"}), {{"main"}, 0, "", true});
}

std::vector<tailor::ByteShare> Code::shares(const Words& functions, int64_t plan_bytes,
                                            int64_t runner_bytes) const {
  std::vector<tailor::CodeUser> users;
  std::vector<bool> is_used(graph_.sections().size());
  const auto add_user = [&](const std::string& label, const std::string& symbol) {
    for (const size_t at : users.emplace_back(tailor::CodeUser{label, needed_by({symbol})}).sections)
      is_used[at] = true;
  };
  for (const CodeSymbol& symbol : assembly_.symbols) add_user(symbol.label, symbol.mangled());
  for (size_t at = 0; at < kStepSymbols.size(); ++at) {
    if (assembly_.has_step[at])
      add_user(std::array{"copies", "chains of elementwise loops", "numbers as tensors"}[at],
               kStepSymbols[at]);
  }
  int64_t executor = -plan_bytes;
  for (const size_t at : needed_by(functions)) executor += is_used[at] ? 0 : graph_.sections()[at].bytes;
  std::vector<tailor::ByteShare> shares = share_among(users, graph_);
  int64_t rest = runner_bytes - executor - plan_bytes;
  for (const tailor::ByteShare& share : shares) rest -= share.bytes;
  shares.insert(shares.begin(), {{"the runner: options, files, threads and ELF headers", rest, {}},
                                 {"the executor", executor, {}},
                                 {"the plans", plan_bytes, {}}});
  return shares;
}

}  // namespace taper::compile
