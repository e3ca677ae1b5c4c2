#include "compile/word_packer.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/index.h"
#include "core/memory.h"
#include "device/image.h"

namespace taper::compile {
namespace {

using device::PieceHead;

void put_number(std::vector<uint8_t>& out, uint64_t number) {
  for (; number >= 0x80; number >>= 7) out.push_back(static_cast<uint8_t>(number | 0x80));
  out.push_back(static_cast<uint8_t>(number));
}

int64_t number_bytes(uint64_t number) {
  return ceil_div(static_cast<int64_t>(std::bit_width(number | 1)), 7);
}

// The cheapest way found to store the words before some place, by its last step.
struct Way {
  int64_t bytes = INT64_MAX;
  int64_t length = 0;  // of a run, or 0 for one word as it is
  int64_t distance = 0;
};

// For each place, the last before it that starts with the same few words, or -1.
std::vector<int64_t> earlier_places(std::span<const int64_t> words) {
  constexpr size_t kFewWords = 3;
  std::vector<int64_t> earlier(words.size(), -1);
  std::unordered_map<std::string_view, int64_t> latest;
  for (size_t at = 0; at + kFewWords <= words.size(); ++at) {
    const auto [found, is_new] = latest.emplace(as_key(words.subspan(at, kFewWords)), at);
    if (!is_new) earlier[at] = std::exchange(found->second, at);
  }
  return earlier;
}

std::vector<Way> cheapest_ways(std::span<const int64_t> words) {
  constexpr int64_t kMostTries = 256;
  constexpr int64_t kLongRun = 128;  // is taken whole, which keeps the time linear
  const std::vector<int64_t> earlier = earlier_places(words);
  std::vector<Way> ways(words.size() + 1);
  ways[0].bytes = 0;
  for (int64_t at = 0; at < std::ssize(words);) {
    const Way here = ways[at];
    const auto offer = [&](int64_t bytes, int64_t length, int64_t distance) {
      Way& way = ways[at + std::max<int64_t>(length, 1)];
      if (here.bytes + bytes < way.bytes) way = {here.bytes + bytes, length, distance};
    };
    int64_t longest = 0;
    const auto offer_runs = [&](int64_t distance) {
      const auto rest = words.subspan(at);
      const int64_t most =
          std::mismatch(rest.begin(), rest.end(), rest.begin() - distance).first - rest.begin();
      const int64_t bytes = 1 + (distance == here.distance ? 0 : number_bytes(distance));
      for (int64_t length = std::max<int64_t>(std::min(longest + 1, most), 1); length <= most; ++length)
        offer(bytes + (length < PieceHead::kMostLength ? 0 : 1), length, distance);
      longest = std::max(longest, most);
    };
    offer(number_bytes(device::shortened(words[at])), 0, here.distance);
    if (here.distance > 0) offer_runs(here.distance);
    for (int64_t from = earlier[at], tries = 0; from >= 0 && tries < kMostTries;
         from = earlier[from], ++tries)
      offer_runs(at - from);
    at += longest >= kLongRun ? longest : 1;
  }
  return ways;
}

}  // namespace

std::vector<uint8_t> pack_words(std::span<const int64_t> words) {
  const std::vector<Way> ways = cheapest_ways(words);
  std::vector<int64_t> run_ends = {std::ssize(words)};
  for (int64_t at = std::ssize(words); at > 0;) {
    at -= std::max<int64_t>(ways[at].length, 1);
    if (ways[at].length > 0) run_ends.push_back(at);
  }
  std::vector<uint8_t> packed;
  int64_t at = 0;
  int64_t distance = 0;
  for (; !run_ends.empty(); run_ends.pop_back()) {
    const Way& run = ways[run_ends.back()];
    const int64_t count = run_ends.back() - run.length - at;
    packed.push_back(static_cast<uint8_t>(std::min<int64_t>(count, PieceHead::kMostWords) |
                                          (run.distance != distance ? PieceHead::kNewDistance : 0) |
                                          std::min<int64_t>(run.length, PieceHead::kMostLength)
                                              << PieceHead::kLengthShift));
    if (count >= PieceHead::kMostWords) put_number(packed, count - PieceHead::kMostWords);
    for (const int64_t word : words.subspan(at, count)) put_number(packed, device::shortened(word));
    if (run.length >= PieceHead::kMostLength) put_number(packed, run.length - PieceHead::kMostLength);
    if (run.distance != distance) put_number(packed, distance = run.distance);
    at = run_ends.back();
  }
  return packed;
}

}  // namespace taper::compile
