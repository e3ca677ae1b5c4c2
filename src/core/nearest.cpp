#include "core/nearest.h"

#include <algorithm>
#include <array>

#include "core/text.h"

namespace taper {
namespace {

// No real name is longer, and the work is quadratic.
constexpr size_t kMaxComparedLength = 256;

// Insertions, deletions, replacements and swaps of neighbours each count one.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::array<std::array<uint16_t, kMaxComparedLength + 1>, 4> rows;  // the latest ones, in rotation
  for (size_t i = 0; i <= a.size(); ++i) {
    const auto& last = rows[(i - 1) % 4];
    auto& row = rows[i % 4];
    for (size_t j = 0; j <= b.size(); ++j) {
      size_t best = i + j;
      if (i > 0 && j > 0) {
        best = std::min(std::min(last[j], row[j - 1]) + 1, last[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1));
        const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
        if (swapped) best = std::min<size_t>(best, rows[(i - 2) % 4][j - 2] + 1);
      }
      row[j] = static_cast<uint16_t>(best);
    }
  }
  return rows[a.size() % 4][b.size()];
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
