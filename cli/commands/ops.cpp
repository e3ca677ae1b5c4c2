#include <algorithm>

#include "api/library_files.h"
#include "commands/commands.h"
#include "core/text.h"
#include "shared/json.h"
#include "shared/options.h"
#include "shared/terminal.h"
#include "tailor/operators.h"

namespace taper::cli {
namespace {

using tailor::operator_rows;
using tailor::OperatorRow;

void print_operators_as_json(const std::vector<OperatorRow>& rows) {
  Json json;
  json.objects(rows, [&](const OperatorRow& row) {
    json.key("name").value(row.name);
    json.key("kind").value(row.kind);
    row.gradient.empty() ? json.key("gradient").value(nullptr) : json.key("gradient").value(row.gradient);
    row.sharding.empty() ? json.key("sharding").value(nullptr) : json.key("sharding").value(row.sharding);
    json.key("schema").value(row.schema);
  });
  print_line(json.line());
}

void print_operators_as_text(const std::vector<OperatorRow>& rows) {
  std::vector<Row> table = {{"name", "kind", "gradient", "sharding"}};
  for (const OperatorRow& row : rows) {
    table.push_back({std::string(row.name), std::string(row.kind),
                     std::string(row.gradient.empty() ? "-" : row.gradient),
                     std::string(row.sharding.empty() ? "-" : row.sharding)});
  }
  print_table(table);
  print_line(text("{} overloads", rows.size()));
}

struct Ops {
  void define(Command command) {
    add_library_option(command, libraries);
    add_json_flag(command, json);
  }

  void run() const {
    std::vector<OperatorRow> rows = operator_rows(load_libraries(libraries));
    std::sort(rows.begin(), rows.end(), [](const auto& a, const auto& b) { return a.name < b.name; });
    (json ? print_operators_as_json : print_operators_as_text)(rows);
  }

  std::vector<std::string> libraries;
  bool json = false;
};

}  // namespace

void add_ops_command(Tool& tool) {
  tool.add<Ops>("ops", "List the supported operators",
                "  taper ops | grep conv\n"
                "  taper ops --json");
}

}  // namespace taper::cli
