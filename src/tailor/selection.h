// The entries of the full registry that a tailored build keeps, and the reason for each.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "graph/catalog.h"

namespace taper::tailor {

// From a model or a list down to an entry.
using Chain = std::vector<std::string>;

Chain extended(Chain chain, std::string link);

struct Selection {
  // The first reason stands. `cause` is the chain up to the entry.
  void add(const Entry& entry, const Chain& cause);
  bool has(const Entry& entry) const { return chains.contains(&entry); }
  bool trains() const;

  // A build has int8 for all its operators or for none, so that no layer stays in float32 unnoticed.
  void add_int8(const Chain& cause);
  bool has_int8() const;

  void merge(const Selection& other);

  // In the order of the full registry.
  std::vector<const Entry*> entries() const;

  std::map<const Entry*, Chain> chains;
  std::map<std::string, Chain> roots;  // operators as models and lists name them, such as aten::relu_
  std::set<uint64_t> graphs;           // as in Tailoring
  bool takes_caches = false;           // among a model's sample inputs
};

// All that a build can select from: the built-in entries, then those of libraries, then the gradients'.
Registry full_registry();
Registry inference_registry();  // without the gradients'
const Catalog& full_catalog();

// `symbol` is the C++ name of a pointer to the entry. Call this before the first full_catalog().
void add_library_entry(const Entry& entry, std::string symbol);

enum class Source : uint8_t { kBuiltIn, kLibrary, kGradients };
Source source_of(const Entry& entry);

// Of the operator or the pass that an entry is, or is for.
std::string_view name_of(const Entry& entry);

// "aten::add" for "aten::add.Tensor".
std::string_view without_overload(std::string_view name);

// Whether leaving it out costs only speed.
bool is_shortcut(const Entry& entry);

// Whether it is one of the entries that run an operator: not a definition, nor a rule for other passes.
bool is_for_running(const Entry& entry);

// "kConvWinograd"
std::string_view symbol_of(const Entry& entry);

// "aten::relu", "taper::add (float32 loop)", "taper::conv (special path ConvWinograd)"
std::string label_of(const Entry& entry);

}  // namespace taper::tailor
