#include "core/nearest.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/text.h"

namespace taper {
namespace {

// No real name is longer, and the work is quadratic.
constexpr size_t kMaxComparedLength = 256;

// Insertions, deletions, replacements and swaps of neighbours each count one.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> before(b.size() + 1);
  std::vector<size_t> last = before;
  std::vector<size_t> row = before;
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    before.swap(last);
    last.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) row[j] = std::min(row[j], before[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

Nearest::Nearest(std::string_view misspelt) : misspelt_(misspelt.substr(0, kMaxComparedLength)) {}

std::string Nearest::suggestion(const char* prefix) const {
  return is_close() ? text("\n  did you mean {}{}?", prefix, best_) : "";
}

void Nearest::offer(std::string_view candidate) {
  const size_t distance = edit_distance(misspelt_, candidate.substr(0, kMaxComparedLength));
  if (distance >= distance_) return;
  distance_ = distance;
  best_ = candidate;
}

}  // namespace taper
