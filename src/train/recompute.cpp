// First come the elementwise values that a few steps make of what is kept anyway. Then the forward pass is
// cut where little crosses, and the backward pass runs each stretch again from what crosses into it.
#include "train/recompute.h"

#include <algorithm>
#include <numeric>

#include "grad/anew.h"
#include "graph/changed_args.h"
#include "lower/rebuild.h"

namespace taper {
namespace {

constexpr int64_t kPlentifulBytes = int64_t{1} << 28;  // below this, time counts for more than memory
constexpr int kMostCheapSteps = 24;
constexpr int64_t kLongestStretch = 2000;

const Node& maker_of(Value x) {
  while (x.node().op->role == Role::kView) x = x.node().operand(0);
  return x.node();
}

class Recomputation {
 public:
  explicit Recomputation(int64_t forward) : nodes_(Tracer::current().graph().nodes), facts_(forward) {
    for (const Node* node : nodes_) {
      node->for_each_operand(
          [&](const Arg& operand) { note_use(maker_of(operand.tensor()), node->position); });
      if (node->position >= forward || node->constant || node->op->role == Role::kView ||
          node->op->role == Role::kInput)
        continue;
      for (const Value result : node->results)
        facts_[node->position].bytes +=
            result.numel().estimate() * static_cast<int64_t>(element_size(result.dtype()));
    }
  }

  KeptBytes plan(std::span<Node* const> always, int64_t allowance) {
    for (const Node* node : always) {
      if (node->needed && can_repeat(*node)) facts_[node->position].again = true;
    }
    const int64_t room = std::min(allowance, kPlentifulBytes);
    const bool is_short = kept_between(0, size()) > room;
    // Without an allowance, larger batches change nothing more.
    if (!is_short || allowance < INT64_MAX) require_like_sizes(room);
    if (is_short) repeat_cheap_values();
    const int64_t kept = kept_between(0, size());
    return kept > allowance ? repeat_stretches(kept, allowance) : KeptBytes{kept, kept == 0};
  }

  void rewrite() {
    for (Node* node : take_nodes()) {
      if (node->position >= size())
        node->for_each_operand([&](Arg& operand) { operand = repeated(operand.tensor()); });
      keep(*node);
    }
  }

 private:
  struct Facts {
    int64_t bytes = 0;
    int64_t last_forward_use = 0;
    bool is_kept = false;  // the backward pass reads it
    bool again = false;
    int cheap_steps = 0;
    const Node* copy = nullptr;
  };

  int64_t size() const { return std::ssize(facts_); }
  bool can_repeat(const Node& node) const {
    return facts_[node.position].bytes > 0 && !node.op->has_effect();
  }

  void note_use(const Node& maker, int64_t user) {
    if (maker.position >= size()) return;
    Facts& facts = facts_[maker.position];
    if (user >= size()) facts.is_kept = true;
    if (user < size()) facts.last_forward_use = user;
  }

  int64_t kept_at(int64_t at) const { return facts_[at].is_kept && !facts_[at].again ? facts_[at].bytes : 0; }

  int64_t kept_between(int64_t first, int64_t end) const {
    int64_t bytes = 0;
    for (int64_t at = first; at < end; ++at) bytes += kept_at(at);
    return bytes;
  }

  // A batch that is much larger than this one, and than `room` holds, gets a plan of its own.
  void require_like_sizes(int64_t room) const {
    int64_t largest = -1;
    for (int64_t at = 0; at < size(); ++at) {
      if (kept_at(at) > 0 && !nodes_[at]->result().numel().is_constant() &&
          (largest < 0 || kept_at(at) > kept_at(largest)))
        largest = at;
    }
    if (largest < 0) return;
    const SymInt elements = nodes_[largest]->result().numel();
    const double growth =
        std::max(1.25, static_cast<double>(room) / static_cast<double>(kept_between(0, size())));
    decided_true(elements <= static_cast<int64_t>(growth * static_cast<double>(elements.estimate())));
  }

  void repeat_cheap_values() {
    for (int64_t at = 0; at < size(); ++at) {
      Facts& own = facts_[at];
      if (nodes_[at]->op->role != Role::kPointwise || !can_repeat(*nodes_[at])) continue;
      int steps = 1;
      nodes_[at]->for_each_operand([&](const Arg& operand) {
        const Facts& other = facts_[maker_of(operand.tensor()).position];
        steps += other.cheap_steps > 0                           ? other.cheap_steps
                 : other.is_kept || other.bytes <= own.bytes / 8 ? 0
                                                                 : kMostCheapSteps;
      });
      if (steps > kMostCheapSteps) continue;
      own.again = true;
      own.cheap_steps = steps;
    }
  }

  // For each place, the bytes that are made before it and read from there on.
  std::vector<int64_t> crossing_bytes() const {
    std::vector<int64_t> crossing(size() + 1);
    for (int64_t at = 0; at < size(); ++at) {
      if (facts_[at].last_forward_use <= at) continue;
      crossing[at + 1] += facts_[at].bytes;
      crossing[facts_[at].last_forward_use + 1] -= facts_[at].bytes;
    }
    std::partial_sum(crossing.begin(), crossing.end(), crossing.begin());
    return crossing;
  }

  // Where the stretches begin, and then the end. Each keeps between half of `most` and that.
  std::vector<int64_t> cuts_for(int64_t most, const std::vector<int64_t>& crossing) const {
    std::vector<int64_t> cuts = {0};
    while (cuts.back() < size()) {
      const int64_t first = cuts.back();
      int64_t best = first + 1;
      int64_t kept = 0;
      for (int64_t at = first + 1; at <= std::min(size(), first + kLongestStretch) && kept <= most; ++at) {
        if (kept < most / 2 || crossing[at] <= crossing[best]) best = at;
        kept += kept_at(at - 1);
      }
      cuts.push_back(best);
    }
    return cuts;
  }

  KeptBytes repeat_stretches(int64_t kept, int64_t allowance) {
    const std::vector<int64_t> crossing = crossing_bytes();
    std::vector<int64_t> cuts;
    int64_t least = kept;
    for (int64_t parts = 2; parts <= 256; parts += (parts + 1) / 2) {
      const std::vector<int64_t> tried = cuts_for(kept / parts, crossing);
      int64_t bytes = 0;
      int64_t longest = 0;
      for (size_t at = 1; at < tried.size(); ++at) {
        bytes += crossing[tried[at]];
        longest = std::max(longest, kept_between(tried[at - 1], tried[at]));
      }
      if (bytes + longest < least) least = bytes + longest, cuts = tried;
    }
    // The last stretches are needed first, and stay as far as there is room.
    int64_t planned = kept;
    for (size_t at = 1; at + 1 < cuts.size() && planned > allowance; ++at) {
      planned += crossing[cuts[at]] - kept_between(cuts[at - 1], cuts[at]);
      for (int64_t place = cuts[at - 1]; place < cuts[at]; ++place)
        facts_[place].again = can_repeat(*nodes_[place]) && facts_[place].last_forward_use < cuts[at];
    }
    return {planned, planned > allowance};
  }

  // NOLINTBEGIN(misc-no-recursion): as deep as a stretch is long
  Value repeated(Value x) {
    const Node& node = x.node();
    if (node.position >= size() || !facts_[maker_of(x).position].again) return x;
    const Node*& copy = facts_[node.position].copy;
    if (copy == nullptr) {
      const std::span<Arg> args = changed_args(node, [&](Value operand) {
        const Value own = repeated(operand);
        return !own.is(operand) || operand.node().constant ? own : anew(operand, operand);
      });
      Tracer::current().set_origin(node.origin);
      copy = &Tracer::current().add_like(node, args);
    }
    return copy->results[std::ranges::find_if(node.results, [&](Value own) { return own.is(x); }) -
                         node.results.begin()];
  }
  // NOLINTEND(misc-no-recursion)

  std::vector<Node*> nodes_;
  std::vector<Facts> facts_;  // of the forward pass's nodes
};

}  // namespace

KeptBytes recompute_activations(int64_t forward, std::span<Node* const> always, int64_t allowance) {
  Recomputation recomputation(forward);
  const KeptBytes kept = recomputation.plan(always, allowance);
  recomputation.rewrite();
  return kept;
}

}  // namespace taper
