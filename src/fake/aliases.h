// Turns PyTorch's mutable tensors into pure values: a write through a view gives its base a new value, and
// the other views of that base are taken again.
#pragma once

#include <cstdint>
#include <span>

#include "graph/graph.h"
#include "signature/expression.h"

namespace taper {

// Calls an operator that only the builds that need it link.
Value call_by_name(std::string_view name, std::initializer_list<Arg> args);

// One of PyTorch's tensors, or a number.
class Variable {
 public:
  // They live in the current tracer's region.
  static Variable& make(Arg value);

  // A variable for `view`, which shares memory with this one if PyTorch's strides say so. Null unless `view`
  // is made of view primitives over this one's value.
  Variable* make_view(Value view);

  Arg read(const Bindings& bindings);
  void write(Value content, const Bindings& bindings);

  // The variable that owns this one's memory.
  Variable& base(const Bindings& bindings);

  // Where it starts in that memory. For a view at a position that depends on data, the file has only a name.
  SymInt storage_offset(const Bindings& bindings);

  // Whether it or anything that may share its memory was written. Unlike the sharing, this holds at all
  // sizes.
  bool may_be_written() const { return family_->writes_ > 0; }

  // For a weight whose storage has other weights in it, or repeats its elements: its place in
  // Program::inputs.
  int64_t shared_weight = -1;

  const ExportedValue* recorded = nullptr;  // set by whoever names it first
  const Origin* unverified = nullptr;  // the node that made it, until its type is compared with the file's

 private:
  enum class Sharing : uint8_t { kUndecided, kShared, kCopied };

  friend class OverlappingWrite;

  bool shares(const Bindings& bindings);
  bool repeats_elements() const;
  bool has_recorded_rank() const;
  Shape strides(const Bindings& bindings);
  void write_through_views(Value content, const Bindings& bindings);

  Arg value_;
  Variable* parent_ = nullptr;
  Value parent_value_;            // what value_ was taken from
  std::span<const Node*> views_;  // from the parent to this one
  Sharing sharing_ = Sharing::kCopied;
  int64_t depth_ = 0;
  Variable* family_ = this;
  int64_t writes_ = 0;  // in the whole family, kept by its first member
  int64_t writes_seen_ = 0;
};

}  // namespace taper
