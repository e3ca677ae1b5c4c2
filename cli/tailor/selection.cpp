#include "selection.h"

#include <algorithm>

#include "api/registry.h"
#include "api/tailoring.h"
#include "core/text.h"

namespace taper::cli {

Chain extended(Chain chain, std::string link) {
  chain.push_back(std::move(link));
  return chain;
}

void Selection::add(const Entry& entry, const Chain& cause) {
  if (!has(entry)) chains[&entry] = extended(cause, label_of(entry));
}

void Selection::merge(const Selection& other) {
  chains.insert(other.chains.begin(), other.chains.end());
  roots.insert(other.roots.begin(), other.roots.end());
  graphs.insert(other.graphs.begin(), other.graphs.end());
}

std::vector<const Entry*> Selection::entries() const {
  std::vector<const Entry*> kept;
  for (const Entry* entry : linked_registry()) {
    if (has(*entry)) kept.push_back(entry);
  }
  return kept;
}

const Catalog& full_catalog() {
  static const Catalog catalog(linked_registry());
  return catalog;
}

const Operator& operator_of(const Entry& entry) {
  return entry.op != nullptr ? *entry.op : static_cast<const Operator&>(entry);
}

std::string_view without_overload(std::string_view name) { return name.substr(0, name.find('.')); }

bool is_shortcut(const Entry& entry) {
  return entry.kind == Entry::Kind::kFusion || entry.kind == Entry::Kind::kSpecialPath;
}

bool is_for_running(const Entry& entry) {
  return entry.kind >= Entry::Kind::kKernel && entry.kind <= Entry::Kind::kPacking;
}

std::string_view symbol_of(const Entry& entry) {
  const Registry all = linked_registry();
  const size_t place = std::ranges::find(all, &entry) - all.begin();
  return place < all.size() ? linked_entry_names()[place] : "";
}

std::string label_of(const Entry& entry) {
  const std::string_view name = operator_of(entry).name();
  const std::string dtype = entry.dtype ? text("{} ", *entry.dtype) : "";
  switch (entry.kind) {
    case Entry::Kind::kKernel: return text("{} ({}kernel)", name, dtype);
    case Entry::Kind::kLoop: {
      const DType result = static_cast<const Loop&>(entry).result;
      return text("{} ({}{}loop)", name, dtype, result == entry.dtype ? "" : text("to {} ", result));
    }
    case Entry::Kind::kFusion: return text("{} (fusion {})", name, symbol_of(entry).substr(1));
    case Entry::Kind::kSpecialPath: return text("{} (special path {})", name, symbol_of(entry).substr(1));
    case Entry::Kind::kPacking: return text("{} ({}packing)", name, dtype);
    case Entry::Kind::kGradient: return text("{} (gradient)", name);
    default: return std::string(name);
  }
}

}  // namespace taper::cli
