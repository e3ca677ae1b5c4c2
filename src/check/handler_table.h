// Which handlers an operator has, and in what order they are asked.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "check/handler.h"

namespace taper {

class HandlerTable {
 public:
  // Two handlers of one rank that match the same operator are an Error.
  explicit HandlerTable(Registry registry);

  std::span<const Handler* const> handlers_of(const Operator& op) const;

  // The first answer. If all decline, the definition answers, on the operands' common device.
  // `answerer` becomes the handler, or null.
  Answer answer(const Operator& op, const FakeCall& call, const Handler*& answerer) const;

 private:
  std::unordered_map<const Operator*, std::vector<const Handler*>> chains_;
};

}  // namespace taper
