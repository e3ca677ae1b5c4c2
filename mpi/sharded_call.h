// What `run` and `bench` share: one rank's part of a model, ready to be called.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "shared/options.h"
#include "taper/session.h"
#include "world.h"

namespace taper::mpi {

struct ShardedOptions {
  void define(cli::Command command);

  cli::ModelOptions source;
  cli::CallOptions call;
  std::optional<std::string> plan;
};

struct ShardedCall {
  // Ranks that differ in their model, plan or inputs are refused before any weight is read.
  ShardedCall(World& world, const ShardedOptions& options);

  // The inputs of a later call, from one argument as -i takes it, once all ranks have checked them.
  std::vector<Tensor> read_later_inputs(const World& world, const std::string& argument) const;

  int threads;
  std::optional<Model> model;
  std::optional<Session> session;
  std::vector<Tensor> inputs;  // in the model's order
};

}  // namespace taper::mpi
