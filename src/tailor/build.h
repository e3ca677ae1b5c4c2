// What `taper build` does: from models and lists of operators to a folder with a runner and a library.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tailor/kit.h"
#include "tailor/ops_list.h"
#include "tailor/report.h"

namespace taper::tailor {

struct BuildRequest {
  Words models;
  Words programs;   // of each archive, or none for all
  Words lists;      // as for OpsLists::read
  Words libraries;  // C++ sources
  Words questions;  // as for explain_why
  std::string folder;
  std::string cpu;  // one of cpu_levels(), or empty for all
  bool train = false;
  bool int8 = false;
  bool source_only = false;
  bool report = false;
};

struct Runner {
  std::string path;
  int64_t bytes = 0;
  std::vector<ByteShare> shares;  // if a report was asked for
};

Words cpu_levels();

// There is no runner with `source_only`. Notes, and the answers to the questions, go to `say`.
std::optional<Runner> build(const BuildRequest& request, Say say);

}  // namespace taper::tailor
