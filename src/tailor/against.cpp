#include "tailor/against.h"

#include "api/registry.h"
#include "api/tailoring.h"
#include "core/fail.h"
#include "tailor/kit.h"
#include "tailor/ops_list.h"

namespace taper::tailor {

std::string shortfall_of_build(const std::string& folder, const Model::Impl& model,
                               const LoadOptions& loading) {
  for (const Entry* entry : loading.operators.subspan(linked_registry().size()))
    add_library_entry(*entry, {});
  OpsLists listed([](std::string_view /*note*/) {});
  listed.read(folder + "/selected_operators.yaml");
  const Kit kit;
  const CodeGraph code({kit / "libtaper_runner.a", kit / "libtaper.a"});
  const std::vector<const Entry*> entries = listed.select(code, false, false).entries();
  const Model::Impl tailored(nullptr, model.file->bytes(), model.archive.label(),
                             {.program = loading.program}, entries);
  try {
    require_complete({{}, "", nullptr}, tailored);
    return {};
  } catch (const Error& error) {
    // A runner does not know its folder.
    std::string message = error.what();
    message.resize(std::min(message.size(), message.rfind(" --ops-list DIR/")));
    const bool has_libraries = loading.operators.size() > linked_registry().size();
    return text("{} --ops-list {}/selected_operators.yaml{} -o {}", message, folder,
                has_libraries ? " --library FILE.cpp" : "", folder);
  }
}

}  // namespace taper::tailor
