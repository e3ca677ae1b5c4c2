// Lists of operators: PyTorch's selected_operators.yaml (torchgen/selective_build), or plain names.
#pragma once

#include <map>
#include <set>
#include <string>

#include "tailor/code_graph.h"
#include "tailor/selection.h"

namespace taper::tailor {

// Takes a line for the user to read.
using Say = void (*)(std::string_view line);

// Several lists as one.
class OpsLists {
 public:
  explicit OpsLists(Say say) : say_(say) {}

  // `source` is a file, or itself one or more names.
  void read(const std::string& source);

  Selection select(const CodeGraph& code, bool train, bool int8) const;

 private:
  class Reader;

  Say say_;
  Selection open_;     // operators that need all that their code can reach
  Selection trained_;  // those of them that need gradient rules too
  Selection closed_;   // from lists that `taper build` wrote, which name each kernel
  std::set<DType> dtypes_;
  bool all_dtypes_ = false;
  bool int8_ = false;
};

// Reading it back gives the same entries.
std::string to_yaml(const Selection& selection);

}  // namespace taper::tailor
