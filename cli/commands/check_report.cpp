#include "commands/check_report.h"

#include "core/rounded_text.h"
#include "core/text.h"
#include "runtime/plan.h"
#include "shared/json.h"
#include "shared/terminal.h"

namespace taper::cli {
namespace {

template <class T>
void write_if(Json& json, const char* key, bool present, const T& value) {
  if (present) json.key(key).value(value);
  if (!present) json.key(key).value(nullptr);
}

void write_size(Json& json, const Size& size) {
  if (size.fixed()) json.value(size.min);
  if (!size.fixed()) json.value(size.text);
}

void write_fake(Json& json, const NamedFake& fake) {
  json.key("name").value(fake.name);
  json.key("dtype").value(dtype_name(fake.tensor.dtype));
  json.key("shape").array(fake.tensor.shape, [&](const Size& size) { write_size(json, size); });
  json.key("device").value(fake.tensor.device);
}

void write_place(Json& json, const Report::Place& place) {
  write_if(json, "node", !place.node.empty(), place.node);
  write_if(json, "operator", !place.op.empty(), place.op);
  write_if(json, "source", !place.source.empty(), place.source);
}

void write_symbol(Json& json, const Report::Symbol& symbol) {
  json.key("name").value(symbol.size.text);
  json.key("data_dependent").value(symbol.data_dependent);
  write_if(json, "value", !symbol.data_dependent, symbol.size.example);
  write_if(json, "min", symbol.size.min > INT64_MIN, symbol.size.min);
  write_if(json, "max", symbol.size.max < INT64_MAX, symbol.size.max);
  write_if(json, "at_most", !symbol.at_most.empty(), symbol.at_most);
  write_place(json, symbol.place);
}

std::string fake_text(const FakeTensor& fake) {
  std::string out = text("{}[", fake.dtype);
  for (const Size& size : fake.shape) append(out, &size == fake.shape.data() ? "{}" : ", {}", size.text);
  append(out, fake.device == "cpu" ? "]" : "] on {}", fake.device);
  return out;
}

std::string place_text(const Report::Place& place) {
  return text("{}", Origin{place.node, place.op, place.source, {}});
}

std::string bounds_text(const Report::Symbol& symbol) {
  const Size& size = symbol.size;
  std::string out = size.min > INT64_MIN ? text("{} <= {}", size.min, size.text) : size.text;
  const std::string max = text("{}", size.max);
  if (!symbol.at_most.empty() && symbol.at_most != max) append(out, " <= {}", symbol.at_most);
  if (size.max < INT64_MAX) append(out, " <= {}", max);
  return out;
}

void print_rows(const char* title, const std::vector<Row>& rows) {
  if (rows.empty()) return;
  print_line(title);
  print_table(rows);
}

template <class Items, class MakeRow>
void print_items(const char* title, const Items& items, const MakeRow& make_row) {
  std::vector<Row> rows;
  rows.reserve(items.size());
  for (const auto& item : items) rows.push_back(make_row(item));
  print_rows(title, rows);
}

// "1.8 G", for a unit to follow.
std::string with_prefix(int64_t count) {
  auto number = static_cast<double>(count);
  const char* prefix = " kMGTPE";
  for (; number >= 999.5; ++prefix) number /= 1000;
  return with_digits(number, 3) + (*prefix == ' ' ? "" : " ") + *prefix;
}

std::string bytes_text(int64_t bytes) {
  return text(bytes < 1000 ? "{} bytes" : "{} bytes ({}B)", bytes, with_prefix(bytes));
}

std::vector<Row> cost_rows(const Report& report) {
  std::string sizes;
  bool depends_on_data = false;
  for (const Report::Symbol& symbol : report.symbols) {
    depends_on_data = depends_on_data || symbol.data_dependent;
    if (!symbol.data_dependent)
      append(sizes, sizes.empty() ? ", where {} is {}" : ", {} is {}", symbol.size.text, symbol.size.example);
  }
  const Size& flops = report.flops;
  std::string work =
      text(flops.example < 1000 ? "{}" : "{} ({}FLOP)", flops.example, with_prefix(flops.example));
  if (!flops.fixed()) append(work, "{}{}", sizes, depends_on_data ? ", with a guess at sizes from data" : "");
  if (depends_on_data) sizes += ", with sizes from data at their largest";
  const char* const unknown = report.problems.empty() ? "depends on data, without a bound" : "unknown";
  std::vector<Row> rows = {{"FLOPs", work},
                           {"weights", bytes_text(report.weight_bytes)},
                           {"arena", report.arena_bytes ? bytes_text(*report.arena_bytes) + sizes : unknown}};
  if (!flops.fixed()) rows.insert(rows.begin() + 1, {"", "at any sizes, " + flops.text});
  return rows;
}

std::vector<Row> peak_rows(std::span<const Report::Held> peak) {
  constexpr size_t kNamed = 5;
  std::vector<Row> rows;
  int64_t others = 0;
  for (const Report::Held& held : peak) {
    if (rows.size() == kNamed) others += held.bytes;
    if (rows.size() < kNamed) rows.push_back({text("{} bytes", held.bytes), place_text(held.place)});
  }
  if (peak.size() > kNamed) rows.push_back({text("{} bytes", others), text("{} more", peak.size() - kNamed)});
  return rows;
}

}  // namespace

void print_report_as_json(const Report& report, bool with_values) {
  Json json;
  json.object([&] {
    json.key("inputs").objects(report.inputs, [&](const NamedFake& fake) { write_fake(json, fake); });
    json.key("outputs").objects(report.outputs, [&](const NamedFake& fake) { write_fake(json, fake); });
    json.key("symbols").objects(report.symbols,
                                [&](const Report::Symbol& symbol) { write_symbol(json, symbol); });
    json.key("constraints").values(report.constraints);
    json.key("assumptions").values(report.assumptions);
    write_size(json.key("flops"), report.flops);
    json.key("flops_value").value(report.flops.example);
    json.key("weight_bytes").value(report.weight_bytes);
    write_if(json, "arena_bytes", report.arena_bytes.has_value(), report.arena_bytes.value_or(0));
    json.key("arena_peak").objects(report.arena_peak, [&](const Report::Held& held) {
      json.key("bytes").value(held.bytes);
      write_place(json, held.place);
    });
    json.key("problems").objects(report.problems, [&](const Report::Problem& problem) {
      json.key("message").value(problem.message);
      write_place(json, problem.place);
    });
    if (!with_values) return;
    json.key("values").objects(report.values, [&](const Report::Result& value) {
      write_fake(json, value);
      write_if(json, "number", !value.number.empty(), value.number);
      write_place(json, value.place);
    });
  });
  print_line(json.line());
}

void print_report_as_text(const Report& report) {
  const auto fake_row = [](const NamedFake& fake) { return Row{fake.name, fake_text(fake.tensor)}; };
  const auto line_row = [](const std::string& line) { return Row{line}; };
  print_items("Inputs", report.inputs, fake_row);
  print_items("Values", report.values, [](const Report::Result& value) {
    return Row{value.name, value.number.empty() ? fake_text(value.tensor) : value.number, value.place.op,
               value.place.source};
  });
  print_items("Outputs", report.outputs, fake_row);
  std::vector<Row> from_data;
  for (const Report::Symbol& symbol : report.symbols) {
    if (symbol.data_dependent) from_data.push_back({bounds_text(symbol), place_text(symbol.place)});
  }
  print_rows("From data", from_data);
  print_items("Constraints on the inputs", report.constraints, line_row);
  print_items("The shapes above assume", report.assumptions, line_row);
  print_rows("Costs", cost_rows(report));
  print_rows("At the arena's peak", peak_rows(report.arena_peak));
  if (report.problems.empty()) print_line("No problems");
}

std::string describe_problems(const Report& report) {
  const size_t count = report.problems.size();
  std::string out = text(count == 1 ? "the check found {} problem" : "the check found {} problems", count);
  for (const auto& [message, place] : report.problems) {
    append(out, "\n- {}", message);
    if (!place.op.empty()) append(out, "\n  in {}", place_text(place));
  }
  return out;
}

}  // namespace taper::cli
