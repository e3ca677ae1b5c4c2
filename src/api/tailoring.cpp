#include "api/tailoring.h"

#include <algorithm>

#include "api/model_impl.h"
#include "core/fail.h"
#include "fake/resolve.h"
#include "formats/strings.h"
#include "graph/graph.h"
#include "lower/lower.h"
#include "lower/size_search.h"

namespace taper {
namespace {

// Gathers the complaints about the build from all paths. Other errors are the model's own.
struct Shortfall final : SizeSearch {
  explicit Shortfall(const Model::Impl& loaded) : model(loaded) {}

  void lower_at(std::span<const int64_t> sizes) override try {
    require_supported(model.catalog, model.archive.program().graph);
    const Tracer tracer(model.catalog);
    Constants constants(&model.archive, nullptr);
    model.trace(sizes);
    lower(constants);
  } catch (const Error& error) {
    std::string_view lines = error.what();
    if (!starts_with(lines, "this build of taper lacks")) return;
    while (!lines.empty()) {
      const std::string_view line = take_until(lines, "\n");
      if (missing.find(line) == std::string::npos) append(missing, "{}\n", line);
    }
  }

  const Model::Impl& model;
  std::string missing;
};

// One word for a shell, since the user will paste it into one.
std::string shell_word(std::string_view word) {
  std::string quoted;
  while (contains(word, "'")) append(quoted, R"('{}'\')", take_until(word, "'"));
  append(quoted, "'{}'", word);
  return quoted;
}

}  // namespace

void require_complete(const Tailoring& tailoring, const Model::Impl& model) {
  for (const uint64_t graph : tailoring.graphs) {
    if (graph == model.archive.graph_checksum()) return;
  }
  Shortfall shortfall(model);
  shortfall.search(model.signature);
  if (shortfall.missing.empty()) return;
  const std::string_view name = model.archive.program_name();
  fail("{}  rebuild with: taper build {}{} --ops-list DIR/selected_operators.yaml{} -o DIR",
       shortfall.missing, shell_word(model.archive.label()),
       equals(name, "model") ? "" : text(" --program={}", shell_word(name)), tailoring.options);
}

}  // namespace taper
