// A handler answers for an operator on fake tensors, where its definition and the usual rule for devices are
// not the whole story. Only checking looks at handlers: they never change what a model computes.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "graph/entry.h"

namespace taper {

class FakeCall {
 public:
  // A tensor among the arguments.
  struct Operand {
    std::string_view parameter;
    Value tensor;
    Device device;
  };

  FakeCall(const Operator& op, const Schema& schema, std::span<const Arg> args,
           std::span<const Operand> operands)
      : op_(op), schema_(schema), args_(args), operands_(operands) {}

  std::string_view name() const { return op_.name(); }

  // None if the schema has no such parameter.
  Arg arg(std::string_view parameter) const;
  std::span<const Operand> operands() const { return operands_; }

  // The results by the operator's shape rule or decomposition.
  Arg run() const;

 private:
  const Operator& op_;
  const Schema& schema_;
  std::span<const Arg> args_;
  std::span<const Operand> operands_;
};

// A zero-dimensional CPU tensor follows the others, and any other mix is an Error. No operands give the CPU.
Device common_device(std::span<const FakeCall::Operand> operands);

// A tensor of which only the type is known.
Value placeholder(const TensorType& type);

struct Answer {
  Arg results;  // several come as a list
  Device device;
  std::optional<SymInt> at_most{};  // bounds each size that the results take from data
};

struct Handler : Entry {
  using Handle = std::optional<Answer>(const FakeCall& call);  // nothing declines
  using Predicate = bool(std::string_view name, const Schema& schema);

  const char* name = nullptr;
  const char* purpose = nullptr;
  Handle* handle = nullptr;
  std::string_view only;  // an operator's name, in place of a predicate
  Predicate* matches = nullptr;
  int priority = 0;
};

// Of the predicates that match, the one of the highest priority goes first. The built-in ones are negative.
constexpr Handler handler(const char* name, const char* purpose, Handler::Handle* handle,
                          Handler::Predicate* matches, int priority = 0) {
  return {{Entry::Kind::kHandler, {}, nullptr}, name, purpose, handle, {}, matches, priority};
}

// For one overload, as "aten::add.Tensor". It goes before all predicates.
constexpr Handler handler(const char* name, const char* purpose, Handler::Handle* handle, const char* op) {
  return {{Entry::Kind::kHandler, {}, nullptr}, name, purpose, handle, op, nullptr, 0};
}

}  // namespace taper
