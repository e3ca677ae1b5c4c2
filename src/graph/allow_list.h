// Selects operators at compile time. Define TAPER_ALLOW_LIST as a string such as
// "aten::relu;aten::add.Tensor"; a name without an overload selects them all. Without it, everything is
// selected.
#pragma once

#include <string_view>

namespace taper {

#ifdef TAPER_ALLOW_LIST
inline constexpr std::string_view kAllowList = TAPER_ALLOW_LIST;
#else
inline constexpr std::string_view kAllowList = "*";
#endif

// taper's own primitives need no listing: the linker keeps those that the selected operators use.
constexpr bool allows(std::string_view list, std::string_view name) {
  if (list == "*" || name.starts_with("taper::")) return true;
  while (!list.empty()) {
    const std::string_view item = list.substr(0, list.find(';'));
    if (item == name || item == name.substr(0, name.find('.'))) return true;
    list.remove_prefix(std::min(item.size() + 1, list.size()));
  }
  return false;
}

}  // namespace taper
