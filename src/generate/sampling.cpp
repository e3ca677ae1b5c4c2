#include "generate/sampling.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/element.h"
#include "core/fail.h"
#include "core/half.h"
#include "kernels/random/random.h"

namespace taper {
namespace {

constexpr double kLeastExponent = -200;  // of which a float's exp is 0

struct Candidate {
  double weight;  // its logit, and later its chance times a common factor
  int64_t id;

  // The likelier goes first.
  bool operator<(const Candidate& other) const {
    return weight > other.weight || (weight == other.weight && id < other.id);
  }
};

// Calls visit(id, logit). A vocabulary is large, and read_element is slow.
template <class Visit>
void for_each_logit(const Tensor& logits, const Visit& visit) {
  const int64_t count = logits.shape().back();
  const int64_t first = logits.numel() - count;
  const void* const data = logits.data();
  const DType dtype = logits.dtype();
  for (int64_t id = 0; id < count; ++id) {
    double logit = 0;
    switch (dtype) {
      case DType::kFloat32: logit = static_cast<const float*>(data)[first + id]; break;
      case DType::kBFloat16: logit = from_bfloat16(static_cast<const uint16_t*>(data)[first + id]); break;
      case DType::kFloat16: logit = from_float16(static_cast<const uint16_t*>(data)[first + id]); break;
      default: logit = read_element(logits, first + id).real;
    }
    visit(id, logit);
  }
}

Candidate likeliest(const Tensor& logits) {
  Candidate best = {-INFINITY, -1};
  for_each_logit(logits, [&](int64_t id, double logit) {
    if (logit <= best.weight) return;
    if (std::isnan(logit)) fail("the model gives id {} a logit that is NaN", id);
    best = {logit, id};
  });
  if (best.id < 0) fail("the model gives no id any chance: all its logits are -inf");
  return best;
}

double total_weight(const std::vector<Candidate>& candidates) {
  double total = 0;
  for (const Candidate& candidate : candidates) total += candidate.weight;
  return total;
}

// In an order that the logits decide, so that a draw does not depend on the library's algorithms.
std::vector<Candidate> top_candidates(const Tensor& logits, int64_t top_k) {
  std::vector<Candidate> kept;
  if (top_k == 0 || top_k >= logits.shape().back()) {
    kept.resize(logits.shape().back());
    for_each_logit(logits, [all = kept.data()](int64_t id, double logit) { all[id] = {logit, id}; });
    return kept;
  }
  // A heap with the least likely on top.
  double least = -INFINITY;
  for_each_logit(logits, [&](int64_t id, double logit) {
    if (logit <= least) return;
    kept.push_back({logit, id});
    std::push_heap(kept.begin(), kept.end());
    if (std::ssize(kept) <= top_k) return;
    std::pop_heap(kept.begin(), kept.end());
    kept.pop_back();
    least = kept[0].weight;
  });
  std::sort(kept.begin(), kept.end());
  return kept;
}

// How many times a weight of at most 1 is halved, roughly.
size_t octave_of(double weight) { return 1023 - (std::bit_cast<uint64_t>(weight) >> 52); }

void keep_nucleus(std::vector<Candidate>& candidates, double top_p) {
  // Only the octaves that the nucleus reaches need sorting.
  std::array<double, 1024> octaves{};
  for (const Candidate& one : candidates) octaves[octave_of(one.weight)] += one.weight;
  const double total = std::accumulate(octaves.begin(), octaves.end(), 0.0);
  size_t last = 0;
  for (double sum = octaves[0]; sum < top_p * total;) sum += octaves[++last];
  std::erase_if(candidates, [&](const Candidate& one) { return octave_of(one.weight) > last; });
  std::sort(candidates.begin(), candidates.end());
  size_t count = 1;
  for (double sum = candidates[0].weight; count < candidates.size() && sum < top_p * total; ++count)
    sum += candidates[count].weight;
  candidates.resize(count);
}

}  // namespace

int64_t choose_id(const Tensor& logits, const GenerateOptions& options, int64_t position) {
  const Candidate best = likeliest(logits);
  if (options.temperature == 0 || std::isinf(best.weight)) return best.id;
  std::vector<Candidate> candidates = top_candidates(logits, options.top_k);
  for (Candidate& one : candidates)
    one.weight = std::exp(
        static_cast<float>(std::max((one.weight - best.weight) / options.temperature, kLeastExponent)));
  if (options.top_p < 1) keep_nucleus(candidates, options.top_p);
  const kernels::RandomStream draws(kernels::RandomStream(options.seed).at(1));  // 0 is the operators'
  double rest = draws.real_at(position) * total_weight(candidates);
  for (const Candidate& one : candidates) {
    rest -= one.weight;
    if (rest < 0) return one.id;
  }
  return best.id;  // the sums were rounded differently
}

}  // namespace taper
