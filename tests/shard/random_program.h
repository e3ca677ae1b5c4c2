// Seeded programs of random operators on tensors of small, uneven sizes.
#pragma once

#include <random>

#include "lower/lowered.h"

namespace taper::shard {

// Adds its nodes to the current graph. One seed always gives the same program and inputs.
class RandomProgram {
 public:
  // A dynamic one has symbols in its sizes, and writes its first input.
  RandomProgram(uint32_t seed, bool dynamic);

  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }

  std::vector<int64_t> symbols;
  std::vector<Tensor> inputs;
  std::vector<Value> sources;
  std::vector<Value> outputs;

 private:
  SymInt any_size();
  Value input(const Shape& shape, DType dtype, int64_t index_limit = 0);
  Value floats(const Shape& shape) { return input(shape, DType::kFloat32); }
  Value step(Value x);
  Value rearranged(Value x, int64_t dim);
  Value indexed(Value x, int64_t dim);
  Value reduced(Value x, int64_t dim);
  Value layer(Value x, int64_t dim);

  std::mt19937 random_;
};

}  // namespace taper::shard
