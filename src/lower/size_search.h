// Lowering branches on sizes. This finds sizes that lead down each of its paths: it lowers the model, and
// then looks for sizes that break an assumption made on the way.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/region.h"
#include "core/sizes/symbols.h"
#include "signature/signature.h"

namespace taper {

class SizeSearch {
 public:
  // A model that fixes a dynamic size has a path for each of its values, so the search must stop somewhere.
  static constexpr size_t kMaxPaths = 48;

  // `sizes` lead down the path, as do all others that meet its conditions.
  struct Path {
    std::span<const int64_t> sizes;
    std::span<const Expr> table;
    std::span<const SymInt> conditions;
    std::span<int64_t> values;  // of the table's rows, at the sizes last tried
  };

  // Calls lower_at() once for each path. Returns false if there are more than kMaxPaths.
  bool search(const Signature& signature) { return search(signature.symbols(), signature.export_sizes()); }

  // The same within the symbols' ranges, where the first path is that of `start`.
  bool search(std::span<const Signature::Symbol> symbols, std::span<const int64_t> start);

  std::span<const Path> paths() const { return std::span(paths_).first(path_count_); }

  // The path's sizes, each moved as near to `target` as the path allows.
  std::span<const int64_t> farthest(const Path& path, int64_t target);

 protected:
  ~SizeSearch() = default;

  // It runs within a new Symbols table. A path may end in an error, which this must catch.
  virtual void lower_at(std::span<const int64_t> sizes) = 0;

 private:
  void move(const Path& from, size_t axis, int64_t size);
  bool follows(const Path& path);
  void visit();
  void cross(const Path& path, size_t axis, int64_t row);
  void explore(const Path& path);

  Region region_;
  std::span<const Signature::Symbol> symbols_;
  std::span<int64_t> sizes_;  // those being tried
  std::array<Path, kMaxPaths> paths_;
  size_t path_count_ = 0;
  bool complete_ = true;
};

}  // namespace taper
