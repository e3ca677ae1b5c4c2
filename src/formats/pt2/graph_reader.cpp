#include "formats/pt2/graph_reader.h"

#include <array>
#include <bit>

#include "core/dtype.h"
#include "core/fail.h"
#include "core/index.h"
#include "core/sizes/dims.h"
#include "formats/pt2/provenance.h"
#include "formats/strings.h"

namespace taper {
namespace {

// torch.sparse_coo, by its number in the file.
constexpr int64_t kCoordinateLayout = 1;

// The schema's table for each ExportedValue::Kind.
constexpr std::array<std::array<char, 17>, 4> kValueTables = {
    {{"tensor_values"}, {"sym_int_values"}, {"sym_float_values"}, {"sym_bool_values"}}};

DType read_scalar_type(const Json& json, std::string_view name) {
  const int64_t code = json.integer();
  for (const DTypeTraits& row : kDTypes) {
    if (row.pt2_code == code) return row.dtype;
  }
  fail("'{}' has a dtype that taper lacks: {}", name,
       code == 9    ? "complex32"
       : code == 35 ? "uint64"
                    : "unknown");
}

class GraphReader {
 public:
  explicit GraphReader(Region& region) : region_(region) {}

  ExportedGraph read(const Json& graph, size_t tokens) {
    list_values(graph);
    ExportedGraph result;
    result.inputs = read_args(after_tokens(graph.at("inputs"), tokens), Use::kDefine);
    const std::span<const Json> items = graph.at("nodes").items();
    const std::span<ExportedNode> nodes = region_.array<ExportedNode>(items.size());
    for (size_t place = 0; place < items.size(); ++place) read_node(items[place], nodes[place]);
    result.nodes = nodes;
    result.outputs = read_args(after_tokens(graph.at("outputs"), tokens), Use::kRead);
    if (has_sparse(result.outputs)) fail("a graph returns a sparse tensor: convert it with to_dense()");
    result.values = values_.first(defined_);
    return result;
  }

 private:
  enum class Use : uint8_t { kRead, kDefine, kDefineOnly };

  struct Record {
    const Json* meta = nullptr;
    ExportedValue::Kind kind = ExportedValue::Kind::kTensor;
    int64_t place = -1;  // among the values, once defined
  };

  static std::span<const Json> after_tokens(const Json& list, size_t tokens) {
    if (list.items().size() < tokens) list.fail_expecting("long enough for its effect tokens");
    return list.items().subspan(tokens);
  }

  void list_values(const Json& graph) {
    size_t count = 0;
    for (const auto& table : kValueTables) count += graph.find(table.data()).children().size();
    values_ = region_.array<ExportedValue>(count);
    records_ = scratch_.array<Record>(count);
    count = 0;
    for (size_t kind = 0; kind < kValueTables.size(); ++kind) {
      for (const Json& meta : graph.find(kValueTables[kind].data()).items()) {
        names_.insert(meta.key(), static_cast<int64_t>(count));
        records_[count++] = {&meta, static_cast<ExportedValue::Kind>(kind)};
      }
    }
  }

  std::string_view keep(const Json& string) { return region_.copy(string.string()); }

  Device read_device(const Json& json) {
    const Json& index = json.find("index");
    return {keep(json.at("type")), index.is_null() ? -1 : index.integer()};
  }

  RecordedSize read_size(const Json& json) {
    const Json& size = json.choice();
    if (equals(size.key(), "as_float"))
      return {-1, region_.copy(text("Float('{}', precision=53)", size.real()))};
    if (!equals(size.key(), "as_expr")) return {size.integer(), {}};
    RecordedSize recorded{-1, keep(size.at("expr_str"))};
    if (recorded.expression.empty()) size.fail_expecting("an expression");
    const Json& hint = size.find("hint");
    if (!hint.is_null() && !parse_integer(hint.choice().text(), recorded.value)) recorded.value = -1;
    return recorded;
  }

  std::span<const RecordedSize> read_sizes(const Json& json) {
    const std::span<const Json> items = json.items();
    if (std::ssize(items) > kMaxRank) fail_rank_limit();
    const std::span<RecordedSize> sizes = region_.array<RecordedSize>(items.size());
    for (size_t dim = 0; dim < items.size(); ++dim) {
      sizes[dim] = read_size(items[dim]);
      if (sizes[dim].expression.empty() && sizes[dim].value < 0)
        json.fail_expecting("free of negative numbers");
    }
    return sizes;
  }

  void read_value(const Record& record, Use use, ExportedValue& value) {
    const Json& meta = *record.meta;
    value.name = region_.copy(meta.key());
    value.kind = record.kind;
    if (value.kind != ExportedValue::Kind::kTensor) {
      value.dtype = value.kind == ExportedValue::Kind::kInt     ? DType::kInt64
                    : value.kind == ExportedValue::Kind::kFloat ? DType::kFloat64
                                                                : DType::kBool;
      value.number = read_size(meta);
      return;
    }
    value.is_sparse = use == Use::kDefineOnly && meta.at("layout").integer() == kCoordinateLayout;
    value.dtype = value.is_sparse ? read_scalar_type(meta.at("dtype"), value.name)
                                  : read_tensor_dtype(meta, value.name);
    value.requires_grad = meta.at("requires_grad").integer() != 0;
    value.device = read_device(meta.at("device"));
    value.sizes = read_sizes(meta.at("sizes"));
    value.strides = read_sizes(meta.at("strides"));
    value.offset = read_size(meta.at("storage_offset"));
    if (value.strides.size() != value.sizes.size())
      meta.fail_expecting("a tensor with a stride for each size");
  }

  int64_t value_place(std::string_view name, Use use) {
    const int64_t found = names_.find(name);
    if (found == Index::kAbsent) fail("the graph does not describe its value '{}'", name);
    Record& record = records_[found];
    if (use == Use::kRead) {
      if (record.place < 0) fail("the graph uses '{}' before defining it", name);
      return record.place;
    }
    if (record.place >= 0) fail("the graph defines '{}' twice", name);
    read_value(record, use, values_[defined_]);
    return record.place = defined_++;
  }

  // "torch.ops.aten.relu.default" becomes "aten::relu".
  std::string_view read_operator(const Json& json) {
    std::string_view name = json.string();
    strip_prefix(name, "torch.ops.");
    strip_suffix(name, ".default");
    const std::string_view space = take_until(name, ".");
    return region_.copy(text("{}::{}", space, name));
  }

  // `type` is the union's key, such as "as_ints". A list's items have the list's type.
  void read_typed(std::string_view type, const Json& json, Use use, ExportedArg& arg) {
    using Kind = ExportedArg::Kind;
    const bool is_dict = equals(type, "as_string_to_argument");
    if (json.is_array() || is_dict) {
      const std::span<ExportedArg> items = region_.array<ExportedArg>(json.children().size());
      for (size_t place = 0; place < items.size(); ++place) {
        const Json& item = json.children()[place];
        if (is_dict) {
          items[place].name = region_.copy(item.key());
          read_arg(item, use, items[place]);
        } else {
          read_typed(type, item, use, items[place]);
        }
      }
      arg.kind = Kind::kList;
      arg.items = items;
      return;
    }
    strip_prefix(type, "as_");
    if (starts_with(type, "sym_") || starts_with(type, "optional_")) return read_arg(json, use, arg);
    strip_prefix(type, "nested_");
    if (!strip_suffix(type, "_lists")) strip_suffix(type, "s");

    enum : int8_t {
      kNone,
      kName,
      kTensor,
      kInt,
      kLayout,
      kFormat,
      kFloat,
      kBool,
      kType,
      kString,
      kOperator,
      kDevice,
      kGraph,
      kComplex
    };
    const int found = find_word(
        "none name tensor int layout memory_format float bool scalar_type string operator device graph "
        "complex ",
        type);
    if (use == Use::kDefineOnly && found > kTensor) fail("a node has a constant for an output");
    switch (found) {
      case kNone: break;
      case kName:
      case kTensor:
        arg.kind = Kind::kValue;
        arg.integer = value_place((found == kName ? json : json.at("name")).string(), use);
        break;
      case kInt:
      case kLayout:
      case kFormat:
      case kBool:
        arg.kind = found == kBool ? Kind::kBool : Kind::kInt;
        if (found == kInt && json.kind() == Json::Kind::kNumber && !parse_integer(json.text(), arg.integer)) {
          arg.text = region_.copy(json.text());
          break;
        }
        arg.integer = json.integer();
        if (found == kBool && arg.integer != 0) arg.integer = 1;
        break;
      case kFloat:
        arg.kind = Kind::kFloat;
        arg.real = json.real();
        break;
      case kType:
        arg.kind = Kind::kDType;
        arg.integer = static_cast<int64_t>(read_scalar_type(json, arg.name));
        break;
      case kString:
      case kOperator:
        arg.kind = Kind::kString;
        arg.text = found == kString ? keep(json) : read_operator(json);
        break;
      case kDevice: {
        const Device device = read_device(json);
        arg.kind = Kind::kString;
        arg.text = device.type;
        arg.integer = device.index;
        break;
      }
      case kGraph:
        arg.kind = Kind::kGraph;
        arg.graph = &(region_.make<ExportedGraph>() = read_graph(json.at("graph"), 0, region_));
        break;
      case kComplex:
        arg.kind = Kind::kComplex;
        arg.real = json.at("real").real();
        arg.integer = std::bit_cast<int64_t>(json.at("imag").real());
        break;
      default:
        fail("the graph has an argument of a kind that taper lacks: {}",
             equals(type, "custom_obj") ? "a custom object" : type);
    }
  }

  void read_arg(const Json& json, Use use, ExportedArg& arg) {
    const Json& chosen = json.choice();
    read_typed(chosen.key(), chosen, use, arg);
  }

  std::span<const ExportedArg> read_args(std::span<const Json> items, Use use) {
    const std::span<ExportedArg> args = region_.array<ExportedArg>(items.size());
    for (size_t place = 0; place < items.size(); ++place) {
      const Json* item = &items[place];
      if (item->children().size() > 1) {  // a NamedArgument, not a union
        args[place].name = keep(item->at("name"));
        item = &item->at("arg");
      }
      read_arg(*item, use, args[place]);
    }
    return args;
  }

  // NOLINTNEXTLINE(misc-no-recursion): as deep as the JSON
  bool has_sparse(std::span<const ExportedArg> args) const {
    for (const ExportedArg& arg : args) {
      if (arg.kind == ExportedArg::Kind::kValue ? values_[arg.integer].is_sparse : has_sparse(arg.items))
        return true;
    }
    return false;
  }

  void read_node(const Json& json, ExportedNode& node) {
    const Json& metadata = json.find("metadata");
    node.source = region_.copy(innermost_source(metadata.find("stack_trace").text()));
    node.module = region_.copy(innermost_module(metadata.find("nn_module_stack").text()));
    node.target = read_operator(json.at("target"));
    // `taper quantize` notes on an alias what may be done to the activations that meet a weight.
    if (std::string_view note = metadata.find("custom").text(); strip_prefix(note, R"({"taper": ")"))
      node.target = region_.copy(text("allowance::{}", take_until(note, "\"")));
    // with_effects(token, operator, arguments...) returns (token, results...).
    const size_t tokens = equals(node.target, "higher_order::with_effects") ? 1 : 0;
    const Json& inputs = json.at("inputs");
    try {
      node.inputs = read_args(after_tokens(inputs, 2 * tokens), Use::kRead);
      if (tokens > 0) node.target = read_operator(inputs.children()[1].at("arg").at("as_operator"));
      if (std::string_view name = node.target; has_sparse(node.inputs)) {
        strip_prefix(name, "aten::");
        node.target = region_.copy(text("sparse::{}", name));
      }
      node.outputs = read_args(after_tokens(json.at("outputs"), tokens), Use::kDefineOnly);
    } catch (const Error& error) {
      fail(node.source.empty() ? "{} (at {})" : "{} (at {}, {})", error.what(), node.target, node.source);
    }
    node.name = region_.copy(json.find("name").text());
    if (!node.name.empty()) return;
    // Older releases do not name nodes.
    const bool named_output = !node.outputs.empty() && node.outputs[0].kind == ExportedArg::Kind::kValue;
    node.name = named_output ? values_[node.outputs[0].integer].name : node.target;
  }

  Region& region_;
  Region scratch_;
  Index names_;
  std::span<Record> records_;
  std::span<ExportedValue> values_;
  int64_t defined_ = 0;
};

}  // namespace

DType read_tensor_dtype(const Json& meta, std::string_view name) {
  constexpr int64_t kStridedLayout = 7;
  if (meta.at("layout").integer() != kStridedLayout) {
    fail("'{}' has a sparse or opaque layout, which taper lacks: convert it with to_dense()", name);
  }
  return read_scalar_type(meta.at("dtype"), name);
}

ExportedGraph read_graph(const Json& graph, size_t tokens, Region& region) {
  return GraphReader(region).read(graph, tokens);
}

}  // namespace taper
