#include "tailor/selection.h"

#include <algorithm>

#include "api/registry.h"
#include "api/tailoring.h"
#include "core/text.h"
#include "ops/products/matmul.h"

namespace taper::tailor {

namespace {

struct Everything {
  Everything() {
    for (size_t at = 0; at < linked_registry().size(); ++at)
      add(*linked_registry()[at], linked_entry_names()[at], Source::kBuiltIn);
    for (size_t at = 0; at < linked_gradients().size(); ++at)
      add(*linked_gradients()[at], linked_gradient_names()[at], Source::kGradients);
  }

  void add(const Entry& entry, std::string symbol, Source source) {
    const auto place = std::ranges::upper_bound(entries, source, {},
                                                [&](const Entry* other) { return origins.at(other).second; });
    entries.insert(place, &entry);
    origins[&entry] = {std::move(symbol), source};
  }

  std::vector<const Entry*> entries;
  std::map<const Entry*, std::pair<std::string, Source>> origins;
};

Everything& everything() {
  static Everything all;
  return all;
}

}  // namespace

Chain extended(Chain chain, std::string link) {
  chain.push_back(std::move(link));
  return chain;
}

void Selection::add(const Entry& entry, const Chain& cause) {
  if (!has(entry)) chains[&entry] = extended(cause, label_of(entry));
}

bool Selection::trains() const {
  return std::ranges::any_of(chains,
                             [](const auto& item) { return source_of(*item.first) == Source::kGradients; });
}

void Selection::add_int8(const Chain& cause) {
  add(kDense, cause);
  for (const Entry* entry : full_registry()) {
    if (entry->is_for_int8() && has(*entry->op)) add(*entry, cause);
  }
}

bool Selection::has_int8() const {
  return std::ranges::any_of(chains, [](const auto& item) { return item.first->is_for_int8(); });
}

void Selection::merge(const Selection& other) {
  chains.insert(other.chains.begin(), other.chains.end());
  roots.insert(other.roots.begin(), other.roots.end());
  graphs.insert(other.graphs.begin(), other.graphs.end());
  takes_caches = takes_caches || other.takes_caches;
}

std::vector<const Entry*> Selection::entries() const {
  std::vector<const Entry*> kept;
  for (const Entry* entry : full_registry()) {
    if (has(*entry)) kept.push_back(entry);
  }
  return kept;
}

Registry full_registry() { return everything().entries; }

Registry inference_registry() {
  const auto is_for_inference = [](const Entry* entry) { return source_of(*entry) != Source::kGradients; };
  return {full_registry().begin(), std::ranges::partition_point(full_registry(), is_for_inference)};
}

void add_library_entry(const Entry& entry, std::string symbol) {
  everything().add(entry, std::move(symbol), Source::kLibrary);
}

Source source_of(const Entry& entry) { return everything().origins.at(&entry).second; }

const Catalog& full_catalog() {
  static const Catalog catalog(full_registry(), {.int8 = true});
  return catalog;
}

std::string_view name_of(const Entry& entry) {
  if (entry.kind == Entry::Kind::kPass) return static_cast<const Pass&>(entry).name;
  return (entry.op != nullptr ? *entry.op : static_cast<const Operator&>(entry)).name();
}

std::string_view without_overload(std::string_view name) { return name.substr(0, name.find('.')); }

bool is_shortcut(const Entry& entry) {
  return entry.kind == Entry::Kind::kFusion || entry.kind == Entry::Kind::kSpecialPath;
}

bool is_for_running(const Entry& entry) {
  return entry.is_rewrite() || entry.kind == Entry::Kind::kKernel || entry.kind == Entry::Kind::kLoop ||
         entry.kind == Entry::Kind::kLinearity;
}

std::string_view symbol_of(const Entry& entry) { return everything().origins.at(&entry).first; }

std::string label_of(const Entry& entry) {
  const std::string_view name = name_of(entry);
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
    case Entry::Kind::kLinearity: return text("{} (linearity)", name);
    default: return std::string(name);
  }
}

}  // namespace taper::tailor
