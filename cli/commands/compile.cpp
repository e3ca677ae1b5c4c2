#include "compile/compile.h"
#include "commands/commands.h"
#include "commands/shares_report.h"
#include "compile/target.h"
#include "core/fail.h"
#include "shared/options.h"
#include "shared/terminal.h"
#include "shared/train_arguments.h"
#include "tailor/build.h"

namespace taper::cli {
namespace {

struct Compile {
  void define(Command command) {
    command.option("models", "FILE", request.models, "The .pt2 files").required();
    command
        .option("-o,--output", "DIR", request.folder,
                "Gets libNAME.a, NAME.h, weights, run and a CMake project")
        .required();
    command.option("--name", "NAME", request.name,
                   "Begins each name in the header. By default, the first file's");
    command.option("--cpu", "LEVEL", request.cpu, "Keep one instruction set, and pack the weights for it")
        .one_of(tailor::cpu_levels());
    command.option("--shape", "NAME=SIZES", shapes,
                   "Fix an input's shape, as x=1,3,224,224. A size of _ stays free. May be repeated");
    command.option("--program", "NAME", request.programs,
                   "One of the archives' programs, in place of all. May be repeated");
    command.option("--library", "FILE", request.libraries,
                   "A C++ source of your own operators. May be repeated");
    add_int8_flag(command, request.int8);
    const Option train = command.flag("--train", trains, "Add a training step, which the next options shape");
    for (Option option : step.define_step(command)) option.needs(train);
    command.flag("--exact", request.exact, "As for taper run");
    const Option source_only = command.flag("--source-only", request.source_only,
                                            "Leave the library and the runner to the CMake project");
    const Option weights_only =
        command
            .flag("--weights-only", request.weights_only, "Write only new weights for a library that exists")
            .excludes(source_only);
    command.flag("--embed", request.embed, "Link the weights in").excludes(weights_only);
    tailor::Words targets;
    for (const compile::Target& target : compile::kTargets) targets.emplace_back(target.name);
    const Option target =
        command.option("--target", "NAME", request.target, "Build for the browser or a microcontroller")
            .one_of(targets);
    command.flag("--static", request.is_static, "Link the runner to the C library statically")
        .excludes(source_only)
        .excludes(weights_only)
        .excludes(target);
    command.flag("--report", request.report, "Show where the runner's bytes go")
        .excludes(source_only)
        .excludes(weights_only)
        .excludes(target);
  }

  void run() {
    for (const std::string& shape : shapes) {
      if (!request.shapes.insert(parse_shape_option(shape)).second)
        fail("--shape {} names an input again", shape);
    }
    if (trains && request.int8) fail("--int8 cannot --train: use taper quantize, and then --lora");
    if (trains) request.training = step.job();
    const std::vector<tailor::ByteShare> shares = compile::compile(request, print_line);
    int64_t bytes = 0;
    for (const tailor::ByteShare& share : shares) bytes += share.bytes;
    if (request.report) print_shares(shares, bytes);
  }

  compile::Request request;
  std::vector<std::string> shapes;
  bool trains = false;
  TrainArguments step;
};

}  // namespace

void add_compile_command(Tool& tool) {
  tool.add<Compile>("compile", "Compile models into a small C library that needs no loader and no heap",
                    "  taper compile model.pt2 -o out\n"
                    "  taper compile model.pt2 --name digits --cpu avx2 --shape x=1,1,8,8 --embed -o out\n"
                    "  taper compile model.pt2 --target wasm -o site\n"
                    "  taper compile model.pt2 --train --train-only head -o out\n"
                    "  taper compile retrained.pt2 --weights-only -o out");
}

}  // namespace taper::cli
