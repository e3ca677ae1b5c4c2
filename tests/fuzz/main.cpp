// libFuzzer's entry points: fuzzer --target=NAME [libFuzzer's options] [FOLDER or FILE]...
#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "mutator.h"
#include "taper/error.h"
#include "targets.h"

namespace {

const taper::fuzz::Target* target = nullptr;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer names these
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  for (const char* argument : std::span(*argv, *argc)) {
    for (const taper::fuzz::Target& each : taper::fuzz::kTargets) {
      if (argument == "--target=" + std::string(each.name)) target = &each;
    }
  }
  if (target != nullptr) return 0;
  std::fputs("error: name a target, as in --target=pickle\n", stderr);
  std::exit(2);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    target->run(std::as_bytes(std::span(data, size)));
  } catch (const taper::Error& error) {
    taper::fuzz::touch(taper::bytes_of(error.what()));
  }
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  if (target->run != taper::fuzz::values) return LLVMFuzzerMutate(data, size, max_size);
  try {
    const std::string changed = taper::fuzz::with_changed_values(std::as_bytes(std::span(data, size)), seed);
    return changed.size() > max_size ? size : std::copy(changed.begin(), changed.end(), data) - data;
  } catch (const taper::Error&) {
    return size;  // libFuzzer begins with an empty input
  }
}
// NOLINTEND(readability-identifier-naming)
