#include "commands/top_classes.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/dtype.h"
#include "core/element.h"
#include "core/fail.h"
#include "core/platform.h"
#include "core/rounded_text.h"
#include "formats/strings.h"
#include "shared/terminal.h"
#include "tools/labels.h"

namespace taper::cli {
namespace {

std::vector<std::string> class_names(const Model& model, const std::optional<std::string>& given,
                                     int64_t classes) {
  const std::vector<std::string> files = model.extra_files();
  if (given && (path_exists(*given) || std::ranges::count(files, *given) == 0))
    return parse_labels(chars_of(MappedFile(*given).bytes()), *given, classes);
  if (given) return parse_labels(model.extra_file(*given), *given, classes);
  auto found = std::ranges::find(files, "labels.txt");
  if (found == files.end())
    found = std::ranges::find_if(
        files, [](const std::string& name) { return contains(name, "label") || contains(name, "class"); });
  if (found != files.end()) return parse_labels(model.extra_file(*found), "the archive's " + *found, classes);
  return std::vector<std::string>(classes);
}

// Scores that are no probabilities count as logits.
void make_probabilities(std::vector<double>& scores) {
  constexpr double kRounding = 0.02;
  if (std::ranges::min(scores) >= 0 &&
      std::abs(std::accumulate(scores.begin(), scores.end(), 0.0) - 1) < kRounding)
    return;
  const double highest = std::ranges::max(scores);
  for (double& score : scores) score = score == highest ? 1 : std::exp(score - highest);
  const double total = std::accumulate(scores.begin(), scores.end(), 0.0);
  for (double& score : scores) score /= total;
}

}  // namespace

void print_top_classes(const Model& model, std::span<const Tensor> outputs, int64_t count,
                       const std::optional<std::string>& labels) {
  const auto found = std::ranges::find_if(outputs, [](const Tensor& output) {
    return output.defined() && is_float(output.dtype()) && !is_complex(output.dtype()) && output.numel() > 1;
  });
  if (found == outputs.end())
    fail("--top needs an output with a score for each class, and the model has none");
  const Tensor tensor = found->contiguous();
  std::span<const int64_t> shape = tensor.shape();
  while (shape.size() > 2 && shape.back() == 1) shape = shape.first(shape.size() - 1);
  const int64_t classes = shape.back();
  if (classes == 1) fail("--top needs several classes, but the output is {}", tensor.shape());
  const std::vector<std::string> names = class_names(model, labels, classes);
  for (int64_t first = 0; first < tensor.numel(); first += classes) {
    std::vector<double> scores(classes);
    for (int64_t at = 0; at < classes; ++at) scores[at] = read_element(tensor, first + at).real;
    if (std::ranges::any_of(scores, [](double score) { return std::isnan(score); }))
      fail("the scores hold NaN: --find-nan tells why");
    std::vector<int64_t> order(classes);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](int64_t at) { return scores[at]; });
    make_probabilities(scores);
    std::vector<Row> rows;
    for (const int64_t at : std::span(order).first(std::min(count, classes))) {
      rows.push_back({with_decimals(scores[at], 4), text("{}", at), names[at]});
    }
    if (tensor.numel() > classes) print_line(text("Row {}", first / classes));
    print_table(rows);
  }
}

}  // namespace taper::cli
