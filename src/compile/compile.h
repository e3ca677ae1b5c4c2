// What `taper compile` does: from models to a folder with a C library, its header, weights and a runner.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "compile/program.h"
#include "tailor/kit.h"
#include "tailor/ops_list.h"
#include "tailor/report.h"
#include "train/job.h"

namespace taper::compile {

struct Request {
  tailor::Words models;
  tailor::Words programs;   // of each archive, or none for all
  tailor::Words libraries;  // C++ sources
  Shapes shapes;
  std::string folder;
  std::string name;    // by default, after the first model's file
  std::string cpu;     // a level, or empty for all
  std::string target;  // one of kTargets, or empty for this machine
  bool int8 = false;
  bool exact = false;
  bool embed = false;
  bool is_static = false;
  bool source_only = false;
  bool weights_only = false;
  bool report = false;
  std::optional<TrainJob> training;  // with only the options that shape a step
};

// Loads the request's programs, and lowers them for any CPU.
std::deque<CompiledProgram> lower_programs(const Request& request);

// Notes and a summary go to `say`. It returns where the runner's bytes go, if a report was asked for.
std::vector<tailor::ByteShare> compile(const Request& request, tailor::Say say);

}  // namespace taper::compile
