// Tells whether two size expressions differ. Two that are written differently may still be equal wherever the
// model can be called, so only sizes that the model takes, and at which the two differ, count as proof.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "check/input_sizes.h"

namespace taper {

// It works in the current Symbols, whose first rows are the signature's.
class SizeComparison {
 public:
  // A bit for each of the sizes that are tried.
  using Witnesses = uint64_t;

  explicit SizeComparison(const InputSizes& inputs) : inputs_(inputs) {}

  // Sizes that depend on data have none, unless their ranges rule out that they are equal.
  Witnesses where_different(SymInt a, SymInt b);

  // Those that meet all that has been assumed so far.
  Witnesses still_valid();

  // "x.0 is 3, x.1 is 5", for one of them.
  std::string describe(Witnesses witnesses) const;

 private:
  void choose_points();
  void catch_up();

  const InputSizes& inputs_;
  std::vector<std::vector<int64_t>> points_;  // each has the values of the table's rows
  Witnesses valid_ = 0;
  size_t assumptions_seen_ = 0;
};

}  // namespace taper
