#include "graph/graph.h"

#include <utility>

#include "core/fail.h"
#include "graph/watcher.h"

namespace taper {
namespace {

constinit thread_local Tracer* current_tracer = nullptr;

constexpr Origin kNoOrigin{};
constexpr int64_t kMaxTracedNodes = int64_t{1} << 21;

// A list of the same types in fresh values.
Arg fresh_like(Tracer& tracer, std::span<const Value> values) {
  const Arg fresh = Arg::list(values.size());
  for (size_t at = 0; at < values.size(); ++at) fresh.items()[at] = tracer.make_value(values[at].type());
  return fresh;
}

std::span<Value> tensors_of(Region& region, std::span<const Arg> args) {
  const std::span<Value> tensors = region.array<Value>(args.size());
  std::ranges::transform(args, tensors.begin(), &Arg::tensor);
  return tensors;
}

}  // namespace

DType Node::dtype() const {
  for (const Arg& arg : args) {
    for (const Arg& item : arg.flat()) {
      if (item.kind() == Arg::Kind::kTensor) return item.tensor().dtype();
    }
  }
  return results.empty() ? DType::kFloat32 : result().dtype();
}

TensorType Graph::output_type(int64_t at) const {
  TensorType type = outputs[at].type();
  if (std::ranges::count(complex_outputs, at) == 0) return type;
  type.dtype = complex_type(type.dtype);
  type.shape.erase(type.shape.size() - 1);
  return type;
}

Tracer::Tracer(const Catalog& catalog)
    : outer_(std::exchange(current_tracer, this)),
      outermost_(outer_ != nullptr ? outer_->outermost_ : this),
      catalog_(&catalog),
      origin_(&kNoOrigin) {}

Tracer::~Tracer() { current_tracer = outer_; }

Tracer& Tracer::current() { return *current_tracer; }

void Tracer::count_node() {
  if (++outermost_->nodes_counted_ > kMaxTracedNodes)
    fail("the model takes over {} nodes to lower, which is the limit", kMaxTracedNodes);
}

Value Tracer::make_value(const TensorType& type) {
  auto& data = region_.make<ValueData>();
  data.type = type;
  return Value(data);
}

Node& Tracer::add(const Operator& op, std::span<const Arg> args, std::span<const Arg> results) {
  count_node();
  Node& node = region_.make<Node>();
  node = {&op, region_.copy(args), tensors_of(region_, results), {}, origin_};
  // Passes change operands in place, so no two nodes may share a list.
  for (Arg& arg : node.args) {
    if (arg.kind() != Arg::Kind::kList) continue;
    const Arg own = Arg::list(arg.items().size());
    std::ranges::copy(arg.items(), own.items().begin());
    arg = own;
  }
  node.for_each_operand([](const Arg& operand) { ++operand.tensor()->uses; });
  for (const Value result : node.results) result->node = &node;
  append(node);
  return node;
}

void Tracer::append(Node& node) {
  node.position = std::ssize(graph_.nodes);
  node.constant = node.op->role != Role::kInput && !node.op->has_effect();
  for (const Arg& arg : node.args) {
    for (const Arg& item : arg.flat()) {
      if (item.kind() == Arg::Kind::kTensor) node.constant = node.constant && item.tensor().node().constant;
      if (item.kind() == Arg::Kind::kNumber) node.constant = node.constant && item.number().is_constant();
    }
  }
  graph_.nodes.push_back(&node);
}

Node& Tracer::add_like(const Node& node, std::span<const Arg> args) {
  return add(*node.op, args, fresh_like(*this, node.results).items());
}

Arg call_boxed(const Operator& op, std::span<const Arg> args) {
  if (op.kind == Entry::Kind::kUnselected)
    fail("this build's allow-list lacks an operator that another one uses");
  Tracer& tracer = Tracer::current();
  if (current_watcher != nullptr) current_watcher->enter(op, args);
  const Arg result = op.apply(args.data());
  if (current_watcher != nullptr) current_watcher->leave(true);
  const std::span<const Arg> parts = result.is_none() ? std::span<const Arg>() : result.flat();
  if (op.primitive) {
    tracer.add(op, args, parts);
    return result;
  }
  if (tracer.catalog().next_entry(op) == nullptr) return result;
  // The decomposition has given the types, and stays as the meaning. Lowering keeps one of the two.
  const std::span<Value> expansion = tensors_of(tracer.region(), parts);
  const Arg fresh = fresh_like(tracer, expansion);
  tracer.add(op, args, fresh.items()).expansion = expansion;
  return result.kind() == Arg::Kind::kList ? fresh : fresh.items()[0];
}

Value call(const Operator& op, std::initializer_list<Arg> args) { return call_boxed(op, args).tensor(); }

Value replay(const Node& node, Value operand) {
  const std::span<Arg> args = Tracer::current().region().copy<Arg>(node.args);
  args[0] = operand;
  return call_boxed(*node.op, args).tensor();
}

}  // namespace taper
