// A seam is one dimension followed through a graph, as far as the rules carry it: the batch, one layer's
// heads, one table's rows. Cutting along it needs communication only at its ends. The search chooses among
// seams, not among combinations of the arguments' placements, so it grows only as the graph does.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "shard/outline.h"
#include "shard/placement.h"

namespace taper::shard {

// How a task runs if a seam is cut.
struct Choice {
  int64_t seam = kNothing;
  int64_t task = kNothing;
  Split ports;
  std::vector<Split> parts;  // empty for a part that runs whole
};

struct Seam {
  int64_t units = 0;
  std::vector<Choice> choices;  // in the order of the tasks
};

// A placement that the user asks for.
struct Pin {
  ValueId value;
  Placement placement;
};

struct Seams {
  struct Cut {
    Placement placement;
    int64_t seam;
  };

  // The seam that makes this cut, or kNothing.
  int64_t find(ValueId value, const Placement& cut) const;

  std::vector<Seam> all;
  std::vector<std::vector<Cut>> cuts;  // through each value
};

// Where a seam meets a node twice, as in a product with a square matrix, pins decide which way it goes.
Seams find_seams(const Outline& outline, std::span<const Pin> pins);

}  // namespace taper::shard
