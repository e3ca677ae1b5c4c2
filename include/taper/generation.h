// The options of Session::generate, and its one error of its own.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "taper/error.h"
#include "taper/tensor.h"

namespace taper {

struct GenerateOptions {
  int64_t max_tokens = INT64_MAX;   // 0 only reads the prompt
  std::vector<int64_t> stop_ids{};  // the one that ends a generation is its last id

  // A temperature of 0 takes the likeliest id. Otherwise the `top_k` likeliest are kept, if that is not 0,
  // and of those the fewest whose chances add up to `top_p`. A draw depends on the seed and the id's
  // position.
  double temperature = 0;
  int64_t top_k = 0;
  double top_p = 1;
  uint64_t seed = 0;

  // The model's inputs other than the ids and their positions, such as an encoder's states.
  std::vector<NamedTensor> inputs{};

  int64_t piece = 512;           // the most ids of a prompt that go into one call
  std::string prompt_program{};  // another of the session's programs, for the pieces that it can take
};

// The model's cache has no slot for the next id.
class CacheFull : public Error {
 public:
  using Error::Error;
};

}  // namespace taper
