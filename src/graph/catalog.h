// Looks things up in a Registry.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/index.h"
#include "graph/entry.h"

namespace taper {

class Catalog {
 public:
  // No answer depends on the registry's order, but that the first of two namesakes hides the second. Rewrites
  // that tie are an Error.
  explicit Catalog(Registry registry, Modes modes = {});
  ~Catalog();

  Registry entries() const { return registry_; }
  Modes modes() const { return modes_; }

  const Operator* find_operator(std::string_view name) const;
  const Pass* find_pass(std::string_view name) const;

  // The overloads of "aten::add", in turn: pass the last one returned to get the next.
  const Operator* next_overload(std::string_view base_name, const Operator* last = nullptr) const;

  // The entries for an operator, likewise: by kind, and then by falling priority.
  const Entry* next_entry(const Operator& op, const Entry* last = nullptr) const;

  // The entries of one kind that take the node's dtypes, likewise.
  const Entry* find(Entry::Kind kind, const Operator& op, DType dtype, DType result,
                    const Entry* last = nullptr) const;
  const Entry* find(Entry::Kind kind, const Node& node, const Entry* last = nullptr) const;

  // The kernel, loop or packing that can run such a node.
  const Entry* implementation(const Operator& op, DType dtype, DType result) const;

 private:
  int64_t place_after(std::string_view key, const Entry* last) const;
  const Entry* next(std::string_view key, const Entry* last) const;

  Modes modes_;
  std::vector<const Entry*> registry_;
  Index first_;                // by an operator's base name, and by the address of what an entry implements
  std::vector<int64_t> next_;  // chains the entries with one key
};

}  // namespace taper
