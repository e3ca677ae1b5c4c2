// How a call's arguments and results nest, and the Python paths that lead to their leaves.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/index.h"
#include "core/region.h"
#include "formats/json.h"

namespace taper {

inline constexpr size_t kMaxPathBytes = 1024;

struct Pytree {
  bool is_namedtuple() const;

  int64_t leaf = -1;   // its place in flattened order; -1 for a container
  bool keyed = false;  // whether its parent holds it under the string `key`, rather than by position
  Json::Kind key_kind = Json::Kind::kNull;
  std::string_view key;                // its key or name, as Json::text has it
  const Json* compound_key = nullptr;  // a tuple, which is an array, or an enum, which is an object
  std::string_view type;               // of a container, as "builtins.dict"
  std::string_view context;            // what the container's class wrote about it
  std::span<const Pytree> children;
};

struct CallTrees {
  Pytree arguments;  // the pair (args, kwargs)
  Pytree results;
};

// One in_spec or out_spec. What it returns lives in the Region.
class PytreeReader {
 public:
  // `namedtuples` is the schema's treespec_namedtuple_fields.
  PytreeReader(const Json& namedtuples, Region& region);
  ~PytreeReader();

  // Read one of the two, once.
  Pytree read_arguments(const Json& spec, const Json& argument_names);
  Pytree read_results(const Json& spec);

  size_t leaf_count() const { return leaves_.size(); }
  std::string_view leaf_path(size_t leaf) const { return leaves_[leaf]; }

  // Rewrites each input in `guard` as its leaf_path. PyTorch's tracers spell one input in several ways.
  std::string_view respell(std::string_view guard);

 private:
  const Json& parse_spec(const Json& spec);
  const Json& child_names(const Json& spec, bool& are_attributes);
  void read_node(const Json& spec, std::string_view path, Pytree& node);
  void read_children(const Json& spec, std::string_view path, const Json* names, Pytree& node);
  void add_spelling(std::string_view spelling);
  int64_t find_step(std::string_view path, std::string_view step) const;
  std::string_view resolve(std::string_view& rest) const;

  Region& region_;
  std::span<const Json*> namedtuple_fields_;
  Index namedtuple_places_;
  std::vector<std::string_view> leaves_;
  std::vector<std::string_view> paths_;  // of every node
  Index spellings_;                      // to places in paths_
};

}  // namespace taper
