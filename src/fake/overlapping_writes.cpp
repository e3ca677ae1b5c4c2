// Writes whose elements are also others: those through expand(), unfold() and as_strided(), and those to
// weights that share a storage. The same views of the elements' positions tell where each one goes.
#include <algorithm>
#include <map>
#include <vector>

#include "core/sizes/symbols.h"
#include "fake/fake_pass.h"
#include "formats/pt2.h"
#include "formats/stored_tensor.h"
#include "formats/strings.h"
#include "ops/ops.h"

namespace taper {
namespace {

// How far a multiple of a stride may reach, by falling stride.
using Reaches = std::map<int64_t, Range, std::greater<>>;

// Whether some multiples of the strides add up to `sum`. Once its steps are used up, it says yes.
// NOLINTNEXTLINE(misc-no-recursion): one level for each dimension
bool can_add_up(Reaches::const_iterator next, Reaches::const_iterator end, int64_t sum, int64_t& steps) {
  if (next == end) return sum == 0;
  const auto [stride, reach] = *next++;
  Range rest{0, 0};
  for (auto inner = next; inner != end; ++inner)
    rest = {checked_add(rest.min, inner->second.min), checked_add(rest.max, inner->second.max)};
  const int64_t last = std::min(reach.max, checked_add(sum, -rest.min)) / stride;
  for (int64_t times = std::max(reach.min, checked_add(sum, -rest.max)) / stride; times <= last; ++times) {
    if (--steps < 0 || can_add_up(next, end, sum - times * stride, steps)) return true;
  }
  return false;
}

// Interleaved parts of one cache have no element in common, though each lies within the other's span.
bool may_overlap(const StoredTensor& a, const StoredTensor& b) {
  Reaches reaches;
  for (const StoredTensor* tensor : {&a, &b}) {
    for (int64_t dim = 0; dim < tensor->sizes.size(); ++dim) {
      const int64_t stride = tensor->strides[dim];
      if (stride == 0) continue;
      Range& reach = reaches.try_emplace(stride, Range{0, 0}).first->second;
      int64_t& bound = tensor == &a ? reach.max : reach.min;
      bound = checked_add(bound, checked_mul(tensor == &a ? stride : -stride, tensor->sizes[dim] - 1));
    }
  }
  int64_t steps = 4096;
  return can_add_up(reaches.begin(), reaches.end(), b.offset - a.offset, steps);
}

// False only if each stride passes all that the smaller ones reach.
bool may_repeat(const Ints& sizes, const Ints& strides) {
  std::multimap<int64_t, int64_t> dims;
  for (int64_t dim = 0; dim < sizes.size(); ++dim) dims.emplace(strides[dim], sizes[dim]);
  int64_t reach = 0;
  for (const auto& [stride, size] : dims) {
    if (size > 1 && stride <= reach) return true;
    reach = compute(ExprOp::kAdd, reach, compute(ExprOp::kMul, stride, size - 1));
  }
  return false;
}

const StoredTensor& placement_of(int64_t input) {
  const StoredTensor& stored = FakePass::current().archive->placement(input);
  if (stored.strides.size() != stored.sizes.size() || stored.offset < 0 ||
      std::ranges::any_of(stored.strides, [](int64_t stride) { return stride < 0; })) {
    fail("a weight's strides or offset are invalid");
  }
  return stored;
}

int64_t end_of(const StoredTensor& stored) {
  int64_t end = checked_add(stored.offset, 1);
  for (int64_t dim = 0; dim < stored.sizes.size(); ++dim)
    end = checked_add(end, checked_mul(stored.sizes[dim] - 1, stored.strides[dim]));
  return end;
}

// Of each element in the storage, counted from `origin`.
Value addresses_of(const StoredTensor& stored, int64_t origin) {
  Value addresses = scalar(stored.offset - origin, DType::kInt64);
  for (int64_t dim = 0; dim < stored.sizes.size(); ++dim)
    addresses = unsqueeze(addresses, -1) + iota(stored.sizes[dim]) * stored.strides[dim];
  return addresses;
}

bool is_used(const ExportedGraph& graph, int64_t value) {
  const auto is_value = [&](const ExportedArg& arg) {
    return arg.kind == ExportedArg::Kind::kValue && arg.integer == value;
  };
  const auto has_value = [&](std::span<const ExportedArg> args) {
    return std::ranges::any_of(args, [&](const ExportedArg& arg) {
      return is_value(arg) || std::ranges::any_of(arg.items, is_value);
    });
  };
  return has_value(graph.outputs) || std::ranges::any_of(graph.nodes, has_value, &ExportedNode::inputs);
}

}  // namespace

class OverlappingWrite {
 public:
  OverlappingWrite(Variable& target, Value content)
      : target_(target), old_(target.read(bindings_).tensor()), content_(content) {}

  void run() {
    require_allowed();
    if (decided_true(content_.numel() == 0)) return;
    // The first variable up from the target that has each element once.
    Variable* holder = &target_;
    for (Variable* at = &target_; at->shares(bindings_); at = at->parent_) {
      if (at->repeats_elements()) holder = at->parent_;
    }
    Variable& base = target_.base(bindings_);
    const bool base_repeats = base.shared_weight >= 0 && may_repeat(placement_of(base.shared_weight).sizes,
                                                                    placement_of(base.shared_weight).strides);
    if (base_repeats) {
      pass_on(base, base);
    } else if (holder == &target_) {
      target_.write_through_views(content_, bindings_);
    } else {
      const Value whole = holder->read(bindings_).tensor();
      const Value positions = seen_by_target(*holder, reshape(iota(whole.numel()), whole.shape()));
      give(*holder, reshape(overwritten(flatten(whole), positions), whole.shape()));
    }
    if (base.shared_weight >= 0) pass_to_sharers(base, base_repeats);
  }

 private:
  // PyTorch lets only these operators write to a tensor that is itself broadcast.
  void require_allowed() const {
    if (!pass_.is_in_node()) return;
    std::string_view name = pass_.node().target;
    if (find_word("aten::fill_ aten::zero_ aten::masked_fill_ aten::index_fill_ aten::index_put_ ",
                  take_until(name, ".")) >= 0) {
      return;
    }
    const Shape strides = target_.strides(bindings_);
    for (int64_t dim = 0; dim < old_.rank(); ++dim) {
      if (!strides[dim].is(0)) continue;
      require((old_.size(dim) <= 1) | (old_.numel() == 0),
              "cannot write to a broadcast tensor, whose elements share memory");
    }
  }

  // Takes the views that lead from `holder` to the target, of `positions`.
  Value seen_by_target(Variable& holder, Value positions) {
    std::vector<const Node*> views;
    for (const Variable* at = &target_; at != &holder; at = at->parent_)
      views.insert(views.begin(), at->views_.begin(), at->views_.end());
    for (const Node* view : views) {
      if (view->dtype() != view->result_dtype() || view->op->name() == "taper::example")
        fail("cannot write through {} to elements that share memory", view->op->name());
      if (view->op->name() == "taper::detach") detach_ = view;
      positions = replay(*view, positions);
    }
    return flatten(positions);
  }

  Value overwritten(Value memory, Value positions) const {
    memory = scatter(memory, 0, positions, flatten(content_));
    Ints sizes;
    Ints strides;
    for (const RecordedSize& size : target_.recorded->sizes) sizes.push_back(size.value < 0 ? 2 : size.value);
    for (const RecordedSize& stride : target_.recorded->strides) strides.push_back(stride.value);
    if (!may_repeat(sizes, strides)) return memory;
    // Of the target's elements that are one, one that has changed wins. The others go to a spare place.
    const Value kept = flatten((content_ == old_) | (isnan(content_) & isnan(old_)));
    const SymInt size = memory.size(0);
    return slice(scatter(pad(memory, 0, 0, 1, 0), 0, where(kept, size, positions), flatten(content_)), 0, 0,
                 size);
  }

  void give(Variable& variable, Value content) const {
    // Autograd does not see a write through detach().
    if (detach_ != nullptr)
      content = detach_->op->view->write(*detach_, variable.read(bindings_).tensor(), content);
    variable.write_through_views(content, bindings_);
  }

  // Gives a weight the part of the write to `base` that falls on it.
  void pass_on(Variable& base, Variable& weight) {
    const StoredTensor& written = placement_of(base.shared_weight);
    const StoredTensor& stored = placement_of(weight.shared_weight);
    const int64_t origin = std::min(written.offset, stored.offset);
    const Value addresses = flatten(addresses_of(stored, origin));
    const Value old = weight.read(bindings_).tensor();
    Value memory = full({std::max(end_of(written), end_of(stored)) - origin}, 0, old.dtype());
    memory = scatter(memory, 0, addresses, flatten(old));
    memory = overwritten(memory, seen_by_target(base, addresses_of(written, origin)));
    give(weight, reshape(gather(memory, 0, addresses), old.shape()));
  }

  // Each weight keeps a copy of its own, so the graph brings those that it uses up to date.
  void pass_to_sharers(Variable& base, bool base_repeats) {
    const Pt2& archive = *pass_.archive;
    const ExportedGraph& graph = archive.program().graph;
    const StoredTensor& written = placement_of(base.shared_weight);
    for (Variable* other : pass_.inputs()) {
      if (other == nullptr || other == &base || other->shared_weight < 0) continue;
      const int64_t input = other->shared_weight;
      if (archive.storage_id(input) != archive.storage_id(base.shared_weight)) continue;
      const StoredTensor& stored = placement_of(input);
      const bool same_dtype = stored.dtype == written.dtype;
      if ((same_dtype && !may_overlap(written, stored)) || !is_used(graph, graph.inputs[input].integer))
        continue;
      if (!same_dtype) {
        fail("the model writes '{}', which shares its storage with '{}', of another dtype",
             archive.program().inputs[base.shared_weight].name, archive.program().inputs[input].name);
      }
      if (!base_repeats && stored.offset == written.offset &&
          std::ranges::equal(stored.sizes, written.sizes) &&
          std::ranges::equal(stored.strides, written.strides)) {
        other->write_through_views(base.read(bindings_).tensor(), bindings_);
      } else {
        pass_on(base, *other);
      }
    }
  }

  FakePass& pass_ = FakePass::current();
  const Bindings& bindings_ = pass_.bindings();
  Variable& target_;
  Value old_;
  Value content_;
  const Node* detach_ = nullptr;
};

namespace {

void write_overlapping(const Variable* target, Value content) {
  OverlappingWrite(const_cast<Variable&>(*target), content).run();
}

}  // namespace

// Variable::write() looks this up by name.
extern constexpr Operator kWriteOverlapping =
    def<"taper::write_overlapping(Any target, Tensor content) -> ()", write_overlapping>();

}  // namespace taper
