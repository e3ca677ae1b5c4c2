#include "lower/chains.h"

#include <algorithm>
#include <bit>

#include "lower/rebuild.h"

namespace taper {
namespace {

// So that every value could have a register.
constexpr int64_t kMaxChainLength = kernels::kMaxChainRegisters - kernels::kMaxChainInputs;

static_assert(kernels::kMaxChainInputs <= kMaxRank, "a chain's inputs are held in a Dims");

int64_t place_among(const Dims<Value>& values, Value value) {
  return std::ranges::find_if(values, [&](Value other) { return other.is(value); }) - values.begin();
}

}  // namespace

Chains::Chains(Graph& graph) : nodes_(graph.nodes) {
  links_ = region_.array<Link>(nodes_.size());
  for (int64_t at = 0; at < std::ssize(nodes_); ++at) nodes_[at]->position = at;
  for_each_result(graph, [&](Value value) { link_of(value).user = kSeveral; });
  for (int64_t at = std::ssize(nodes_) - 1; at >= 0; --at) {
    Link& link = links_[at];
    link.chain = can_join(*nodes_[at], link.user) ? link.user : at;
    Link& chain = links_[link.chain];
    if (link.chain != at) --chain.inputs;
    ++chain.length;
    link.next = chain.first;
    chain.first = at;
    nodes_[at]->for_each_operand([&](const Arg& operand) {
      if (is_new_input(operand, link.chain)) ++chain.inputs;
      Link& read = link_of(operand);
      read.user = read.user == kNone || read.user == link.chain ? link.chain : kSeveral;
      read.latest_user = link.chain;
      ++read.reads;
    });
  }
}

Chains::~Chains() = default;

bool Chains::is_new_input(const Arg& operand, int64_t chain) {
  return link_of(operand).latest_user != chain || operand.tensor().node().results.size() > 1;
}

bool Chains::can_join(const Node& node, int64_t chain) {
  if (chain < 0 || node.op->role != Role::kPointwise || nodes_[chain]->op->role != Role::kPointwise)
    return false;
  int64_t inputs = links_[chain].inputs - 1;
  node.for_each_operand([&](const Arg& operand) { inputs += is_new_input(operand, chain) ? 1 : 0; });
  return inputs <= kernels::kMaxChainInputs && links_[chain].length < kMaxChainLength;
}

bool Chains::is_deferred(const Node& node) const {
  const Link& link = links_[node.position];
  if (node.op->role != Role::kPointwise || link.user < 0 || link.reads != 1) return false;
  const Role user = nodes_[link.user]->op->role;
  return user == Role::kConcat || user == Role::kInsert;
}

Dims<Value> Chains::inputs(const Node& last) const {
  Dims<Value> inputs;
  for (int64_t at = links_[last.position].first; at != kNone; at = links_[at].next) {
    nodes_[at]->for_each_operand([&](const Arg& operand) {
      const Value value = operand.tensor();
      const bool is_inside = links_[value.node().position].chain == last.position;
      if (!is_inside && place_among(inputs, value) == inputs.size()) inputs.push_back(value);
    });
  }
  return inputs;
}

std::string Chains::program(const Node& last, LinkLoop* link_loop, PlanWriter& writer, std::string& missing) {
  const Dims<Value> read = inputs(last);
  uint64_t taken = (uint64_t{1} << read.size()) - 1;
  std::string program;
  for (int64_t at = links_[last.position].first; at != kNone; at = links_[at].next) {
    kernels::Instruction step{link_loop(*nodes_[at], writer, missing),
                              static_cast<uint16_t>(std::countr_one(taken))};
    step.element_bytes = static_cast<uint16_t>(element_size(nodes_[at]->result().dtype()));
    links_[at].held_in = step.result;
    taken |= uint64_t{1} << step.result;
    size_t count = 0;
    nodes_[at]->for_each_operand([&](const Arg& operand) {
      Link& link = link_of(operand);
      const bool is_inside = link.chain == last.position;
      step.operands.at(count++) =
          static_cast<uint16_t>(is_inside ? link.held_in : place_among(read, operand.tensor()));
      if (is_inside && --link.reads == 0) taken &= ~(uint64_t{1} << link.held_in);
    });
    program.append(reinterpret_cast<const char*>(&step), sizeof step);
  }
  return program;
}

}  // namespace taper
