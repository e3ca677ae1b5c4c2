#include "ops/control_flow.h"

#include "graph/rules.h"
#include "ops/ops.h"
#include "ops/sizes.h"

namespace taper {
namespace {

Arg values_of(std::span<const TensorType> types) {
  const Arg list = Arg::list(types.size());
  for (size_t at = 0; at < types.size(); ++at) list.items()[at] = Tracer::current().make_value(types[at]);
  return list;
}

Values tensors_in(const Arg& list) { return define_detail::unbox(list, static_cast<Values*>(nullptr)); }

void require_truth_value(Value x) {
  if (x.dtype() != DType::kBool || x.rank() != 0) fail("a condition must be one bool, not {}", x);
}

Arg cond_types(Values /*operands*/, const Body* if_true, const Body* /*if_false*/, Value predicate,
               std::span<const SymInt> sizes) {
  require_truth_value(predicate);
  std::vector<TensorType> types;
  while (!sizes.empty()) {
    const auto rank = static_cast<size_t>(sizes[0].bits());
    types.push_back({if_true->outputs[types.size()].dtype(), sizes.subspan(1, rank)});
    sizes = sizes.subspan(1 + rank);
  }
  return values_of(types);
}

std::vector<TensorType> carried_types(const Body& step) {
  std::vector<TensorType> types;
  for (const Graph::Write& write : step.writes) types.push_back(write.input.type());
  return types;
}

Arg while_types(Values /*operands*/, const Body* goes_on, const Body* step) {
  if (goes_on->outputs.size() != 1 || !goes_on->writes.empty())
    fail("a loop's condition must give one value, and write nothing");
  require_truth_value(goes_on->outputs[0]);
  return values_of(carried_types(*step));
}

Arg scan_types(Values operands, const Body* step, int64_t sliced) {
  const SymInt length = operands[0].size(0);
  for (const Value operand : operands.first(sliced))
    require(operand.size(0) == length, "{} and {} differ in length", operands[0], operand);
  std::vector<TensorType> types = carried_types(*step);
  for (const Value output : step->outputs) {
    for (const SymInt size : output.shape()) {
      if (step->owns(size))
        fail("{} cannot be stacked, because its size may change from step to step", output);
    }
    types.push_back(output.type());
    types.back().shape.insert(0, length);
  }
  return values_of(types);
}

TensorType branch_output_type(int64_t /*index*/, const Shape& shape, DType dtype) { return {dtype, shape}; }

}  // namespace

extern constexpr Operator kCond = jumping(def<"taper::cond(Tensor[] operands, Any if_true, Any if_false, "
                                              "Tensor predicate, SymInt[] sizes) -> Tensor[]",
                                              cond_types>(Role::kEffect));
extern constexpr Operator kWhile = jumping(
    def<"taper::while(Tensor[] operands, Any goes_on, Any step) -> Tensor[]", while_types>(Role::kEffect));
extern constexpr Operator kScan = jumping(
    def<"taper::scan(Tensor[] operands, Any step, int sliced) -> Tensor[]", scan_types>(Role::kEffect));
extern constexpr Operator kBranchOutput =
    def<"taper::branch_output(int index, SymInt[] size, ScalarType dtype) -> Tensor", branch_output_type>(
        Role::kEffect);

namespace {

// The size of a result that is `a` in one branch and `b` in the other.
SymInt either_size(Value predicate, SymInt a, SymInt b) {
  if (decided_true(a == b) || known(a == b)) return a;
  if (const Maybe<Scalar> number = number_in(predicate)) {
    if (decided_true(number->as_bool())) return a;
    if (decided_true(!number->as_bool())) return b;
  }
  return data_dependent_size(where(predicate, a, b), symbolic_max(a, b));
}

// The same branch with other outputs: the `early` ones, then each size of the `late` ones, then those.
const Body& with_sizes_first(const Body& branch, std::span<const size_t> early,
                             std::span<const size_t> late) {
  BodyScope scope;
  std::vector<Value> inputs;
  for (const Value input : branch.inputs) inputs.push_back(scope.add_input(input.type()));
  copy_body(branch, inputs);
  std::vector<Value>& outputs = Tracer::current().graph().outputs;
  for (const size_t at : early) outputs.push_back(copy_of(branch.outputs[at]));
  for (const size_t at : late) {
    for (const SymInt size : branch.outputs[at].shape()) outputs.push_back(scalar(size, DType::kInt64));
  }
  for (const size_t at : late) outputs.push_back(copy_of(branch.outputs[at]));
  return scope.finish();
}

}  // namespace

Values cond(Value predicate, const Body& if_true, const Body& if_false, Values operands) {
  if (if_true.outputs.size() != if_false.outputs.size())
    fail("the branches give different numbers of results");
  const auto is_late = [](const Body& branch, Value output) {
    return std::ranges::any_of(output.shape(), [&](SymInt size) { return branch.owns(size); });
  };
  std::vector<size_t> early;
  std::vector<size_t> late;
  std::vector<SymInt> sizes;
  size_t late_sizes = 0;
  for (size_t at = 0; at < if_true.outputs.size(); ++at) {
    const Value a = if_true.outputs[at];
    const Value b = if_false.outputs[at];
    if (a.dtype() != b.dtype() || a.rank() != b.rank()) fail("one branch gives {}, and the other {}", a, b);
    if (is_late(if_true, a) || is_late(if_false, b)) {
      late.push_back(at);
      late_sizes += a.rank();
      continue;
    }
    early.push_back(at);
    sizes.emplace_back(a.rank());
    for (int64_t dim = 0; dim < a.rank(); ++dim)
      sizes.push_back(either_size(predicate, a.size(dim), b.size(dim)));
  }
  sizes.resize(sizes.size() + late_sizes, 0);
  const auto arranged = [&](const Body& branch) {
    return Arg::pointing_to(late.empty() ? &branch : &with_sizes_first(branch, early, late));
  };
  const Values made = tensors_in(call_boxed(
      kCond, {{operands, arranged(if_true), arranged(if_false), predicate, std::span<const SymInt>(sizes)}}));

  const std::span<Value> results = Tracer::current().region().array<Value>(if_true.outputs.size());
  const Value* next = made.data();
  for (const size_t at : early) results[at] = *next++;
  for (size_t kept = 0; kept < late.size(); ++kept) {
    const Value a = if_true.outputs[late[kept]];
    Shape shape = a.shape();
    for (int64_t dim = 0; dim < a.rank(); ++dim, ++next) {
      const SymInt other = if_false.outputs[late[kept]].size(dim);
      if (!shape[dim].is(other) || if_true.owns(other)) shape[dim] = data_dependent_size(*next, kMaxSize);
    }
    results[late[kept]] = call(kBranchOutput, {kept, shape, a.dtype()});
  }
  return results;
}

Values while_loop(const Body& goes_on, const Body& step, Values operands) {
  return tensors_in(call_boxed(kWhile, {{operands, Arg::pointing_to(&goes_on), Arg::pointing_to(&step)}}));
}

Values scan(const Body& step, Values operands, int64_t sliced) {
  return tensors_in(call_boxed(kScan, {{operands, Arg::pointing_to(&step), sliced}}));
}

}  // namespace taper
