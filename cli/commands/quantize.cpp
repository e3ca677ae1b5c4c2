#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <map>

#include "commands/commands.h"
#include "core/fail.h"
#include "core/rounded_text.h"
#include "shared/calibration.h"
#include "shared/json.h"
#include "shared/options.h"
#include "shared/terminal.h"

namespace taper::cli {
namespace {

// One line of the terminal, which is gone when the work is done.
class StageLine {
 public:
  StageLine() = default;
  StageLine(const StageLine&) = delete;
  StageLine& operator=(const StageLine&) = delete;
  ~StageLine() { draw({}); }

  void draw(const std::string& line) const {
    if (on_terminal_) static_cast<void>(std::fprintf(stderr, "\r%s\033[K", line.c_str()));
  }

 private:
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
};

void print_quantized_json(const quant::Report& report) {
  Json json;
  json.object([&] {
    json.key("bytes_before").value(report.bytes_before);
    json.key("bytes_after").value(report.bytes_after);
    json.key("error");
    report.error&& std::isfinite(*report.error) ? json.value(*report.error) : json.value(nullptr);
    json.key("layers").objects(report.layers, [&](const quant::LayerReport& layer) {
      json.key("name").value(layer.name);
      json.key("weights").value(layer.weights);
      json.key("activations").value(layer.activations);
      json.key("error").value(layer.error);
      json.key("widened").value(layer.widened);
    });
  });
  print_line(json.line());
}

void print_layers(const char* title, const std::vector<quant::LayerReport>& layers) {
  constexpr size_t kShown = 5;
  if (layers.empty()) return;
  std::vector<Row> rows;
  for (const quant::LayerReport& layer : std::span(layers).first(std::min(kShown, layers.size()))) {
    rows.push_back({layer.name, text("{} weights", layer.weights), text("{} activations", layer.activations),
                    with_digits(layer.error, 3)});
  }
  print_line(title);
  print_table(rows);
}

void print_quantized(const quant::Report& report, const std::string& path, bool is_calibrated) {
  const auto before = static_cast<double>(report.bytes_before);
  const auto after = static_cast<double>(report.bytes_after);
  print_line(text("wrote {}: {} MB, {} of the original's {} MB", path, with_digits(after / 1e6, 3),
                  with_digits(after / before, 3), with_digits(before / 1e6, 3)));
  print_line(report.error ? text("output error: {} of the outputs' RMS, on the {} inputs",
                                 with_digits(*report.error, 3), is_calibrated ? "calibration" : "sample")
                          : "output error: not measured, for want of inputs; give some with --calibrate");
  std::map<std::string_view, int64_t> counts;
  for (const quant::LayerReport& layer : report.layers) ++counts[layer.weights];
  std::string line;
  for (const auto& [weights, count] : counts)
    append(line, "{}{} in {}", line.empty() ? "" : ", ", count, weights);
  print_line("layers: " + (line.empty() ? "none has a weight that can be narrowed" : line));
  print_layers("worst layers, with the estimated error of each one's result:", report.layers);
  std::vector<quant::LayerReport> widened = report.layers;
  std::erase_if(widened, [](const quant::LayerReport& layer) { return !layer.widened; });
  print_layers(text("left wider ({}):", widened.size()).c_str(), widened);
}

struct Quantize {
  // In the order of quant::Width.
  static std::vector<std::string> widths() { return {"int4", "int8", "bfloat16", "float16"}; }

  void define(Command command) {
    source.define(command);
    command.option("--to", "WIDTH", width, "How to store the weights").required().one_of(widths());
    command.option("--calibrate", "INPUT", calibration,
                   "Typical inputs, given as to -i or as a folder of such files. May be repeated");
    command.option("--keep", "PATTERN", keep,
                   "Leave these weights or modules as they are, as in 'head' or '*.attn.*'. May be repeated");
    command.option("--max-error", "X", max_error,
                   "Find the smallest mix whose outputs' RMS error, over their RMS, is at most this");
    command.option("-o,--output", "FILE", output, "The .pt2 file to write").required();
    add_threads_option(command, threads);
    add_json_flag(command, json);
    media.define(command);
  }

  quant::Report write(const Model& model) const {
    const std::vector<std::string> names = widths();
    const StageLine line;
    OpenFiles files;
    quant::Request request{static_cast<quant::Width>(std::ranges::find(names, width) - names.begin()),
                           gather_samples(model, calibration, files, media),
                           keep,
                           {},
                           threads,
                           [&](std::string_view stage, size_t done, size_t total) {
                             line.draw(text("{}: {} of {}", stage, done + 1, total));
                           }};
    if (max_error) {
      char* end = nullptr;
      request.max_error = std::strtod(max_error->c_str(), &end);
      if (*end != '\0' || !(*request.max_error > 0))
        fail("--max-error takes a number above 0, not '{}'", *max_error);
    }
    return quant::write_quantized(model, request, output);
  }

  void run() const {
    if (output.ends_with(".safetensors") || output.ends_with(".npy"))
      fail("-o {}: the output is a .pt2 file, and this name is an input's", output);
    const quant::Report report = write(source.load());
    json ? print_quantized_json(report) : print_quantized(report, output, !calibration.empty());
  }

  ModelOptions source;
  std::string width;
  std::vector<std::string> calibration;
  MediaOptions media;
  std::vector<std::string> keep;
  std::optional<std::string> max_error;
  std::string output;
  int threads = 0;
  bool json = false;
};

}  // namespace

void add_quantize_command(Tool& tool) {
  tool.add<Quantize>("quantize", "Write a model again in 16, 8 or 4 bits",
                     "  taper quantize model.pt2 --to int8 -o small.pt2\n"
                     "  taper quantize model.pt2 --to int8 --calibrate photos/ -o small.pt2\n"
                     "  taper quantize model.pt2 --to int4 --keep lm_head --max-error 0.05 -o small.pt2");
}

}  // namespace taper::cli
