#include "structure.h"

#include <algorithm>
#include <typeinfo>

#include "api/model_impl.h"
#include "formats/pt2/pickled_caches.h"
#include "formats/pytree.h"

namespace taper::python {
namespace {

// The kind of each leaf, and its value if the export fixed it.
using Leaves = std::vector<std::pair<const char*, nb::object>>;

Leaves::value_type describe_leaf(const ExportedGraph& graph, const ExportedArg& arg) {
  switch (arg.kind) {
    case ExportedArg::Kind::kValue:
      return {graph.values[arg.integer].kind == ExportedValue::Kind::kTensor ? "tensor" : "number",
              nb::none()};
    case ExportedArg::Kind::kInt: return {"fixed", nb::int_(arg.integer)};
    case ExportedArg::Kind::kFloat: return {"fixed", nb::float_(arg.real)};
    case ExportedArg::Kind::kBool: return {"fixed", nb::bool_(arg.integer != 0)};
    case ExportedArg::Kind::kString: return {"fixed", to_str(arg.text)};
    default: return {"fixed", nb::none()};
  }
}

// NOLINTNEXTLINE(misc-no-recursion): the parser limits the depth
nb::object to_key(const Json& key) {
  switch (key.kind()) {
    case Json::Kind::kNull: return nb::none();
    case Json::Kind::kBool: return nb::bool_(key.text() == "1");
    case Json::Kind::kString: return to_str(key.text());
    case Json::Kind::kNumber: return nb::module_::import_("json").attr("loads")(to_str(key.text()));
    case Json::Kind::kObject:
      return nb::module_::import_("taper._records")
          .attr("enum_key")(to_str(key.find("fqn").text()), to_str(key.find("name").text()));
    case Json::Kind::kArray: break;
  }
  nb::list items;
  for (const Json& item : key.items()) items.append(to_key(item));
  return nb::tuple(items);
}

nb::object key_of(const Pytree& node) {
  return to_key(node.compound_key != nullptr ? *node.compound_key : Json(node.key_kind, {}, node.key));
}

nb::object describe_tree(const Pytree& node, const Leaves& leaves) {
  nb::list children;
  for (const Pytree& child : node.children) children.append(describe_tree(child, leaves));
  if (node.leaf < 0) return nb::make_tuple(to_str(node.type), key_of(node), to_str(node.context), children);
  return nb::make_tuple(leaves[node.leaf].first, key_of(node), leaves[node.leaf].second, nb::none());
}

}  // namespace

std::vector<int64_t> returned_ports(const Model& model) {
  const Model::Impl& impl = *model.impl();
  std::vector<int64_t> ports(impl.outputs.size(), -1);
  // A subclass may have other outputs than the program.
  if (typeid(impl) != typeid(Model::Impl) || !has_cache(impl.archive.call_trees().results)) return ports;
  const Program& program = impl.archive.program();
  std::vector<int64_t> port_of_value(program.graph.values.size(), -1);
  for (int64_t port = 0; port < std::ssize(model.inputs()); ++port) {
    const int64_t input = impl.signature.position(port);
    const Port& own = model.inputs()[port];
    // A Python number may have stood for a tensor without dimensions, and a bool may be any byte.
    if (!own.shape.empty() && own.dtype != DType::kBool && std::ranges::count(impl.written, input) == 0)
      port_of_value[program.graph.inputs[input].integer] = port;
  }
  auto next = ports.begin();
  for (size_t at = 0; at < program.outputs.size(); ++at) {
    const ExportedArg& output = program.graph.outputs[at];
    if (program.outputs[at].written_input < 0)
      *next++ = output.kind == ExportedArg::Kind::kValue ? port_of_value[output.integer] : -1;
  }
  return ports;
}

nb::object argument_tree(const Model& model) {
  const Program& program = model.impl()->archive.program();
  Leaves leaves;
  for (size_t at = 0; at < program.inputs.size(); ++at) {
    if (program.inputs[at].role == ExportedInput::Role::kUser)
      leaves.push_back(describe_leaf(program.graph, program.graph.inputs[at]));
  }
  return describe_tree(model.impl()->archive.call_trees().arguments, leaves);
}

nb::object result_tree(const Model& model) {
  const Program& program = model.impl()->archive.program();
  Leaves leaves;
  for (size_t at = 0; at < program.outputs.size(); ++at) {
    if (program.outputs[at].written_input < 0)
      leaves.push_back(describe_leaf(program.graph, program.graph.outputs[at]));
  }
  return describe_tree(model.impl()->archive.call_trees().results, leaves);
}

nb::list describe_ports(const std::vector<Port>& ports) {
  nb::list described;
  for (const Port& port : ports) {
    nb::list shape;
    for (const Dimension& size : port.shape) {
      if (size.fixed()) shape.append(size.min);
      if (!size.fixed()) shape.append(to_str(size.text));
    }
    const nb::object dtype = port.is_none ? nb::none() : nb::object(to_str(dtype_name(port.dtype)));
    described.append(nb::make_tuple(to_str(port.name), to_str(port.path), dtype, nb::tuple(shape)));
  }
  return described;
}

}  // namespace taper::python
