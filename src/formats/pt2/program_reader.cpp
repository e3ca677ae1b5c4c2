#include "formats/pt2/program_reader.h"

#include "core/fail.h"
#include "core/index.h"
#include "formats/json.h"
#include "formats/pt2/graph_reader.h"
#include "formats/pt2/provenance.h"
#include "formats/strings.h"

namespace taper {
namespace {

constexpr int64_t kSchemaMajor = 8;

void require_signature_fits(bool fits) {
  if (!fits) fail("the program's signature does not match its graph");
}

// The graph's name for an argument, or nothing if it is a constant.
std::string_view value_name(const ExportedGraph& graph, const ExportedArg& arg) {
  return arg.kind == ExportedArg::Kind::kValue ? graph.values[arg.integer].name : std::string_view();
}

size_t count_tokens(std::span<const Json> input_specs) {
  size_t tokens = 0;
  for (const Json& spec : input_specs) {
    const std::string_view kind = spec.choice().key();
    if (equals(kind, "token")) ++tokens;
    if (equals(kind, "custom_obj")) {
      fail("'{}' is a custom object, which taper cannot run", spec.choice().at("custom_obj_name").string());
    }
  }
  return tokens;
}

// A module's names and the graph's names may coincide, so each kind has its own keys.
std::string input_key(bool is_users, std::string_view name) { return text("{}{}", is_users, name); }

void read_inputs(std::span<const Json> specs, const PytreeReader& arguments, Region& region, Index& places,
                 Program& program) {
  const ExportedGraph& graph = program.graph;
  const std::span<ExportedInput> inputs = region.array<ExportedInput>(specs.size());
  size_t leaf = 0;
  for (size_t place = 0; place < specs.size(); ++place) {
    const Json& spec = specs[place].choice();
    const ExportedArg& arg = graph.inputs[place];
    ExportedInput& input = inputs[place];
    // In the order of Role, and then a user's input that the export fixed.
    const int role = find_word("user_input parameter buffer tensor_constant constant_input ", spec.key());
    require_signature_fits(role >= 0 && arg.kind != ExportedArg::Kind::kList &&
                           arg.kind != ExportedArg::Kind::kGraph);
    input.role = static_cast<ExportedInput::Role>(role % 4);
    const bool is_users = input.role == ExportedInput::Role::kUser;
    if (is_users) {
      require_signature_fits(leaf < arguments.leaf_count());
      input.path = arguments.leaf_path(leaf++);
      input.name = arg.kind == ExportedArg::Kind::kValue ? value_name(graph, arg)
                                                         : region.copy(spec.find("name").text());
    } else {
      require_signature_fits(arg.kind == ExportedArg::Kind::kValue &&
                             graph.values[arg.integer].kind == ExportedValue::Kind::kTensor &&
                             value_name(graph, arg) == spec.at("arg").at("name").string());
      input.name = region.copy(spec.at(text("{}_name", spec.key()).c_str()).string());
    }
    places.insert(input_key(is_users, input.name), static_cast<int64_t>(place));
  }
  require_signature_fits(leaf == arguments.leaf_count());
  program.inputs = inputs;
}

void read_outputs(std::span<const Json> specs, const PytreeReader& results, Region& region,
                  const Index& places, Program& program) {
  const std::span<ExportedOutput> outputs = region.array<ExportedOutput>(specs.size());
  size_t leaf = 0;
  for (size_t place = 0; place < specs.size(); ++place) {
    const Json& spec = specs[place].choice();
    std::string_view kind = spec.key();
    if (strip_suffix(kind, "_mutation")) {
      const std::string_view name = spec.at(text("{}_name", kind).c_str()).string();
      const int64_t input = places.find(input_key(equals(kind, "user_input"), name));
      require_signature_fits(input != Index::kAbsent &&
                             program.graph.inputs[input].kind == ExportedArg::Kind::kValue &&
                             program.graph.outputs[place].kind == ExportedArg::Kind::kValue);
      outputs[place].written_input = input;
    } else if (strip_suffix(kind, "_output")) {
      require_signature_fits(leaf < results.leaf_count());
      outputs[place].path = results.leaf_path(leaf++);
    } else {
      fail("the program has an output of the kind {}: export the forward pass alone", kind);
    }
  }
  require_signature_fits(leaf == results.leaf_count());
  program.outputs = outputs;
}

// A bound beyond 64 bits bounds nothing.
std::optional<int64_t> read_bound(const Json& json) {
  int64_t bound = 0;
  return parse_integer(json.text(), bound) ? std::optional(bound) : std::nullopt;
}

std::span<const RangeConstraint> read_ranges(const Json& json, Region& region) {
  const std::span<RangeConstraint> ranges = region.array<RangeConstraint>(json.items().size());
  for (size_t place = 0; place < ranges.size(); ++place) {
    const Json& range = json.children()[place];
    ranges[place] = {region.copy(range.key()), read_bound(range.at("min_val")),
                     read_bound(range.at("max_val"))};
  }
  return ranges;
}

// `shortened` keeps the tree's strings.
const Json& parse_graph(std::string_view json, [[maybe_unused]] std::string& shortened, Region& region) {
#ifndef __OPTIMIZE_SIZE__
  try {
    shortened = without_outer_frames(json);
    return parse_json_in_place(shortened, region);
  } catch (const Error&) {
    // The whole text tells where the fault is.
  }
#endif
  return parse_json(json, region);
}

}  // namespace

void read_program(std::string_view json, Region& region, Program& program, CallTrees& trees) {
  Region scratch;
  std::string shortened;
  const Json& root = parse_graph(json, shortened, scratch);
  program.torch_version = region.copy(root.find("torch_version").text());
  const int64_t major = root.at("schema_version").at("major").integer();
  if (major != kSchemaMajor) {
    fail("it has schema version {}, from PyTorch {}, but taper reads version {}", major,
         program.torch_version, kSchemaMajor);
  }

  const Json& module = root.at("graph_module");
  const std::span<const Json> input_specs = module.at("signature").at("input_specs").items();
  const std::span<const Json> output_specs = module.at("signature").at("output_specs").items();
  const size_t tokens = count_tokens(input_specs);
  program.graph = read_graph(module.at("graph"), tokens, region);
  const std::span<const Json> calls = module.at("module_call_graph").items();
  require_signature_fits(input_specs.size() == tokens + program.graph.inputs.size() &&
                         output_specs.size() == tokens + program.graph.outputs.size() && !calls.empty());

  const Json& call = calls[0].at("signature");
  const Json& namedtuples = module.find("treespec_namedtuple_fields");
  PytreeReader argument_reader(namedtuples, region);
  PytreeReader result_reader(namedtuples, region);
  trees.arguments = argument_reader.read_arguments(call.at("in_spec"), call.find("forward_arg_names"));
  trees.results = result_reader.read_results(call.at("out_spec"));
  Index places;
  read_inputs(input_specs.subspan(tokens), argument_reader, region, places, program);
  read_outputs(output_specs.subspan(tokens), result_reader, region, places, program);

  program.ranges = read_ranges(root.at("range_constraints"), region);
  const std::span<const Json> code = root.find("guards_code").items();
  const std::span<std::string_view> guards = region.array<std::string_view>(code.size());
  for (size_t place = 0; place < code.size(); ++place)
    guards[place] = argument_reader.respell(code[place].string());
  program.guards = guards;
}

}  // namespace taper
