// Turns an Assembly into what a compiled library holds, and measures that with the library's own code.
#pragma once

#include <optional>
#include <vector>

#include "compile/assembly.h"

namespace taper::compile {

// At a program's first sizes, up to the first that depends on data.
struct ArenaSizes {
  int64_t tensors = 0;      // as they are packed
  int64_t lower_bound = 0;  // the most that are alive at once
  int64_t all = 0;          // with outputs and one thread's scratch, on any CPU
  bool is_constant = false;
};

struct CompiledImage {
  // `identity` is whatever else the weights must agree with.
  CompiledImage(const Assembly& assembly, const std::deque<CompiledProgram>& programs,
                std::string_view identity);

  device::Description description() const;  // for this process

  std::vector<uint8_t> packed;
  int64_t words = 0;
  int64_t fingerprint = 0;
  int64_t model_bytes = 0;
  std::vector<ArenaSizes> arenas;  // of each program
  const device::SizeRules* size_rules = nullptr;
  std::vector<const void*> addresses;
};

}  // namespace taper::compile
