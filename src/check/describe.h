// Puts the current table's sizes and conditions as the public API gives them.
#pragma once

#include <string>
#include <vector>

#include "core/sizes/symbols.h"
#include "graph/value.h"
#include "taper/fake.h"

namespace taper {

class Describer {
 public:
  // `given` says which of the table's first symbols are shown by their values.
  explicit Describer(std::vector<bool> given = {}) : given_(std::move(given)) {}

  // With the given symbols replaced.
  SymInt simplified(SymInt size);

  Size size(SymInt size);

  // A number is a zero-dimensional tensor.
  FakeTensor tensor(Arg value, Device device);
  std::string number(Scalar value);

  // The assumptions from `first` on that the given symbols do not settle and that do not depend on data.
  std::vector<std::string> assumptions(size_t first);

 private:
  struct Row {
    SymInt simplified;
    bool settled;  // by the given symbols
  };

  Row row_of(SymInt size);
  Row substitute(SymInt size);
  std::string condition(SymInt truth, bool holds);

  std::vector<bool> given_;
  std::vector<Row> rows_;
};

}  // namespace taper
