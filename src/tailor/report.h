// Explains a tailored build.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tailor/code_graph.h"
#include "tailor/selection.h"

namespace taper::tailor {

struct ByteShare {
  std::string label;
  int64_t bytes = 0;             // code that several entries need is divided evenly
  std::optional<int64_t> alone;  // of an entry: what no other needs
};

struct CodeUser {
  std::string label;
  std::vector<size_t> sections;
};

// The largest first.
std::vector<ByteShare> share_among(const std::vector<CodeUser>& users, const CodeGraph& code);

// Where the bytes of a runner of this size go.
std::vector<ByteShare> share_out_bytes(const Selection& selection, const CodeGraph& code,
                                       int64_t runner_bytes);

// The lines that show what pulled in an operator and its kernels, or a fusion or special path. An Error if
// nothing did.
std::vector<std::string> explain_why(const Selection& selection, const std::string& name);

}  // namespace taper::tailor
