// library<entries...>() lists what a user's library adds to the registry.
#pragma once

#include <array>
#include <type_traits>

#include "graph/allow_list.h"
#include "graph/graph.h"

namespace taper {

// Raise the first number when a change that keeps these sizes breaks compiled libraries.
inline constexpr uint64_t kLibraryInterface = uint64_t{4} << 48 | uint64_t{sizeof(Operator)} << 36 |
                                              sizeof(Node) << 24 | sizeof(ValueData) << 12 | sizeof(Tracer);

struct Library {
  uint64_t interface = kLibraryInterface;
  Registry entries;
};

namespace library_detail {

template <const auto&... kEntries>
inline constexpr std::array<const Entry*, sizeof...(kEntries)> kListed = {&kEntries...};

constexpr bool writes_arguments(const Operator& op) {
  return std::ranges::any_of(parse_schema(op.schema).args, &Param::written);
}

// Each check that fails stops the compiler, which shows its line.
template <class T>
constexpr void check(const T& entry, Registry listed) {
  if (entry.kind == Entry::Kind::kUnselected) {
    if (kAllowList == "*") reject_definition("an entry has no schema: make it with def or impl");
  } else if constexpr (std::is_same_v<T, Operator>) {
    if (std::ranges::count(entry.name(), ':') != 2 || entry.name().starts_with("taper::"))
      reject_definition("an operator's name must begin with a namespace of your own");
    if (entry.primitive && writes_arguments(entry))
      reject_definition("write arguments with mutate, in a decomposition");
    const auto is_namesake = [&](const Entry* other) {
      return other->kind == Entry::Kind::kOperator &&
             static_cast<const Operator*>(other)->name() == entry.name();
    };
    if (std::ranges::count_if(listed, is_namesake) > 1) reject_definition("two operators have the same name");
  } else if (entry.kind != Entry::Kind::kHandler) {
    if (std::ranges::count(listed, entry.op) == 0)
      reject_definition("the library does not list an entry's operator");
    if (writes_arguments(*entry.op))
      reject_definition("an operator that writes arguments has only a decomposition");
    if ((entry.kind == Entry::Kind::kSharding || entry.kind == Entry::Kind::kLinearity) &&
        !entry.op->primitive)
      reject_definition("a composite's sharding and linearity follow from its parts");
  }
}

}  // namespace library_detail

template <const auto&... kEntries>
consteval Library library() {
  const Registry listed = library_detail::kListed<kEntries...>;
#ifndef TAPER_COMPILED
  (library_detail::check(kEntries, listed), ...);
#endif
  return {kLibraryInterface, listed};
}

}  // namespace taper
