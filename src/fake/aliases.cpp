#include "fake/aliases.h"

#include <algorithm>

#include "core/fail.h"
#include "graph/layout.h"
#include "runtime/plan.h"

namespace taper {
namespace {

constexpr int64_t kMaxViewDepth = 1000;
constexpr const char* kUnclear = "cannot tell whether a tensor that is written shares memory with a view";

}  // namespace

Value call_by_name(std::string_view name, std::initializer_list<Arg> args) {
  const Operator* const op = Tracer::current().catalog().find_operator(name);
  if (op == nullptr) fail("this build of taper lacks {}", name);
  return call(*op, args);
}

Variable& Variable::make(Arg value) {
  auto& variable = Tracer::current().region().make<Variable>();
  variable.value_ = value;
  return variable;
}

// NOLINTNEXTLINE(misc-no-recursion): shares() limits the depth
Variable* Variable::make_view(Value view) {
  if (value_.kind() != Arg::Kind::kTensor) return nullptr;
  size_t count = 0;
  for (Value at = view; !at.is(value_.tensor()); at = at.node().operand(0), ++count) {
    // as_strided is a view of the base, not of its argument.
    if (at.node().op->view == nullptr)
      return sharing_ == Sharing::kShared ? parent_->make_view(view) : nullptr;
  }
  Variable& child = make(view);
  child.views_ = Tracer::current().region().array<const Node*>(count);
  for (; count > 0; view = view.node().operand(0)) child.views_[--count] = &view.node();
  child.parent_ = this;
  child.parent_value_ = value_.tensor();
  child.sharing_ = Sharing::kUndecided;
  child.depth_ = depth_ + 1;
  child.family_ = family_;
  child.writes_seen_ = family_->writes_;
  return &child;
}

bool Variable::repeats_elements() const {
  return std::ranges::any_of(views_, [](const Node* view) { return view->op->view->write == nullptr; });
}

// At other sizes than the export's, squeeze() can leave fewer dimensions than the file records.
bool Variable::has_recorded_rank() const {
  if (recorded == nullptr) fail(kUnclear);
  return std::ssize(recorded->strides) == value_.tensor().rank();
}

// NOLINTBEGIN(misc-no-recursion): shares() limits the depth
Shape Variable::strides(const Bindings& bindings) {
  if (has_recorded_rank()) return bindings.strides(recorded->strides);
  if (shares(bindings)) {
    Layout layout{0, parent_->strides(bindings)};
    for (const Node* view : views_) view->op->view->layout(*view, true, layout);
    return layout.strides;
  }
  if (!std::ranges::is_sorted(recorded->strides, std::greater(), &RecordedSize::value)) fail(kUnclear);
  return dense_layout(value_.tensor().shape()).strides;
}

// Decided only once a write makes it matter, since it may branch on sizes.
bool Variable::shares(const Bindings& bindings) {
  if (sharing_ != Sharing::kUndecided) return sharing_ == Sharing::kShared;
  if (depth_ > kMaxViewDepth)
    fail("a tensor that is written has views nested over {} deep, which is the limit", kMaxViewDepth);
  const Shape& shape = value_.tensor().shape();
  const bool is_recorded = has_recorded_rank();
  Layout layout{0, parent_->strides(bindings)};
  sharing_ = Sharing::kCopied;
  if (recorded->device != parent_->recorded->device) return false;
  for (const Node* view : views_) {
    if (!view->op->view->layout(*view, true, layout)) return false;
  }
  if (!is_recorded && views_.empty() &&
      !std::ranges::equal(recorded->strides, parent_->recorded->strides, {}, &RecordedSize::value,
                          &RecordedSize::value)) {
    fail(kUnclear);
  }
  const Shape strides = is_recorded ? bindings.strides(recorded->strides) : layout.strides;
  for (int64_t dim = 0; dim < shape.size(); ++dim) {
    if (decided_true((strides[dim] == layout.strides[dim]) | (shape[dim] == 1) | (product(shape) == 0)))
      continue;
    // contiguous() and to() copy without a view in between, and ravel() copies what has gaps.
    if (views_.empty()) return false;
    if (const Origin* origin = views_.back()->origin; origin != nullptr && origin->target == "aten::ravel")
      return false;
    fail(kUnclear);
  }
  sharing_ = Sharing::kShared;
  return true;
}

Arg Variable::read(const Bindings& bindings) {
  if (writes_seen_ != family_->writes_ && shares(bindings)) {
    Value value = parent_->read(bindings).tensor();
    if (!value.is(parent_value_)) {
      parent_value_ = value;
      for (const Node* view : views_) value = replay(*view, value);
      value_ = value;
    }
  }
  writes_seen_ = family_->writes_;
  return value_;
}

void Variable::write(Value content, const Bindings& bindings) {
  Variable* at = this;
  while (at->shares(bindings) && !at->repeats_elements()) at = at->parent_;
  if (!at->shares(bindings) && at->shared_weight < 0) return write_through_views(content, bindings);
  call_by_name("taper::write_overlapping", {Arg::pointing_to(this), content});
}

void Variable::write_through_views(Value content, const Bindings& bindings) {
  if (shares(bindings)) {
    const std::span<Value> steps = Tracer::current().region().array<Value>(views_.size() + 1);
    steps[0] = parent_->read(bindings).tensor();
    for (size_t at = 0; at < views_.size(); ++at) steps[at + 1] = replay(*views_[at], steps[at]);
    Value whole = content;
    for (size_t at = views_.size(); at-- > 0;) {
      whole = views_[at]->op->view->write(steps[at + 1].node(), steps[at], whole);
    }
    parent_->write_through_views(whole, bindings);
    parent_value_ = whole;
  }
  value_ = content;
  ++family_->writes_;
}

Variable& Variable::base(const Bindings& bindings) {
  return shares(bindings) ? parent_->base(bindings) : *this;
}

SymInt Variable::storage_offset(const Bindings& bindings) {
  const std::string_view written = recorded->offset.expression;
  if (written.empty() || bindings.try_parse(written) || !shares(bindings))
    return bindings.size(recorded->offset);
  Layout layout{parent_->storage_offset(bindings), parent_->strides(bindings)};
  for (const Node* view : views_) view->op->view->layout(*view, true, layout);
  return layout.offset;
}
// NOLINTEND(misc-no-recursion)

}  // namespace taper
