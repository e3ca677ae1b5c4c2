#include "shard/seams.h"

#include <numeric>
#include <queue>
#include <utility>

#include "shard/rules.h"

namespace taper::shard {
namespace {

class SeamFinder {
 public:
  SeamFinder(const Outline& outline, std::span<const Pin> pins)
      : outline_(outline),
        touching_(outline.values.size()),
        pinned_(outline.values.size()),
        held_(outline.values.size()) {
    seams_.cuts.resize(outline.values.size());
    for (int64_t task = 0; task < std::ssize(outline.tasks); ++task) {
      for (const Application& part : outline.tasks[task].parts) {
        for (int64_t port = 0; port < std::ssize(part.ports); ++port)
          touching_[part.ports[port]].push_back({std::ssize(sites_), port});
        sites_.push_back({task, &part, ports_of(*part.node), {}});
      }
    }
    for (const Pin& pin : pins) pinned_[pin.value] = pin.placement;
  }

  Seams run() {
    for (ValueId value = 0; value < std::ssize(outline_.values); ++value) {
      if (touching_[value].empty()) continue;
      if (pinned_[value].is_shard()) add_seam(value, pinned_[value]);
      for (int64_t dim = 0; dim < outline_.values[value].value.rank(); ++dim)
        add_seam(value, Placement::shard(dim));
    }
    return std::move(seams_);
  }

 private:
  // A part, and the ways in which the present seam passes through it.
  struct Site {
    int64_t task;
    const Application* part;
    std::vector<Value> ports;
    std::vector<Split> splits;
  };

  struct Touch {
    int64_t site;
    int64_t port;
  };

  // How the present seam leaves a value. `firm` if that follows from a pin.
  struct Held {
    int64_t seam = kNothing;
    Placement placement;
    bool firm = false;
    bool is_state = false;  // or a view, an update or a cast of it, which is large to send
  };

  int64_t seam() const { return std::ssize(seams_.all) - 1; }
  Held held(ValueId value) const { return held_[value].seam == seam() ? held_[value] : Held(); }

  int64_t most_units(ValueId value, const Placement& cut) const {
    return most_units_in(block_of(outline_.values[value].value.type(), cut));
  }

  void add_seam(ValueId value, const Placement& cut) {
    if (most_units(value, cut) <= 1 || seams_.find(value, cut) != kNothing) return;
    seams_.all.emplace_back();
    trace_from(value, cut);
    for (int64_t last = kNothing; !reached_.empty();) {
      const int64_t site = reached_.top();
      reached_.pop();
      if (site == std::exchange(last, site)) continue;
      if (seams_.all.back().units > 1) decide(sites_[site]);
      sites_[site].splits.clear();
    }
    for (Choice& choice : seams_.all.back().choices) set_ports(choice);
  }

  void trace_from(ValueId start, const Placement& first_cut) {
    std::vector<Pin> pending;
    const auto reach = [&](ValueId value, const Placement& cut) {
      if (!cut.is_shard() || seams_.find(value, cut) != kNothing) return;
      seams_.cuts[value].push_back({cut, seam()});
      int64_t& units = seams_.all.back().units;
      units = std::gcd(units, most_units(value, cut));
      pending.push_back({value, cut});
    };
    reach(start, first_cut);
    while (!pending.empty()) {
      const Pin next = pending.back();
      pending.pop_back();
      for (const Touch touch : touching_[next.value]) {
        Site& site = sites_[touch.site];
        const auto is_known = [&](const Split& split) { return split[touch.port].same_cut(next.placement); };
        if (std::ranges::any_of(site.splits, is_known)) continue;
        Split split = split_through(*site.part->node, site.ports, touch.port, next.placement);
        if (split.empty()) continue;
        for (size_t port = 0; port < split.size(); ++port) reach(site.part->ports[port], split[port]);
        site.splits.push_back(std::move(split));
        reached_.push(touch.site);
      }
    }
  }

  // How well a split takes the operands as they lie.
  int64_t agreement(const Site& site, const Split& split) const {
    constexpr int64_t kFirm = 1000;
    int64_t score = 0;
    for (size_t port = 0; port < split.size(); ++port) {
      const ValueId value = site.part->ports[port];
      if (split[port].same_cut(pinned_[value])) score += kFirm;
      if (split[port].same_cut(held(value).placement))
        score += held(value).firm ? kFirm : held(value).is_state ? 2 : 1;
    }
    return score;
  }

  void decide(const Site& site) {
    const Application& part = *site.part;
    const auto is_partial_sum = [&](ValueId value) { return held(value).placement == Placement::partial(); };
    Split split(part.ports.size(), Placement::partial());
    if (!site.splits.empty()) {
      split =
          *std::ranges::max_element(site.splits, {}, [&](const Split& own) { return agreement(site, own); });
    } else if (!passes_partial_sums(*part.node) || !std::ranges::all_of(part.operands(), is_partial_sum)) {
      return;
    }
    const Task& task = outline_.tasks[site.task];
    const Role role = part.node->op->role;
    const bool passes_on = part.operands().size() == 1 || role == Role::kUpdate || role == Role::kInsert;
    const bool is_state = task.is_state || (passes_on && held(part.ports[0]).is_state);
    bool firm = false;
    for (size_t port = 0; port < split.size(); ++port) {
      const ValueId value = part.ports[port];
      if (split[port].is_shard()) split[port].units = seams_.all.back().units;
      firm = firm || held(value).firm || pinned_[value].is_shard();
      if (port < part.operands().size()) continue;
      held_[value] = {seam(), split[port], firm && task.free, is_state};
      if (is_partial_sum(value)) offer_partial_sum(value, site.task);
    }
    std::vector<Choice>& choices = seams_.all.back().choices;
    if (choices.empty() || choices.back().task != site.task)
      choices.push_back({seam(), site.task, {}, std::vector<Split>(task.parts.size())});
    choices.back().parts[site.part - task.parts.data()] = std::move(split);
  }

  // A sum that has only one user may be put off until after it.
  void offer_partial_sum(ValueId value, int64_t task) {
    if (touching_[value].size() != 2 || outline_.values[value].returned ||
        outline_.values[value].uses.size() > 1)
      return;
    const int64_t user = touching_[value].back().site;
    if (sites_[user].task == task || !outline_.tasks[sites_[user].task].composite) reached_.push(user);
  }

  // A composite takes an operand as its parts do, or whole if they disagree.
  void set_ports(Choice& choice) const {
    const Task& task = outline_.tasks[choice.task];
    if (!task.composite) {
      choice.ports = choice.parts[0];
      return;
    }
    for (const ValueId operand : task.operands()) {
      std::optional<Placement> agreed;
      for (size_t at = 0; at < task.parts.size(); ++at) {
        for (size_t port = 0; port < task.parts[at].ports.size(); ++port) {
          if (task.parts[at].ports[port] != operand) continue;
          const Placement wanted = choice.parts[at].empty() ? Placement() : choice.parts[at][port];
          agreed = agreed.value_or(wanted) == wanted ? wanted : Placement();
        }
      }
      choice.ports.push_back(agreed.value_or(Placement()));
    }
    for (const ValueId result : task.results()) choice.ports.push_back(held(result).placement);
  }

  const Outline& outline_;
  std::vector<Site> sites_;
  std::vector<std::vector<Touch>> touching_;  // for each value
  std::vector<Placement> pinned_;
  std::vector<Held> held_;
  std::priority_queue<int64_t, std::vector<int64_t>, std::greater<>> reached_;  // sites, the earliest first
  Seams seams_;
};

}  // namespace

int64_t Seams::find(ValueId value, const Placement& cut) const {
  for (const Cut& own : cuts[value]) {
    if (own.placement.same_cut(cut)) return own.seam;
  }
  return kNothing;
}

Seams find_seams(const Outline& outline, std::span<const Pin> pins) {
  return SeamFinder(outline, pins).run();
}

}  // namespace taper::shard
