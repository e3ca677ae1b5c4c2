// One program of a compiled model: the sizes that its caller gives, and its plans for all their values.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/model_impl.h"
#include "compile/plan_rows.h"

namespace taper::compile {

// What --shape says of an input: each size, unless it stays free. For a Python int, its value.
using Shapes = std::map<std::string, std::vector<std::optional<int64_t>>>;

// What a graph takes beyond the inputs of its exported program.
struct AddedInput {
  int64_t position;
  Port port;
  bool by_value;
};
struct AddedState {
  int64_t position;
  std::string name;  // by which programs share it
};

struct CompiledProgram {
  // Lowers it down every path that its sizes can take. Shapes of inputs that it lacks are passed over.
  CompiledProgram(std::string own_name, Model loaded, const Variant* variant, const Shapes& shapes);

  const Model::Impl& impl() const { return *model.impl(); }
  bool is_number(size_t port) const;

  std::string name;
  Model model;
  std::vector<Signature::Symbol> symbols;  // with the ranges that are left
  std::vector<int64_t> first_symbols;      // as near to the export's as those allow
  std::vector<Signature::Extent> sizes;
  std::vector<int64_t> first_sizes;  // at the first symbols
  PlanRows gate;                     // see device::ProgramPlans
  std::vector<std::unique_ptr<HeapPlan>> plans;
  bool has_all_paths = true;

  bool is_step = false;  // of training
  std::vector<AddedInput> added_inputs;
  std::vector<AddedState> added_state;
  std::vector<std::string> warnings;
};

}  // namespace taper::compile
