// Puts a survey into the page, as the JSON that data.d.ts describes.
#include "report/page.h"

#include <cmath>
#include <filesystem>

#include "shared/json.h"
#include "shared/terminal.h"

extern "C" const char taper_report_page[];  // NOLINT(readability-identifier-naming)
asm(".pushsection .rodata\ntaper_report_page:\n.incbin \"" TAPER_REPORT_PAGE "\"\n.byte 0\n.popsection");

namespace taper::cli {
namespace {

constexpr std::array kFateNames = {"", "runs", "fused", "view", "constant", "number", "unused", "body"};

// NOLINTNEXTLINE(misc-no-recursion): the reader limits the depth
std::string literal_text(const ExportedArg& arg) {
  constexpr size_t kMostItems = 16;
  using Kind = ExportedArg::Kind;
  if (arg.kind == Kind::kInt) return text("{}", arg.integer);
  if (arg.kind == Kind::kFloat) return text("{}", arg.real);
  if (arg.kind == Kind::kBool) return arg.integer != 0 ? "True" : "False";
  if (arg.kind == Kind::kDType) return text("{}", static_cast<DType>(arg.integer));
  if (arg.kind != Kind::kList) return arg.kind == Kind::kString ? std::string(arg.text) : "";
  std::string items;
  for (const ExportedArg& item : arg.items.first(std::min(arg.items.size(), kMostItems)))
    append(items, items.empty() ? "{}" : ", {}", item.kind == Kind::kValue ? "_" : literal_text(item));
  return items.find_first_not_of("_, ") == std::string::npos
             ? ""
             : text(arg.items.size() > kMostItems ? "[{}, ...]" : "[{}]", items);
}

// Its list of nodes has the model's inputs first, and the outputs last.
class DataWriter {
 public:
  explicit DataWriter(const report::Survey& survey)
      : survey_(survey), program_(survey.model->archive.program()), inputs_(survey.model->signature.ports()) {
    for (int64_t port = 0; port < std::ssize(inputs_); ++port)
      ports_[survey.model->signature.position(port)] = port;
  }

  std::string_view write(const std::string& model, const std::string& against) {
    const Report& check = survey_.check;
    json_.object([&] {
      json_.key("title").value(std::filesystem::path(model).filename().string());
      json_.key("against").value(std::filesystem::path(against).filename().string());
      json_.key("problems").objects(check.problems, [&](const Report::Problem& problem) {
        write_problem(problem);
      });
      json_.key("sizes").array(check.symbols, [&](const Report::Symbol& symbol) {
        json_.value(symbol.data_dependent ? symbol.size.text + " from data"
                                          : text("{} = {}", symbol.size.text, symbol.size.example));
      });
      json_.key("weights").value(check.weight_bytes);
      json_.key("arena").value(check.arena_bytes.value_or(-1));
      json_.key("steps").array(survey_.step_nodes, [&](int64_t node) { json_.value(place_of(node)); });
      json_.key("buffers").array(survey_.buffers, [&](const ArenaUse::Lifetime& own) {
        json_.values(std::array{own.bytes, own.first_step, own.last_step});
      });
      json_.key("inputs").objects(
          inputs_, [&](const Port& port) { write_value(port.name, port_type_text(port), -1); });
      json_.key("nodes").objects(survey_.graph.nodes,
                                 [&](const inspect::FlatNode& node) { write_node(node); });
      write_outputs();
    });
    return json_.line();
  }

 private:
  int64_t place_of(int64_t node) const { return node < 0 ? -1 : std::ssize(inputs_) + node; }

  void write_problem(const Report::Problem& problem) {
    json_.key("message").value(problem.message);
    json_.key("node").value(problem.place.node);
    json_.key("op").value(problem.place.op);
    json_.key("source").value(problem.place.source);
  }

  void write_value(std::string_view name, std::string_view type, int64_t from) {
    json_.key("name").value(name);
    json_.key("type").value(type);
    if (from >= 0) json_.key("from").value(from);
  }

  void write_use(const inspect::Use& use, std::string_view name = {}) {
    const auto type = survey_.types.find(use.value);
    const auto port = ports_.find(use.input);
    write_value(!name.empty()    ? name
                : use.input >= 0 ? program_.inputs[use.input].name
                                 : use.value->name,
                type != survey_.types.end() ? type->second : "",
                port != ports_.end() ? port->second : place_of(use.maker));
  }

  void write_outputs() {
    std::vector<std::pair<std::string, inspect::Use>> outputs;
    for (size_t at = 0, count = 0; at < program_.outputs.size(); ++at) {
      const int64_t written = program_.outputs[at].written_input;
      const std::string name =
          written >= 0 ? std::string(program_.inputs[written].name) : text("output_{}", count++);
      if (survey_.graph.outputs[at].value != nullptr) outputs.emplace_back(name, survey_.graph.outputs[at]);
    }
    json_.key("outputs").objects(outputs,
                                 [&](const auto& output) { write_use(output.second, output.first); });
  }

  // JSON has no infinity.
  void write_figure(double figure) { json_.value(std::isfinite(figure) ? figure : 1e300); }

  void write_node(const inspect::FlatNode& flat) {
    const ExportedNode& node = *flat.node;
    const report::NodeFacts& facts = survey_.facts[&flat - survey_.graph.nodes.data()];
    json_.key("name").value(node.name);
    json_.key("op").value(node.target);
    json_.key("module").value(flat.outer != nullptr ? flat.outer->module : node.module);
    if (flat.outer != nullptr) json_.key("body").value(flat.outer->name);
    json_.key("source").value(node.source);
    json_.key("operands").objects(flat.operands, [&](const inspect::Use& use) { write_use(use); });
    json_.key("results").objects(flat.results, [&](const inspect::Use& use) {
      write_use({nullptr, use.value});
    });
    json_.key("literals").array(node.inputs, [&](const ExportedArg& arg) {
      if (const std::string literal = literal_text(arg); !literal.empty())
        json_.value(text("{}={}", arg.name, literal));
    });
    json_.key("handler").value(facts.handler);
    json_.key("parts").values(facts.parts);
    json_.key("partCount").value(facts.part_count);
    json_.key("flops").value(facts.flops);
    json_.key("weights").value(facts.weight_bytes);
    json_.key("fate").value(std::string_view(kFateNames[static_cast<size_t>(facts.fate)]));
    json_.key("kernels").values(facts.kernels);
    if (facts.host >= 0) json_.key("host").value(place_of(facts.host));
    if (facts.milliseconds) json_.key("ms").value(*facts.milliseconds);
    if (facts.error)
      json_.key("error").array(std::array{facts.error->first, facts.error->second},
                               [&](double figure) { write_figure(figure); });
  }

  const report::Survey& survey_;
  const Program& program_;
  const std::vector<Port>& inputs_;
  std::map<int64_t, int64_t> ports_;  // by their places in Program::inputs
  Json json_;
};

}  // namespace

void write_report_page(const std::string& path, const report::Survey& survey, const std::string& model,
                       const std::string& against) {
  // Without a '<', nothing in it can end its script element.
  std::string data;
  for (const char c : printable(DataWriter(survey).write(model, against)))
    data += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  constexpr std::string_view kPlace = "THE_SURVEY";
  const std::string_view page = taper_report_page;
  const size_t place = page.find(kPlace);
  write_file(path, {{bytes_of(page.substr(0, place)), bytes_of(data),
                     bytes_of(page.substr(place + kPlace.size()))}});
}

}  // namespace taper::cli
