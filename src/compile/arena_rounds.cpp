#include "compile/arena_rounds.h"

#include <algorithm>
#include <map>
#include <random>
#include <utility>
#include <vector>

#include "core/memory.h"
#include "runtime/arena.h"

namespace taper::compile {
namespace {

struct Lifetime {
  int64_t buffer;
  int64_t bytes;
  int64_t first;
  int64_t last;
  size_t kind;  // equal for those of one size that live equally long, such as the same of each layer
};

std::vector<Lifetime> lifetimes_in(const Plan& plan, std::span<const int64_t> symbols) {
  std::vector<int64_t> values(plan.exprs.size());
  for (int64_t at = 0; at < std::ssize(symbols); ++at) values[plan.symbols[at]] = symbols[at];
  evaluate({plan.exprs.begin(), plan.exprs.end()}, 0, values.data());
  std::vector<Lifetime> lifetimes;
  std::map<std::pair<int64_t, int64_t>, size_t> kinds;
  for (int64_t at = 0; at < plan.stages[1].buffers; ++at) {
    const Buffer& buffer = plan.buffers[at];
    if (buffer.kind != Buffer::Kind::kArena) continue;
    constexpr int64_t kLargest = int64_t{1} << 40;
    const int64_t bytes =
        round_up(std::clamp<int64_t>(value_of(buffer.bytes, values.data()), 0, kLargest), kAlignment);
    const size_t kind =
        kinds.emplace(std::pair(bytes, buffer.last_step - buffer.first_step), kinds.size()).first->second;
    lifetimes.push_back({at, bytes, buffer.first_step, buffer.last_step, kind});
  }
  return lifetimes;
}

int64_t most_alive(std::span<const Lifetime> lifetimes) {
  std::map<int64_t, int64_t> changes;
  for (const Lifetime& lifetime : lifetimes) {
    changes[lifetime.first] += lifetime.bytes;
    changes[lifetime.last + 1] -= lifetime.bytes;
  }
  int64_t alive = 0;
  int64_t most = 0;
  for (const auto& [step, change] : changes) most = std::max(most, alive += change);
  return most;
}

// As the executor lays them out.
int64_t packed_bytes(std::span<const Lifetime> lifetimes, std::span<const int64_t> rounds) {
  std::vector<ArenaLayout::Block> blocks(lifetimes.size());
  ArenaLayout layout(blocks.data());
  for (int64_t round = Buffer::kRounds - 1; round >= 0; --round) {
    for (const Lifetime& own : lifetimes) {
      if (rounds[own.kind] == round) layout.place(own.bytes, own.first, own.last, round == 0);
    }
  }
  return layout.size();
}

}  // namespace

int64_t arena_lower_bound(const Plan& plan, std::span<const int64_t> symbols) {
  return most_alive(lifetimes_in(plan, symbols));
}

// It moves one kind at a time, and keeps what is no worse. All of a kind share a round, which keeps the plan
// repetitive and so small.
void choose_arena_rounds(Plan& plan, std::span<const int64_t> symbols) {
  constexpr int64_t kMostWork = 100'000'000;  // a try takes the square of the buffers
  const std::vector<Lifetime> lifetimes = lifetimes_in(plan, symbols);
  const int64_t bound = most_alive(lifetimes);
  const int64_t count = std::ssize(lifetimes);
  std::vector<int64_t> best(count);
  std::vector<int64_t> tried = best;
  int64_t least = packed_bytes(lifetimes, best);
  std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): each compile must give the same plan
  for (int64_t tries = std::min(kMostWork / (count * count + 1), 100 * count); tries > 0 && least > bound;
       --tries) {
    int64_t& round = tried[lifetimes[random() % count].kind];
    const int64_t before = std::exchange(round, random() % Buffer::kRounds);
    const int64_t bytes = packed_bytes(lifetimes, tried);
    if (bytes > least) round = before;
    if (bytes < least) best = tried;
    least = std::min(least, bytes);
  }
  for (const Lifetime& own : lifetimes) plan.buffers[own.buffer].index = best[own.kind];
}

}  // namespace taper::compile
