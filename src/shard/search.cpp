#include "shard/search.h"

#include <unordered_set>

#include "shard/cost.h"

namespace taper::shard {
namespace {

// The tasks that take a source, directly or through what is free.
std::vector<int64_t> users_of(const Outline& outline, ValueId source) {
  std::vector<int64_t> users = {outline.values[source].maker};
  std::unordered_set<int64_t> seen;
  for (size_t at = 0; at < users.size(); ++at) {
    const Task& task = outline.tasks[users[at]];
    if (at > 0 && !task.free) continue;
    for (const ValueId result : task.results()) {
      for (const Use use : outline.values[result].uses) {
        if (seen.insert(use.task).second) users.push_back(use.task);
      }
    }
  }
  return users;
}

const Choice* choice_for(const Seam& seam, int64_t task) {
  const auto found = std::ranges::lower_bound(seam.choices, task, {}, &Choice::task);
  return found != seam.choices.end() && found->task == task ? &*found : nullptr;
}

// Of two cuts by one seam, the one that counts is that which the value's maker leaves it in.
Placement cut_through(const Outline& outline, const Seams& seams, int64_t seam, ValueId value) {
  if (const Choice* made = choice_for(seams.all[seam], outline.values[value].maker))
    return made->ports.back();
  const auto cut = std::ranges::find(seams.cuts[value], seam, &Seams::Cut::seam);
  if (cut == seams.cuts[value].end()) return {};
  return Placement::shard(cut->placement.dim, cut->placement.blocks, seams.all[seam].units);
}

// Whether it cuts some weights, and carries state from its source to its new content with the rows left
// whole.
bool keeps_state_beside_weights(const Outline& outline, const Seam& seam) {
  bool cuts_weights = false;
  bool carries_state = false;
  for (const Choice& choice : seam.choices) {
    const Task& task = outline.tasks[choice.task];
    cuts_weights = cuts_weights || task.node->op->role == Role::kConstant;
    for (const ValueId result : task.results()) {
      for (const Use use : outline.values[result].uses) {
        const Task& user = outline.tasks[use.task];
        const Choice* const source = user.is_state ? choice_for(seam, use.task) : nullptr;
        if (source != nullptr && source->ports[0].dim < user.node->result().rank() - 1) carries_state = true;
      }
    }
  }
  return cuts_weights && carries_state;
}

class Search {
 public:
  Search(const Outline& outline, const Seams& seams, int64_t ranks)
      : outline_(outline),
        seams_(seams),
        ranks_(ranks),
        assignment_(outline.tasks.size()),
        barred_(outline.tasks.size()) {}

  void follow(std::span<const Pin> pins) {
    for (const Pin& pin : pins) bar_other_cuts(pin);
    for (const bool weights : {true, false}) {
      for (const Pin& pin : pins) {
        const int64_t seam = seams_.find(pin.value, pin.placement);
        if (seam == kNothing || outline_.values[pin.value].value.node().constant != weights) continue;
        for (const int64_t task : users_of(outline_, pin.value)) force(choice_for(seams_.all[seam], task));
        if (weights) continue;
        for (const Choice& choice : seams_.all[seam].choices) force(&choice);
      }
    }
  }

  // The first call's sizes say little of later ones, and a cut that wins there may send scores for every slot
  // of a cache. So a seam such as a layer's heads, which keeps state beside the weights that fill it, goes
  // first.
  void share_out_state() {
    constexpr double kWorthSeconds = 250e-6;  // what the memory is worth at least: a few messages
    for (const Seam& seam : seams_.all) {
      if (!keeps_state_beside_weights(outline_, seam) ||
          !std::ranges::all_of(seam.choices,
                               [&](const Choice& own) { return is_open(own) || !is_state(own); }))
        continue;
      std::vector<Move> moves;
      add_moves(seam, moves);
      if (moves.empty() || moves.back().gain < -kWorthSeconds) continue;
      for (const Offer& offer : moves.back().offers) force(offer.choice);
    }
  }

  // Greedy twice over. By gain, one long seam such as the batch comes first; by gain for the work that it
  // takes up, short ones such as each layer's heads may.
  Assignment run() {
    std::vector<Move> moves;
    for (const Seam& seam : seams_.all) add_moves(seam, moves);
    const Assignment pinned = assignment_;
    Assignment best = pinned;
    double best_gain = 0;
    for (const bool by_rate : {true, false}) {
      std::ranges::stable_sort(moves, std::greater<>(),
                               [&](const Move& move) { return by_rate ? move.gain / move.work : move.gain; });
      assignment_ = pinned;
      double gain = 0;
      for (const Move& move : moves) gain += attempt(move, true);
      if (gain > best_gain) best = assignment_;
      best_gain = std::max(best_gain, gain);
    }
    return best;
  }

 private:
  struct Offer {
    const Choice* choice;
    double saving;  // of the task itself
  };

  struct Move {
    std::vector<Offer> offers;
    double work = 1e-12;
    double gain = 0;
  };

  bool is_open(const Choice& choice) const {
    const std::vector<int64_t>& barred = barred_[choice.task];
    return assignment_[choice.task] == nullptr && std::ranges::find(barred, choice.seam) == barred.end();
  }

  bool is_state(const Choice& choice) const { return outline_.tasks[choice.task].is_state; }

  void force(const Choice* choice) {
    if (choice != nullptr && is_open(*choice)) assignment_[choice->task] = choice;
  }

  void bar_other_cuts(const Pin& pin) {
    const int64_t pinned = seams_.find(pin.value, pin.placement);
    for (const int64_t task : users_of(outline_, pin.value)) {
      for (const Seams::Cut& cut : seams_.cuts[pin.value]) {
        if (cut.seam != pinned) barred_[task].push_back(cut.seam);
      }
    }
  }

  // One move cuts the whole seam. Another leaves out the composites that this would break up.
  void add_moves(const Seam& seam, std::vector<Move>& moves) {
    Move all;
    Move fused_only;
    for (const Choice& choice : seam.choices) {
      if (!is_open(choice)) continue;
      const Task& task = outline_.tasks[choice.task];
      const bool fused = !task.composite || task.free || stays_fused(outline_, choice, {ranks_, 0});
      const double work = task_seconds(outline_, task, nullptr, true, ranks_);
      for (Move* move : {&all, &fused_only}) {
        if (!fused && move == &fused_only) continue;
        move->offers.push_back({&choice, work - task_seconds(outline_, task, &choice, fused, ranks_)});
        move->work += work;
      }
    }
    for (Move* move : {&fused_only, &all}) {
      if (move->offers.empty() || (move == &all && all.offers.size() == fused_only.offers.size())) continue;
      move->gain = attempt(*move, false);
      moves.push_back(*move);
    }
  }

  double exchange_seconds(std::span<const ValueId> values) const {
    double seconds = 0;
    for (const ValueId id : values) {
      const Choice* const maker = assignment_[outline_.values[id].maker];
      if (maker == nullptr || outline_.is_free(id)) continue;
      const std::vector<ValueId>& ports = outline_.tasks[maker->task].ports;
      const Placement& made = maker->ports[std::ranges::find(ports, id) - ports.begin()];
      for (const Placement& wanted : wanted_placements(outline_, assignment_, id))
        seconds += redistribution_seconds(outline_.values[id].value, made, wanted, ranks_);
    }
    return seconds;
  }

  // Returns the seconds saved. With `commit`, a move that saves any is made, and any other counts as nothing.
  double attempt(const Move& move, bool commit) {
    std::vector<const Choice*> taken;
    std::vector<ValueId> touched;
    double gain = 0;
    for (const Offer& offer : move.offers) {
      if (!is_open(*offer.choice)) continue;
      const std::vector<ValueId>& ports = outline_.tasks[offer.choice->task].ports;
      touched.insert(touched.end(), ports.begin(), ports.end());
      taken.push_back(offer.choice);
      gain += offer.saving;
    }
    std::ranges::sort(touched);
    touched.erase(std::unique(touched.begin(), touched.end()), touched.end());
    gain += exchange_seconds(touched);
    for (const Choice* choice : taken) assignment_[choice->task] = choice;
    gain -= exchange_seconds(touched);
    if (commit && gain > 0) return gain;
    for (const Choice* choice : taken) assignment_[choice->task] = nullptr;
    return commit ? 0 : gain;
  }

  const Outline& outline_;
  const Seams& seams_;
  int64_t ranks_;
  Assignment assignment_;
  std::vector<std::vector<int64_t>> barred_;  // for each task, the seams that would go against a pin
};

}  // namespace

Assignment choose(const Outline& outline, const Seams& seams, std::span<const Pin> pins, int64_t ranks) {
  Search search(outline, seams, ranks);
  search.follow(pins);
  search.share_out_state();
  return search.run();
}

std::vector<Placement> placements_in_use(const Outline& outline, const Seams& seams,
                                         const Assignment& assignment, ValueId source) {
  std::vector<Placement> found;
  for (const int64_t user : users_of(outline, source)) {
    if (outline.tasks[user].free) continue;
    const Placement placement = assignment[user] != nullptr
                                    ? cut_through(outline, seams, assignment[user]->seam, source)
                                    : Placement();
    if (std::ranges::find(found, placement) == found.end()) found.push_back(placement);
  }
  return found;
}

}  // namespace taper::shard
