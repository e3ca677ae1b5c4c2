#include "commands/commands.h"
#include "core/platform.h"
#include "core/text.h"
#include "shared/json.h"
#include "shared/options.h"
#include "shared/terminal.h"
#include "tools/inventory.h"

namespace taper::cli {
namespace {

void write_ports(Json& json, const std::vector<Port>& ports) {
  json.objects(ports, [&](const Port& port) {
    json.key("name").value(port.name);
    json.key("path").value(port.path);
    json.key("dtype").value(dtype_name(port.dtype));
    json.key("shape").array(port.shape, [&](const Dimension& size) {
      size.fixed() ? json.value(size.min) : json.value(size.text);
    });
  });
}

void print_info_as_json(const Pt2& archive, const Inventory& inventory) {
  Json json;
  json.object([&] {
    json.key("program").value(archive.program_name());
    json.key("torch_version").value(archive.program().torch_version);
    json.key("refusal");
    inventory.refusal.empty() ? json.value(nullptr) : json.value(inventory.refusal);
    write_ports(json.key("inputs"), inventory.inputs);
    write_ports(json.key("outputs"), inventory.outputs);
    json.key("ranges").objects(inventory.ranges, [&](const Dimension& size) {
      json.key("size").value(size.text);
      json.key("min").value(size.min);
      json.key("max");
      size.max == INT64_MAX ? json.value(nullptr) : json.value(size.max);
    });
    json.key("guards").values(archive.program().guards);
    json.key("weight_bytes").value(inventory.weight_bytes);
    json.key("weights").objects(inventory.weights, [&](const WeightEntry& weight) {
      json.key("name").value(weight.name);
      json.key("role").value(weight.role);
      json.key("dtype").value(dtype_name(weight.dtype));
      json.key("shape").values(weight.shape);
    });
    json.key("operators").objects(inventory.operators, [&](const auto& entry) {
      json.key("name").value(entry.first);
      json.key("count").value(entry.second.count);
      json.key("supported").value(entry.second.supported);
    });
    json.key("programs").values(archive.programs());
    json.key("extra_files").values(archive.extra_files());
  });
  print_line(json.line());
}

// Prints a row for each item, or nothing at all if there are none.
template <class Items, class MakeRow>
void print_section(std::string_view title, const Items& items, const MakeRow& make_row) {
  if (items.empty()) return;
  std::vector<Row> rows;
  rows.reserve(items.size());
  for (const auto& item : items) rows.push_back(make_row(item));
  print_line("");
  print_line(title);
  print_table(rows);
}

Row port_row(const Port& port) {
  std::string shape;
  for (const Dimension& size : port.shape) append(shape, shape.empty() ? "{}" : ", {}", size.text);
  return {port.name, text("{} [{}]", port.dtype, shape), port.path == port.name ? "" : port.path};
}

Row range_row(const Dimension& size) {
  return {size.text,
          size.max == INT64_MAX ? text("{} or more", size.min) : text("{} to {}", size.min, size.max)};
}

Row weight_row(const WeightEntry& weight) {
  return {std::string(weight.name), text("{} {}", weight.dtype, weight.shape), std::string(weight.role)};
}

Row operator_row(const std::pair<const std::string_view, OperatorUse>& entry) {
  return {std::string(entry.first), text("{}", entry.second.count),
          entry.second.supported ? "" : "unsupported"};
}

Row name_row(std::string_view name) { return {std::string(name)}; }

void print_info_as_text(const Pt2& archive, const Inventory& inventory) {
  const std::string_view version = archive.program().torch_version;
  print_line(text(version.empty() ? "Program '{}'" : "Program '{}', exported by PyTorch {}",
                  archive.program_name(), version));
  print_section("Inputs", inventory.inputs, port_row);
  print_section("Outputs", inventory.outputs, port_row);
  print_section("Dynamic sizes", inventory.ranges, range_row);
  print_section("Guards", archive.program().guards, name_row);
  print_section(text("Weights ({} bytes)", inventory.weight_bytes), inventory.weights, weight_row);
  print_section("Operators", inventory.operators, operator_row);
  print_section("Programs", archive.programs(), name_row);
  print_section("Extra files", archive.extra_files(), name_row);
  if (!inventory.refusal.empty()) {
    print_contents(text("\ntaper cannot run this program: {}\n", printable(inventory.refusal, "\n")));
  }
}

struct Info {
  void define(Command command) {
    source.define(command);
    command.option("--extra", "NAME", extra_file, "Print this extra file of the archive instead")
        .excludes(add_json_flag(command, json));
  }

  void run() const {
    const LoadOptions loading = source.loading();
    const auto budget = std::make_shared<Budget>(loading.max_memory);
    const BudgetScope scope(budget);
    const MappedFile file(source.path);
    const Pt2 archive(file.bytes(), source.path, source.program);
    if (extra_file) return print_contents(archive.extra_file(*extra_file));
    (json ? print_info_as_json : print_info_as_text)(archive, take_inventory(archive, source.path, loading));
  }

  ModelOptions source;
  std::optional<std::string> extra_file;
  bool json = false;
};

}  // namespace

void add_info_command(Tool& tool) {
  tool.add<Info>("info", "Show a model's inputs, outputs, weights and operators",
                 "  taper info model.pt2\n"
                 "  taper info model.pt2 --extra labels.txt");
}

}  // namespace taper::cli
