#include "fake/aliases.h"

#include "core/fail.h"
#include "graph/layout.h"

namespace taper {
namespace {

constexpr int64_t kMaxViewDepth = 1000;

}  // namespace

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

// Decided only once a write makes it matter, since it may branch on sizes.
bool Variable::shares(const Bindings& bindings) {
  if (sharing_ != Sharing::kUndecided) return sharing_ == Sharing::kShared;
  if (depth_ > kMaxViewDepth)
    fail("a tensor that is written has views nested over {} deep, which is the limit", kMaxViewDepth);
  constexpr const char* kUnclear = "cannot tell whether a tensor that is written shares memory with a view";
  const Shape& shape = value_.tensor().shape();
  if (recorded == nullptr || parent_->recorded == nullptr || std::ssize(recorded->strides) != shape.size() ||
      std::ssize(parent_->recorded->strides) != parent_value_.rank()) {
    fail(kUnclear);
  }
  sharing_ = Sharing::kCopied;
  if (recorded->device != parent_->recorded->device) return false;
  Layout layout{0, bindings.strides(parent_->recorded->strides)};
  for (const Node* view : views_) {
    if (!view->op->view->layout(*view, true, layout)) return false;
  }
  const Shape strides = bindings.strides(recorded->strides);
  for (int64_t dim = 0; dim < shape.size(); ++dim) {
    if (decided_true((strides[dim] == layout.strides[dim]) | (shape[dim] == 1) | (product(shape) == 0)))
      continue;
    // Without a view in between, this is contiguous() or to() making a copy.
    if (views_.empty()) return false;
    fail(kUnclear);
  }
  sharing_ = Sharing::kShared;
  return true;
}

// NOLINTBEGIN(misc-no-recursion): shares() limits the depth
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
  if (shares(bindings)) {
    const std::span<Value> steps = Tracer::current().region().array<Value>(views_.size() + 1);
    steps[0] = parent_->read(bindings).tensor();
    for (size_t at = 0; at < views_.size(); ++at) steps[at + 1] = replay(*views_[at], steps[at]);
    Value whole = content;
    for (size_t at = views_.size(); at-- > 0;) {
      whole = views_[at]->op->view->write(steps[at + 1].node(), steps[at], whole);
    }
    parent_->write(whole, bindings);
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
  Layout layout{parent_->storage_offset(bindings), bindings.strides(parent_->recorded->strides)};
  for (const Node* view : views_) view->op->view->layout(*view, true, layout);
  return layout.offset;
}
// NOLINTEND(misc-no-recursion)

}  // namespace taper
