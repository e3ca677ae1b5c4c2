// What a Registry lists. Each entry is a constant of its own, so the linker drops those that no list names.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "graph/schema.h"
#include "graph/value.h"
#include "kernels/elementwise/loop.h"
#include "kernels/simd_level.h"
#include "runtime/kernel_arg.h"

namespace taper {

// It is never defined. A constant expression that calls it stops the compiler, which shows the reason.
[[noreturn]] void reject_definition(const char* reason);

struct Layout;
struct Operator;

struct Entry {
  enum class Kind : uint8_t {
    kUnselected,  // left out by the allow-list
    kOperator,
    kKernel,
    kLoop,
    kSpecialPath,  // takes over the cases that it suits
    kPacking,      // turns any node of its operator into ones that have kernels
    kFusion,       // merges a node with its neighbours
    kGradient,
    kSharding,
    kCost,
    kLinearity,
    kPass,
    kHandler,
  };

  Kind kind = Kind::kUnselected;
  std::optional<DType> dtype;    // of the first tensor argument, or else of the result; none for any
  const Operator* op = nullptr;  // what the entry implements; null in an Operator, a Pass or a Handler

  constexpr bool is_rewrite() const {
    return kind == Kind::kSpecialPath || kind == Kind::kPacking || kind == Kind::kFusion;
  }
  bool is_for_int8() const;
};

// The head of a Kernel or a Loop. A compiled model links those without their operators.
constexpr Entry code_for([[maybe_unused]] const Operator& op, Entry::Kind kind, std::optional<DType> dtype) {
#ifdef TAPER_COMPILED
  return {kind, dtype};
#else
  return {kind, dtype, &op};
#endif
}

// How lowering treats an operator's nodes.
enum class Role : uint8_t {
  kKernel,     // one step
  kInput,      // memory that exists already
  kConstant,   // likewise, and the same in every call
  kScalar,     // a number as a zero-dimensional tensor
  kView,       // other strides over its operand's memory
  kPointwise,  // a loop, fused with its neighbours into a chain
  kConcat,     // its operands, written side by side
  kInsert,     // its first operand, with a slice overwritten by the second
  kUpdate,     // a kernel that changes its first operand, which the result starts as
  kItem,       // binds a symbol to a tensor's value
  kEffect,     // a kernel that runs even if nothing uses its results, and is never folded or merged
};

struct ViewRules {
  // Turns the operand's layout into the result's. Returns false if the result needs a copy. With `exact`, it
  // branches on sizes to find a view wherever there is one; without, it assumes nothing.
  bool (*layout)(const Node& node, bool exact, Layout& layout);

  // What `operand` becomes when the view of it is overwritten with `content`. Null for a view that may
  // repeat elements, where that depends on which of them were written.
  Value (*write)(const Node& node, Value operand, Value content);
};

struct Operator : Entry {
  const char* schema = nullptr;

  // The shape rule of a primitive, or the decomposition of a composite, over all the schema's arguments.
  Arg (*apply)(const Arg* args) = nullptr;
  const ViewRules* view = nullptr;
  Role role = Role::kKernel;
  bool primitive = false;

  // Whether the least change of an operand can move a floating-point result by a step, as with rounding.
  bool jumps = false;

  // A pass replaces its nodes before any gradient or sharding rule is asked.
  bool transient = false;

  constexpr bool has_effect() const { return role == Role::kItem || role == Role::kEffect; }
  constexpr std::string_view name() const { return schema_name(schema); }
};

// How a kernel takes an argument: the strides that it accepts, where lowering copies an operand that has
// others, or a number as a double.
enum class Form : uint8_t { kStrided, kRows, kDense, kReal };

struct Kernel : Entry {
  KernelFunction* run = nullptr;
  uint64_t forms = 0;          // two bits for each argument, and then for each result
  bool takes_scratch = false;  // see Context::scratch

  Form form(int64_t at) const { return static_cast<Form>((forms >> (2 * at)) & 3); }
};

struct Loop : Entry {
  DType result = DType::kFloat32;
  kernels::LoopFunction* plain = nullptr;
  const kernels::PerLevel<kernels::LoopFunction>* simd = nullptr;
  kernels::CheckedLoopFunction* checked = nullptr;

  kernels::LoopFunction* function(const kernels::Cpu& cpu) const {
    return simd != nullptr ? &(*simd)[cpu] : plain;
  }
};

// What a model is loaded with, as far as that decides which rewrites there are.
struct Modes {
  bool int8 = false;
  bool exact = false;
  bool portable = false;  // plans must suit every CPU, and not only this one
};

struct Rewrite : Entry {
  enum class When : uint8_t { kAlways, kWithInt8, kUnlessExact };

  // Builds what replaces the node's results, or declines with None.
  Arg (*apply)(const Node& node) = nullptr;

  // The highest goes first. No two of one kind that take the same nodes may be equal.
  int priority = 0;
  When when = When::kAlways;

  // Whether declining leaves no node and no assumption behind. A tailored build can then always do without
  // it.
  bool declines_cleanly = false;
};

inline bool Entry::is_for_int8() const {
  return is_rewrite() && static_cast<const Rewrite*>(this)->when == Rewrite::When::kWithInt8;
}

// Changes the current tracer's whole graph. It is looked up by name, so that only builds that need it link
// it.
struct Pass : Entry {
  const char* name = nullptr;
  void (*run)() = nullptr;
};

using Registry = std::span<const Entry* const>;

}  // namespace taper
