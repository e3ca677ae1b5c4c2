#include "api/check.h"
#include "api/named_inputs.h"
#include "commands/commands.h"
#include "core/fail.h"
#include "report/page.h"
#include "shared/options.h"
#include "shared/terminal.h"

namespace taper::cli {
namespace {

struct ReportCommand {
  void define(Command command) {
    constexpr int kMaxSeconds = 3600;
    source.define(command);
    call.define(command);
    add_int8_flag(command, source.int8);
    command.option("-o,--output", "FILE", output, "The HTML file to write").required();
    command.flag("--time", times_samples,
                 "Measure times on the archive's sample inputs. Those of -i always are");
    command.option("--seconds", "S", seconds, "For how long").showing_default().within(0, kMaxSeconds);
    command.option("--against", "FILE", against,
                   "Another .pt2, such as the original, to compare each layer with");
  }

  void require_apart_from_inputs() const {
    std::vector<std::string> used = call.inputs;
    used.insert(used.end(), {source.path, against.value_or(source.path)});
    for (const std::string& path : used) {
      if (file_identity(path) == file_identity(output))
        fail("writing {} would replace an input: choose another name", output);
    }
    require_writable(output);
  }

  void run_model(report::Survey& survey, const std::vector<NamedTensor>& given,
                 const std::optional<Model>& other) const try {
    const Model::Impl& model = *survey.model;
    const std::vector<Tensor> inputs = inputs_in_order(
        model.archive.program(), model.signature, given.empty() ? call.gather(Model(survey.model)) : given);
    if (other) survey.compare(*other, inputs, call.session());
    if (times_samples || !call.inputs.empty()) survey.measure(inputs, call.session(), seconds);
  } catch (const Error& error) {
    survey.check.problems.push_back({error.what(), {}});
  }

  void run() const {
    require_apart_from_inputs();
    const LoadOptions loading = source.loading();
    const std::shared_ptr<Model::Impl> model = read_unprepared(source.path, loading);
    const std::optional<Model> other =
        against ? std::optional(Model::load(*against, {loading.program, loading.operators, false,
                                                       loading.max_memory, loading.exact}))
                : std::nullopt;
    const std::vector<NamedTensor> given =
        call.inputs.empty() ? std::vector<NamedTensor>() : call.gather(Model(model));
    report::Survey survey(model, loading, given);
    if (survey.check.problems.empty() && (other || times_samples || !call.inputs.empty()))
      run_model(survey, given, other);
    write_report_page(output, survey, source.path, against.value_or(""));
    const size_t problems = survey.check.problems.size();
    print_line(text(problems == 0   ? "wrote {}"
                    : problems == 1 ? "wrote {}, which shows {} problem"
                                    : "wrote {}, which shows {} problems",
                    output, problems));
  }

  ModelOptions source;
  CallOptions call;
  std::string output;
  bool times_samples = false;
  double seconds = 1;
  std::optional<std::string> against;
};

}  // namespace

void add_report_command(Tool& tool) {
  tool.add<ReportCommand>("report", "Write a page that shows a model's modules, costs and problems",
                          "  taper report model.pt2 -o report.html\n"
                          "  taper report small.pt2 --against model.pt2 -i in.safetensors -o report.html");
}

}  // namespace taper::cli
