#include "check/handler_table.h"

#include <algorithm>
#include <tuple>

#include "core/fail.h"

namespace taper {
namespace {

// Lowest first.
std::pair<bool, int64_t> rank_of(const Handler* handler) {
  return {handler->only.empty(), -int64_t{handler->priority}};
}

std::vector<const Handler*> handlers_in(Registry registry) {
  std::vector<const Handler*> handlers;
  for (const Entry* entry : registry) {
    if (entry->kind == Entry::Kind::kHandler) handlers.push_back(static_cast<const Handler*>(entry));
  }
  // By name too, so that not even an error depends on the registry's order.
  std::ranges::sort(handlers, {}, [](const Handler* handler) {
    return std::pair(rank_of(handler), std::string_view(handler->name));
  });
  return handlers;
}

}  // namespace

HandlerTable::HandlerTable(Registry registry) {
  const std::vector<const Handler*> handlers = handlers_in(registry);
  for (const Entry* entry : registry) {
    if (entry->kind != Entry::Kind::kOperator) continue;
    const auto& op = static_cast<const Operator&>(*entry);
    if (op.name().starts_with("taper::")) continue;  // no model names these
    const Schema schema = parse_schema(op.schema);
    for (const Handler* handler : handlers) {
      if (handler->matches != nullptr ? !handler->matches(op.name(), schema) : handler->only != op.name())
        continue;
      std::vector<const Handler*>& chain = chains_[&op];
      if (!chain.empty() && rank_of(chain.back()) == rank_of(handler)) {
        fail("the handlers '{}' and '{}' both match {} at the same priority", chain.back()->name,
             handler->name, op.name());
      }
      chain.push_back(handler);
    }
  }
}

std::span<const Handler* const> HandlerTable::handlers_of(const Operator& op) const {
  const auto chain = chains_.find(&op);
  return chain != chains_.end() ? chain->second : std::span<const Handler* const>();
}

Answer HandlerTable::answer(const Operator& op, const FakeCall& call, const Handler*& answerer) const {
  for (const Handler* handler : handlers_of(op)) {
    answerer = handler;
    if (const std::optional<Answer> answer = handler->handle(call)) return *answer;
  }
  answerer = nullptr;
  const Device device = common_device(call.operands());
  return {call.run(), device};
}

}  // namespace taper
