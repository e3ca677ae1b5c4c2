// run_decompositions() wraps a call to a custom operator that writes its arguments in one of these nodes. The
// operator then works on copies, which follow its own results.
#include <algorithm>
#include <vector>

#include "core/fail.h"
#include "fake/fake_pass.h"
#include "graph/layout.h"
#include "ops/ops.h"

namespace taper {
namespace {

// The wrapped operator, as the only node of a graph.
class WrappedCall {
 public:
  WrappedCall() : pass_(FakePass::current()), outer_(pass_.node()), region_(Tracer::current().region()) {
    if (outer_.inputs.empty() || outer_.inputs[0].kind != ExportedArg::Kind::kString)
      fail("it names no operator");
    const Operator* const op = Tracer::current().catalog().find_operator(outer_.inputs[0].text);
    if (op == nullptr) fail("this build of taper lacks {}", outer_.inputs[0].text);
    schema_ = parse_schema(op->schema);
  }

  const Params& params() const { return schema_.args; }

  const ExportedArg* find(std::string_view name) const {
    const auto found = std::ranges::find(outer_.inputs, name, &ExportedArg::name);
    return found != outer_.inputs.end() ? &*found : nullptr;
  }

  const ExportedArg& at(std::string_view name) const {
    if (find(name) == nullptr) fail("it lacks the argument '{}'", name);
    return *find(name);
  }

  const ExportedValue& record_of(const ExportedArg& arg) const {
    if (arg.kind != ExportedArg::Kind::kValue) fail("only a tensor can be written");
    return pass_.graph().values[arg.integer];
  }

  Arg read(const ExportedArg& arg) const { return pass_.read(pass_.variable(arg)); }

  // Makes `content` an input of the graph, which shares memory with nothing. `like` gives its device.
  ExportedArg input(Arg content, const ExportedValue& like) {
    variables_.push_back(&Variable::make(content));
    variables_.back()->recorded = &like;
    inputs_.push_back(name(like));
    return inputs_.back();
  }

  Variable* variable(const ExportedArg& input) const { return variables_[input.integer]; }

  // Gives a list of `count` to fill in.
  std::span<ExportedArg> pass_list(const Param& param, size_t count) {
    const std::span<ExportedArg> items = region_.array<ExportedArg>(count);
    ExportedArg list;
    list.kind = ExportedArg::Kind::kList;
    list.items = items;
    pass(param, list);
    return items;
  }

  void pass(const Param& param, ExportedArg arg) {
    arg.name = param.name;
    args_.push_back(arg);
  }

  // Passes the wrapper's argument of that name, and gives the variables that its items got.
  std::vector<Variable*> forward(const Param& param) {
    std::vector<Variable*> made;
    const auto convert = [&](const ExportedArg& arg) {
      if (arg.kind != ExportedArg::Kind::kValue) {
        made.push_back(&Variable::make({}));
        return arg;
      }
      const ExportedArg own = input(read(arg), record_of(arg));
      made.push_back(variable(own));
      return own;
    };
    const ExportedArg* const given = find(param.name);
    if (given == nullptr) return {&Variable::make({})};
    if (given->kind != ExportedArg::Kind::kList) pass(param, convert(*given));
    if (given->kind == ExportedArg::Kind::kList)
      std::ranges::transform(given->items, pass_list(param, given->items.size()).begin(), convert);
    return made;
  }

  // The operator's own results. One that has none gives None.
  std::vector<Variable*> run() {
    if (std::ssize(outer_.outputs) < schema_.results.count) fail("it has fewer results than its operator");
    std::vector<ExportedArg> results;
    for (const ExportedArg& output : outer_.outputs.first(schema_.results.count)) {
      for (const ExportedArg& item :
           output.kind == ExportedArg::Kind::kList ? output.items : std::span(&output, 1))
        results.push_back(item.kind == ExportedArg::Kind::kValue ? name(record_of(item)) : item);
    }
    const std::span<const ExportedArg> outputs = region_.copy<ExportedArg>(results);
    ExportedNode& node = region_.make<ExportedNode>() = {outer_.inputs[0].text,
                                                         outer_.name,
                                                         outer_.source,
                                                         outer_.module,
                                                         region_.copy<ExportedArg>(args_),
                                                         outputs};
    const ExportedGraph& graph = region_.make<ExportedGraph>() = {
        region_.copy<ExportedValue>(values_), region_.copy<ExportedArg>(inputs_), outputs, {&node, 1}};
    const Variables made = pass_.trace(graph, variables_);
    if (schema_.results.count == 0) return {&Variable::make({})};
    return {made.begin(), made.end()};
  }

 private:
  ExportedArg name(const ExportedValue& value) {
    ExportedArg arg;
    arg.kind = ExportedArg::Kind::kValue;
    arg.integer = std::ssize(values_);
    values_.push_back(value);
    return arg;
  }

  FakePass& pass_;
  const ExportedNode& outer_;
  Region& region_;
  Schema schema_;
  std::vector<ExportedValue> values_;
  std::vector<ExportedArg> inputs_;
  std::vector<Variable*> variables_;
  std::vector<ExportedArg> args_;
};

Value tensor_in(Arg arg) {
  if (arg.kind() != Arg::Kind::kTensor) fail("only a tensor can be written");
  return arg.tensor();
}

// A written argument of the second form: all or part of one of the node's bases.
class WrittenPart {
 public:
  WrittenPart(WrappedCall& call, const std::string& prefix, std::span<const ExportedArg> bases) {
    const auto number = [&](const ExportedArg& arg) {
      if (call.read(arg).kind() != Arg::Kind::kNumber) fail("'{}' is not described by numbers", prefix);
      return call.read(arg).size();
    };
    const auto field = [&](const char* name) -> const ExportedArg& { return call.at(prefix + name); };
    base_ = number(field("_base_index")).fixed();
    if (base_ < 0 || base_ >= std::ssize(bases)) fail("'{}' has no base", prefix);
    const ExportedValue& record = call.record_of(bases[base_]);
    Value part = tensor_in(call.read(bases[base_]));
    if (call.find(prefix + "_slice_dim") != nullptr) {
      dim_ = wrap_dim(number(field("_slice_dim")).fixed(), part.rank());
      const SliceBounds bounds =
          slice_bounds(part.size(dim_), number(field("_slice_start")), number(field("_slice_end")), 1);
      start_ = bounds.start;
      part = slice(part, dim_, start_, bounds.length);
    } else if (call.find(prefix + "_storage_offset") != nullptr) {
      const std::span<const ExportedArg> sizes = field("_size").items;
      const std::span<const ExportedArg> strides = field("_stride").items;
      if (sizes.size() != strides.size()) fail("the sizes and strides of '{}' do not match", prefix);
      const Bindings& bindings = FakePass::current().bindings();
      find_memory_order(part, bindings.strides(record.strides));
      places_ = scalar(number(field("_storage_offset")) - bindings.size(record.offset), DType::kInt64);
      for (size_t dim = 0; dim < sizes.size(); ++dim)
        places_ = unsqueeze(places_, -1) + iota(number(sizes[dim])) * number(strides[dim]);
      part = take(flatten(permute(part, order_)), 0, places_);
    }
    arg_ = call.input(part, record);
  }

  const ExportedArg& arg() const { return arg_; }

  void write_back(const WrappedCall& call, std::span<Value> bases) const {
    const Value content = FakePass::current().read(*call.variable(arg_)).tensor();
    Value& base = bases[base_];
    if (places_.defined()) {
      const Value dense = permute(base, order_);
      base = permute(reshape(scatter(flatten(dense), 0, flatten(places_), flatten(content)), dense.shape()),
                     inverse_order(order_));
    } else {
      base = dim_ >= 0 ? insert_slice(base, content, dim_, start_) : content;
    }
  }

 private:
  void find_memory_order(Value base, const Shape& strides) {
    if (strides.size() != base.rank()) fail("a base's strides do not match its shape");
    for (int64_t dim = 0; dim < base.rank(); ++dim) {
      int64_t place = dim;
      while (place > 0 && strides[order_[place - 1]].estimate() < strides[dim].estimate()) --place;
      order_.insert(place, dim);
    }
    const Shape dense = dense_layout(base.shape(), order_).strides;
    for (int64_t dim = 0; dim < base.rank(); ++dim)
      require((strides[dim] == dense[dim]) | (base.size(dim) <= 1),
              "a tensor that is written in part has gaps");
  }

  int64_t base_ = 0;
  ExportedArg arg_;
  int64_t dim_ = -1;  // of a slice
  SymInt start_ = 0;
  Value places_;  // of any other part's elements, in its base's memory
  Ints order_;
};

void finish(std::vector<Variable*> results, Values written) {
  for (const Value content : written) results.push_back(&Variable::make(content));
  FakePass::current().define_outputs(results);
}

void functionalized() {
  WrappedCall call;
  std::vector<Variable*> copies;
  for (const Param& param : call.params()) {
    const std::vector<Variable*> made = call.forward(param);
    if (param.written) copies.insert(copies.end(), made.begin(), made.end());
  }
  const std::vector<Variable*> results = call.run();
  std::vector<Value> written;
  for (Variable* copy : copies) {
    const Arg content = FakePass::current().read(*copy);
    written.push_back(content.is_none() ? Value() : tensor_in(content));
  }
  finish(results, written);
}

void functionalized_over_bases() {
  WrappedCall call;
  const std::span<const ExportedArg> bases = call.at("_all_bases").items;
  std::vector<WrittenPart> parts;
  const auto part = [&](const std::string& prefix) {
    if (call.at(prefix + "_base_index").kind == ExportedArg::Kind::kNone) return ExportedArg();
    return parts.emplace_back(call, prefix, bases).arg();
  };
  for (const Param& param : call.params()) {
    if (!param.written) {
      call.forward(param);
    } else if (!param.list) {
      call.pass(param, part(text("_{}", param.name)));
    } else if (const ExportedArg& length = call.at(text("_{}_length", param.name));
               length.kind == ExportedArg::Kind::kNone) {
      call.pass(param, {});
    } else {
      const std::span<ExportedArg> items = call.pass_list(param, piece_count(length.integer));
      for (size_t at = 0; at < items.size(); ++at) items[at] = part(text("_{}_{}", param.name, at));
    }
  }
  const std::vector<Variable*> results = call.run();
  std::vector<Value> written;
  for (const ExportedArg& base : bases) written.push_back(tensor_in(call.read(base)));
  for (const WrittenPart& written_part : parts) written_part.write_back(call, written);
  finish(results, written);
}

}  // namespace

extern constexpr Operator kAutoFunctionalized =
    def<"higher_order::auto_functionalized() -> ()", functionalized>();
extern constexpr Operator kAutoFunctionalizedV2 =
    def<"higher_order::auto_functionalized_v2() -> ()", functionalized_over_bases>();

}  // namespace taper
