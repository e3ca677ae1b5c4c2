#include "runtime/executor.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/fail.h"

namespace taper {
namespace {

void* room_for(const View& view, int64_t index, Tensor& output) {
  const Extents shape(view.shape, view.rank);
  if (!output.defined()) output = Tensor::empty(view.dtype, shape);
  if (output.dtype() != view.dtype || !std::ranges::equal(output.shape(), shape)) {
    fail("output_{} is {}{}, but the tensor for it is {}{}", index, view.dtype, shape, output.dtype(),
         output.shape());
  }
  return output.data();
}

}  // namespace

Executor::Executor(const Plan& plan)
    : plan_(plan),
      values_(plan.exprs.size()),
      numbers_(plan.numbers.size() + 1),  // so that even an empty list has an address
      offsets_(plan.buffers.size()),
      arena_bytes_(plan.stages.size()),
      addresses_(plan.buffers.size()),
      views_(plan.views.size()),
      args_(plan.operands.size()) {
  for (size_t at = 0; at < views_.size(); ++at) {
    const PlannedView& view = plan.views[at];
    const int64_t* shape = numbers_.data() + view.numbers + 1;
    views_[at] = {nullptr, shape, shape + view.rank, view.rank, view.dtype};
  }
  for (size_t at = 0; at < args_.size(); ++at) {
    const Operand& operand = plan.operands[at];
    const void* data = operand.pointer;
    if (operand.kind == Operand::Kind::kViews) data = views_.data() + operand.first;
    if (operand.kind == Operand::Kind::kNumbers) data = numbers_.data() + operand.first;
    if (operand.kind == Operand::Kind::kBytes) data = plan.bytes.data() + operand.first;
    args_[at] = {data, operand.count};
  }
}

Executor::~Executor() = default;

bool Executor::bind(std::span<const int64_t> symbols) {
  if (bound_ && std::equal(symbols.begin(), symbols.end(), values_.begin())) return true;
  bound_ = false;
  std::ranges::copy(symbols, values_.begin());
  evaluate(plan_.exprs, 0, values_.data());
  if (broken_assumption(-1) != nullptr) return false;
  lay_out(0);
  bound_ = true;
  return true;
}

const Assumption* Executor::broken_assumption(int64_t known_after) const {
  for (const Assumption& assumption : plan_.assumptions) {
    if (assumption.known_after == known_after && value_of(assumption.condition, values_.data()) == 0) {
      return &assumption;
    }
  }
  return nullptr;
}

void Executor::require_assumptions(int64_t known_after) const {
  if (const Assumption* broken = broken_assumption(known_after)) fail("{}", broken->message);
}

void Executor::lay_out(int64_t stage) {
  const Stage& begin = plan_.stages[stage];
  const Stage& end = plan_.stages[stage + 1];
  for (int64_t at = begin.numbers; at < end.numbers; ++at) {
    numbers_[at] = value_of(plan_.numbers[at], values_.data());
  }
  // Kernels count elements in int64, and a broadcast view can be far larger than its buffer.
  for (int64_t at = begin.views; at < end.views; ++at) {
    int64_t count = 1;
    for (const int64_t size : std::span(views_[at].shape, views_[at].rank)) {
      if (size < 0) fail("a tensor would have the negative size {}", size);
      count = checked_mul(count, std::max<int64_t>(size, 1));
    }
    if (count > kMaxSize) fail("a tensor would have {} elements", count);
  }
  layout_.clear();
  for (int64_t at = begin.buffers; at < end.buffers; ++at) {
    const Buffer& buffer = plan_.buffers[at];
    if (buffer.kind != Buffer::Kind::kArena) continue;
    offsets_[at] = layout_.place(value_of(buffer.bytes, values_.data()), buffer.first_step, buffer.last_step);
  }
  arena_bytes_[stage] = layout_.size();
}

void Executor::read_symbol(int64_t stage) {
  const Stage& begin = plan_.stages[stage];
  std::memcpy(&values_[begin.symbol], views_[begin.source].data, sizeof(int64_t));
  evaluate(plan_.exprs, begin.symbol, values_.data());
  require_assumptions(begin.symbol);
}

void Executor::attach_memory(int64_t stage, Memory& memory, std::span<void* const> inputs,
                             std::span<Tensor> outputs) {
  const Stage& begin = plan_.stages[stage];
  const Stage& end = plan_.stages[stage + 1];
  std::byte* arena = memory.reserve(arena_bytes_[stage]);
  for (int64_t at = begin.buffers; at < end.buffers; ++at) {
    const Buffer& buffer = plan_.buffers[at];
    const void* address = nullptr;
    switch (buffer.kind) {
      case Buffer::Kind::kUnused: break;
      case Buffer::Kind::kArena: address = arena + offsets_[at]; break;
      case Buffer::Kind::kInput: address = inputs[buffer.index]; break;
      case Buffer::Kind::kConstant: address = plan_.constants[buffer.index].data(); break;
      case Buffer::Kind::kLiteral: address = &buffer.index; break;
      case Buffer::Kind::kOutput:
        address = room_for(views_[plan_.outputs[buffer.index]], buffer.index, outputs[buffer.index]);
    }
    addresses_[at] = static_cast<std::byte*>(const_cast<void*>(address));
  }
  for (int64_t at = begin.views; at < end.views; ++at) {
    const PlannedView& view = plan_.views[at];
    // In integers, because an empty view may start outside its buffer.
    const auto offset = static_cast<uintptr_t>(numbers_[view.numbers]) * element_size(view.dtype);
    views_[at].data =
        std::bit_cast<std::byte*>(reinterpret_cast<uintptr_t>(addresses_[view.buffer]) + offset);
  }
}

void Executor::run_steps(int64_t stage, Context& context) {
  const Step* step = plan_.steps.data() + plan_.stages[stage].steps;
  const Step* const end = plan_.steps.data() + plan_.stages[stage + 1].steps;
  try {
    for (; step != end; ++step) {
      context.stop_if_cancelled();
      if (step->run != nullptr) step->run(context, args_.data() + step->operands);
    }
  } catch (const Error& error) {
    fail("{}\n  in {}", error.what(), step->origin);
  }
}

std::vector<Tensor> Executor::run(Workspace& workspace, std::span<void* const> inputs) {
  std::vector<Tensor> outputs(plan_.outputs.size());
  run(workspace.context, workspace.arenas, inputs, outputs);
  return outputs;
}

void Executor::run(Context& context, std::vector<Memory>& arenas, std::span<void* const> inputs,
                   std::span<Tensor> outputs) {
  const int64_t stages = std::ssize(plan_.stages) - 1;
  while (std::ssize(arenas) < stages) arenas.emplace_back();
  for (int64_t stage = 0; stage < stages; ++stage) {
    if (stage > 0) {
      read_symbol(stage);
      lay_out(stage);
    }
    attach_memory(stage, arenas[stage], inputs, outputs);
    run_steps(stage, context);
  }
}

int64_t Executor::arena_bytes() const {
  int64_t total = 0;
  for (const int64_t bytes : arena_bytes_) total += bytes;
  return total;
}

}  // namespace taper
