// torch.vmap. An export records its function on one example, so that is how it is traced. Where a result
// leaves the function, the nodes that it needs are made again, each with the batch as its first dimension.
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "fake/fake_pass.h"
#include "fake/transforms.h"
#include "formats/strings.h"
#include "graph/changed_args.h"
#include "graph/layout.h"
#include "ops/ops.h"
#include "ops/products/matmul.h"

namespace taper {
namespace {

Value batched(Value example, int64_t level, SymInt size);

TensorType example_type(Value batch, int64_t /*level*/) { return {batch.dtype(), batch.shape().slice(1)}; }

// A step that runs though nothing uses it, such as an assertion, sees the first example.
bool example_layout(const Node& /*node*/, bool /*exact*/, Layout& layout) {
  layout.strides.erase(0);
  return true;
}

Value write_example(const Node& node, Value batch, Value content) {
  return batched(content, node.args[1].integer(), batch.size(0));
}

constexpr ViewRules kExampleRules{example_layout, write_example};

}  // namespace

// Stands for each slice along the first dimension.
extern constexpr Operator kExample =
    def<"taper::example(Tensor batch, int level) -> Tensor", example_type>(kExampleRules);

namespace {

class Batcher {
 public:
  Batcher(int64_t level, SymInt size) : level_(level), size_(size) {}

  Value run(Value result) {
    for (const Node* node : nodes_behind(result)) {
      if (node->op == &kExample && node->args[1].integer() == level_) {
        batches_[node->result().operator->()] = node->operand(0);
        continue;
      }
      bool varies = false;
      node->for_each_operand([&](const Arg& operand) { varies = varies || is_batched(operand.tensor()); });
      if (varies) add_batched(*node);
    }
    return batch_of(result);
  }

 private:
  // In the graph's order.
  std::vector<const Node*> nodes_behind(Value result) const {
    std::unordered_set<const Node*> needed = {&result.node()};
    std::vector<const Node*> nodes;
    const std::vector<Node*>& all = Tracer::current().graph().nodes;
    for (auto at = all.rbegin(); at != all.rend(); ++at) {
      const Node& node = **at;
      if (!needed.contains(&node)) continue;
      nodes.push_back(&node);
      if (node.op == &kExample && node.args[1].integer() == level_) continue;
      node.for_each_operand([&](const Arg& operand) { needed.insert(&operand.tensor().node()); });
      for (const Value part : node.expansion) needed.insert(&part.node());
    }
    return {nodes.rbegin(), nodes.rend()};
  }

  bool is_batched(Value x) const { return batches_.contains(x.operator->()); }

  Shape with_batch(Shape shape) const {
    shape.insert(0, size_);
    return shape;
  }

  Value batch_of(Value x) const {
    return is_batched(x) ? batches_.at(x.operator->()) : broadcast_to(x, with_batch(x.shape()));
  }

  // Unlike taper's own composites, ATen's may differ from their decompositions there, as embedding does.
  static bool has_own_gradient(const Node& node) {
    return starts_with(node.op->name(), "aten::") &&
           Tracer::current().catalog().find(Entry::Kind::kGradient, *node.op, node.dtype(),
                                            node.result_dtype()) != nullptr;
  }

  void add_batched(const Node& node) {
    Arg results = all_at_once(node);
    if (results.is_none()) results = on_folded_batch(node);
    if (results.is_none() && (node.expansion.empty() || has_own_gradient(node))) results = one_by_one(node);
    for (size_t at = 0; at < node.results.size(); ++at)
      batches_[node.results[at].operator->()] =
          results.is_none() ? batch_of(node.expansion[at]) : results.flat()[at].tensor();
  }

  // For what treats its leading dimensions alike, or names dimensions in arguments of these names.
  Arg all_at_once(const Node& node) const {
    constexpr const char* kUniform =
        "reshape permute expand slice window diagonal concat insert sum prod amax amin cumsum cumprod "
        "log_cumsum_exp running_extreme gather scatter scatter_combine matmul order check detach "
        "straight_through "
        "reinterpret as_pairs as_complex lu cholesky qr solve_triangle symmetric_eigen svd matrix_exp ";
    // These keep the gradients that they have beside their decompositions'.
    constexpr const char* kElementwise = "relu leaky_relu clamp clamp_min clamp_max clip hardtanh ";
    std::string_view name = node.op->name();
    const bool is_uniform = strip_prefix(name, "taper::")
                                ? node.op->role == Role::kPointwise || find_word(kUniform, name) >= 0
                                : strip_prefix(name, "aten::") && find_word(kElementwise, name) >= 0;
    if (!is_uniform) return {};
    const std::span<Arg> args = changed_args(node, [&](Value x) { return batch_of(x); });
    const Params params = parse_schema(node.op->schema).args;
    for (int at = 0; at < params.count; ++at) {
      const std::string_view param = params.items[at].name;
      if (param == "shape") args[at] = with_batch(args[at].shape());
      if (param == "dim") args[at] = args[at].integer() + 1;
      if (param != "dims" && param != "order") continue;
      Ints dims = args[at].integers();
      for (int64_t& dim : dims) ++dim;
      if (param == "order") dims.insert(0, 0);
      args[at] = dims;
    }
    return call_boxed(*node.op, args);
  }

  // Layers have a batch of their own, which this one joins unless their weights vary too.
  Arg on_folded_batch(const Node& node) const {
    if (find_word(
            "taper::dense taper::conv taper::max_pool taper::sum_pool taper::softmax taper::log_softmax "
            "taper::layer_norm taper::locate_maxima ",
            node.op->name()) < 0) {
      return {};
    }
    std::vector<Arg> args(node.args.begin(), node.args.end());
    for (const Arg& arg : node.args.subspan(1)) {
      if (arg.kind() != Arg::Kind::kTensor || !is_batched(arg.tensor())) continue;
      // The epilogue is still empty: lowering fills it later.
      return node.op == &kDense
                 ? matmul(batch_of(node.operand(0)), transpose(batch_of(node.operand(1)), 1, 2))
                 : Arg();
    }
    args[0] = flatten(batch_of(node.operand(0)), 0, 1);
    return reshape(call_boxed(*node.op, args).tensor(), with_batch(node.result().shape()));
  }

  // This serves every other operator, but only one size of the batch.
  Arg one_by_one(const Node& node) const {
    std::vector<std::vector<Value>> parts(node.results.size());
    for (int64_t example = 0, count = piece_count(size_); example < count; ++example) {
      const Arg own = call_boxed(*node.op, changed_args(node, [&](Value x) {
        return is_batched(x) ? select(batch_of(x), 0, example) : x;
      }));
      for (size_t at = 0; at < parts.size(); ++at) parts[at].push_back(own.flat()[at].tensor());
    }
    const Arg results = Arg::list(parts.size());
    for (size_t at = 0; at < parts.size(); ++at) {
      const Value one = node.results[at];
      results.items()[at] =
          parts[at].empty() ? full(with_batch(one.shape()), 0, one.dtype()) : stack(parts[at], 0);
    }
    return results;
  }

  int64_t level_;
  SymInt size_;
  std::unordered_map<const ValueData*, Value> batches_;
};

Value batched(Value example, int64_t level, SymInt size) { return Batcher(level, size).run(example); }

Value add_batch_dim(Value x, int64_t dim, int64_t level) {
  require_rank(x, 1, kMaxRank);
  return call(kExample, {move_dim(x, dim, 0), level});
}

Value remove_batch_dim(Value x, int64_t level, SymInt size, int64_t dim) {
  // Settling what a view of an argument shares lets the result be a view of the whole batch.
  Value source = x;
  while (source.node().op->view != nullptr && source.node().op != &kExample)
    source = source.node().operand(0);
  FakePass& pass = FakePass::current();
  if (source.node().op == &kExample) pass.variable(pass.node().inputs[0]).base(pass.bindings());
  return move_dim(batched(x, level, size), 0, dim);
}

void enter_vmap(SymInt /*size*/, std::string_view /*randomness*/) {}

// What is drawn for one example serves them all.
void leave_vmap() {
  const std::span<const ExportedNode> nodes =
      transformed_nodes("_vmap_increment_nesting ", "_vmap_decrement_nesting ");
  if (nodes.empty() || nodes[0].inputs.size() < 2 || nodes[0].inputs[1].text != "different") return;
  for (const Node* made : Tracer::current().graph().nodes) {
    const auto is_maker = [&](const ExportedNode& node) { return node.name == made->origin->node; };
    if (made->op->name() == "taper::random" && std::ranges::any_of(nodes, is_maker))
      fail(
          "vmap cannot draw random numbers with randomness=\"different\": draw them outside, and pass them "
          "in");
  }
}

void load_nothing() {}

}  // namespace

extern constexpr Operator kAddBatchDim =
    def<"torch::_functorch.predispatch._add_batch_dim(Tensor(a) self, int batch_dim, int level) -> Tensor(a)",
        add_batch_dim>();
extern constexpr Operator kRemoveBatchDim =
    def<"torch::_functorch.predispatch._remove_batch_dim(Tensor(a) self, int level, SymInt batch_size, int "
        "out_dim) -> Tensor(a)",
        remove_batch_dim>();
extern constexpr Operator kEnterVmap =
    def<"torch::_functorch.predispatch._vmap_increment_nesting(SymInt batch_size, str randomness) -> ()",
        enter_vmap>();
extern constexpr Operator kLeaveVmap =
    def<"torch::_functorch.predispatch._vmap_decrement_nesting() -> ()", leave_vmap>();
extern constexpr Operator kLoadDecompositions =
    def<"torch::_functorch.predispatch.lazy_load_decompositions() -> ()", load_nothing>();

}  // namespace taper
