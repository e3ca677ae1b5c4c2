#include "tailor/build.h"
#include "commands/commands.h"
#include "commands/shares_report.h"
#include "core/fail.h"
#include "shared/terminal.h"

namespace taper::cli {
namespace {

struct Build {
  void define(Command command) {
    command.option("models", "FILE", request.models, "The .pt2 files that the build must run");
    const Option source_only =
        command.flag("--source-only", request.source_only,
                     "Write only the list, and the source file that another build compiles");
    command
        .option("-o,--output", "DIR", request.folder, "Gets run, lib/, include/ and selected_operators.yaml")
        .required();
    command.option("--ops-list", "FILE", request.lists,
                   "A selected_operators.yaml, a file of names such as aten::add.Tensor, or one such\n"
                   "name. May be repeated");
    command.option("--program", "NAME", request.programs,
                   "One of the archives' programs, in place of all. May be repeated");
    command.option("--library", "FILE", request.libraries,
                   "A C++ source of your own operators. May be repeated");
    command.flag("--train", request.train,
                 "Add `run train`, with the gradients that the trainable parameters need");
    command.flag("--int8", request.int8, "Add what `run --int8` needs");
    command.option("--cpu", "LEVEL", request.cpu, "Keep one instruction set, in place of all")
        .one_of(tailor::cpu_levels());
    command.flag("--report", request.report, "Show where the runner's bytes go").excludes(source_only);
    command.option("--why", "NAME", request.questions,
                   "Show what pulls in an operator and its kernels. May be repeated");
  }

  void run() const {
    if (request.models.empty() && request.lists.empty())
      fail("name a model or an --ops-list, as in: taper build model.pt2 -o DIR");
    const std::optional<tailor::Runner> runner = tailor::build(request, print_line);
    if (!runner) return;
    if (request.report) print_shares(runner->shares, runner->bytes);
    print_line(text("{}: {} bytes", runner->path, runner->bytes));
  }

  tailor::BuildRequest request;
};

}  // namespace

void add_build_command(Tool& tool) {
  tool.add<Build>("build", "Build a small runtime that holds only what some models need",
                  "  taper build model.pt2 -o out\n"
                  "  taper build a.pt2 b.pt2 --cpu avx2 --report -o out\n"
                  "  taper build --ops-list selected_operators.yaml --why taper::conv -o out");
}

}  // namespace taper::cli
