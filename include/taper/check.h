// Finds out whether a model will run, and at what cost, with no data and without reading its weights.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "taper/fake.h"

namespace taper {

struct NamedFake {
  std::string name;
  FakeTensor tensor;
};

// An input that neither list names stays symbolic, and so does a size that is not fixed.
struct CheckOptions {
  LoadOptions loading{};
  std::vector<NamedFake> fakes{};
  std::vector<NamedTensor> tensors{};  // only their types are read, and the values of Python numbers
  bool list_values = false;
  bool verify = false;  // reads the whole archive, to compare its checksums
};

// docs/checking.md describes each field.
struct Report {
  // All empty for what belongs to no node.
  struct Place {
    std::string node;
    std::string op;
    std::string source;
  };

  struct Symbol {
    Size size = 0;
    bool data_dependent = false;
    std::string at_most;  // a bound in terms of other sizes, if one is known
    Place place;
  };

  struct Result : NamedFake {
    std::string number;  // for a Python number: its value or expression
    Place place;
  };

  struct Problem {
    std::string message;
    Place place;
  };

  struct Held {
    int64_t bytes = 0;
    Place place;  // where it is computed
  };

  std::vector<NamedFake> inputs;
  std::vector<NamedFake> outputs;  // without those that are None
  std::vector<Symbol> symbols;
  std::vector<std::string> constraints;
  std::vector<std::string> assumptions;
  std::vector<Result> values;
  Size flops = 0;
  int64_t weight_bytes = 0;
  std::optional<int64_t> arena_bytes;
  std::vector<Problem> problems;  // none if the model will run
  std::vector<Held> arena_peak;   // what the arena holds when it reaches its size, the largest first
};

// Only a file that cannot be read as a model, or handlers that conflict, are an Error.
Report check(const std::string& path, const CheckOptions& options = {});

}  // namespace taper
