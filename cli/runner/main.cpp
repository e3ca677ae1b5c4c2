// The `run` of a tailored build.
#include "core/fail.h"
#include "formats/inflate.h"
#include "formats/strings.h"
#include "runner/runner.h"
#include "shared/terminal.h"

namespace taper::cli {

// From the source that `taper build` generates. It is null without --train.
extern void (*const kTrainCommand)(int argc, char** argv);

namespace {

constexpr const char* kRunnerUsage = R"(usage: run MODEL.pt2 [-i INPUT]... [-o OUT.safetensors]
       run MODEL.pt2 [-i INPUT]... --bench [--seconds S] [--json]
       run train MODEL.pt2 --data FILE -o OUT.pt2 [the options of taper train]
)";

int run_runner(int argc, char** argv) {
  if (argc > 1 && equals(argv[1], "train")) {
    if (kTrainCommand == nullptr)
      fail("this build has no gradients, so it cannot train\n  rebuild with: taper build --train");
    kTrainCommand(argc - 2, argv + 2);
    return 0;
  }
  return run_or_bench(argc, argv, false, kRunnerUsage);
}

}  // namespace
}  // namespace taper::cli

// `taper build` deflates the unwinding tables, and leaves out their index, which is 2% of a runner. The
// unwinder then sorts them at the first exception.
extern "C" [[gnu::weak]] std::byte taper_unwinding_start[], taper_unwinding_end[];
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): libgcc's name
extern "C" void __register_frame(void* tables);

int main(int argc, char** argv) {
  if (const std::span<std::byte> tables(+taper_unwinding_start, +taper_unwinding_end); !tables.empty()) {
    taper::inflate_exactly(taper::bytes_of(std::string(taper::chars_of(tables))), tables);
    __register_frame(tables.data());
  }
  return taper::cli::run_program(taper::cli::run_runner, argc, argv);
}
