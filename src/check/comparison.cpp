#include "check/comparison.h"

#include <algorithm>
#include <bit>
#include <random>

namespace taper {
namespace {

constexpr size_t kPointCount = 32;
constexpr int kAttempts = 256;

// PyTorch's expressions hold only from here on.
constexpr int64_t kLeastTracedSize = 2;

}  // namespace

// The export's sizes, and others near them. Scaling all at once keeps most guards true.
void SizeComparison::choose_points() {
  const std::vector<int64_t> exported = inputs_.as_exported().sizes;
  points_.push_back(exported);
  std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): a check must repeat
  for (int attempt = 0; attempt < kAttempts && points_.size() < kPointCount && !exported.empty(); ++attempt) {
    std::vector<int64_t> sizes = exported;
    const size_t chosen = random() % sizes.size();
    const auto factor = static_cast<int64_t>(2 + random() % 7);
    for (size_t at = 0; at < sizes.size(); ++at) {
      const int64_t step = static_cast<int64_t>(random() % 24) - 8;
      if (attempt % 3 == 0) sizes[at] *= factor;
      if (attempt % 3 == 1 || (attempt % 3 == 2 && at == chosen)) sizes[at] += step;
      const Size& symbol = inputs_.symbols()[at];
      sizes[at] = std::clamp(std::max(sizes[at], kLeastTracedSize), symbol.min, symbol.max);
    }
    if (std::ranges::count(points_, sizes) == 0 && inputs_.admits(sizes)) points_.push_back(sizes);
  }
  valid_ = (Witnesses{1} << points_.size()) - 1;
}

void SizeComparison::catch_up() {
  if (points_.empty()) choose_points();
  const Symbols& symbols = Symbols::current();
  for (std::vector<int64_t>& values : points_) {
    const int64_t first = std::ssize(values);
    values.resize(symbols.table().size());
    evaluate(symbols.table(), first, values.data());
  }
  for (; assumptions_seen_ < symbols.assumptions().size(); ++assumptions_seen_) {
    const Assumption& assumption = symbols.assumptions()[assumptions_seen_];
    for (size_t at = 0; at < points_.size() && assumption.known_after < 0; ++at) {
      if (value_of(assumption.condition, points_[at].data()) == 0) valid_ &= ~(Witnesses{1} << at);
    }
  }
}

SizeComparison::Witnesses SizeComparison::where_different(SymInt a, SymInt b) {
  if (a.is(b)) return 0;
  catch_up();
  const Symbols& symbols = Symbols::current();
  if (symbols.facts(a).known_after >= 0 || symbols.facts(b).known_after >= 0)
    return known(a != b) ? valid_ : 0;
  Witnesses found = 0;
  for (size_t at = 0; at < points_.size(); ++at) {
    if (value_of(a, points_[at].data()) != value_of(b, points_[at].data())) found |= Witnesses{1} << at;
  }
  return found & valid_;
}

SizeComparison::Witnesses SizeComparison::still_valid() {
  assumptions_seen_ = 0;  // leaving a body of control flow drops some, so catching up may have skipped others
  catch_up();
  return valid_;
}

std::string SizeComparison::describe(Witnesses witnesses) const {
  std::string out;
  const std::vector<int64_t>& values = points_[std::countr_zero(witnesses)];
  for (size_t at = 0; at < inputs_.symbols().size(); ++at)
    append(out, at == 0 ? "{} is {}" : ", {} is {}", inputs_.symbols()[at].text, values[at]);
  return out;
}

}  // namespace taper
