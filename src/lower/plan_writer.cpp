#include "lower/plan_writer.h"

#include <utility>

#include "core/memory.h"
#include "kernels/layout/copy.h"

namespace taper {
namespace {

void copy_step(Context& context, const KernelArg* args) {
  kernels::copy(context, *static_cast<const View*>(args[0].data), *static_cast<const View*>(args[1].data));
}

}  // namespace

PlanWriter::PlanWriter() : plan_(std::make_unique<Plan>()) { begin_stage(-1, -1); }

PlanWriter::~PlanWriter() = default;

Place PlanWriter::add_buffer(const TensorType& type, const Ints& order, Buffer::Kind kind, int64_t index) {
  const int64_t step = std::ssize(plan_->steps);
  plan_->buffers.push_back({kind, index, product(type.shape) * element_size(type.dtype), step, step});
  return {std::ssize(plan_->buffers) - 1, dense_layout(type.shape, order)};
}

void PlanWriter::begin_step(KernelFunction* run) {
  plan_->steps.push_back({run, std::ssize(plan_->operands), origin_ != nullptr ? *origin_ : Origin()});
}

void PlanWriter::add_operand(Operand::Kind kind, int64_t first, int64_t count, const void* pointer) {
  plan_->operands.push_back({kind, first, count, pointer});
}

int64_t PlanWriter::add_view(const TensorType& type, const Place& place) {
  plan_->views.push_back(
      {place.buffer, std::ssize(plan_->numbers), static_cast<int32_t>(type.shape.size()), type.dtype});
  plan_->numbers.push_back(place.layout.offset);
  for (const SymInt size : type.shape) plan_->numbers.push_back(size);
  for (const SymInt stride : place.layout.strides) plan_->numbers.push_back(stride);
  int64_t& last_step = plan_->buffers[place.buffer].last_step;
  last_step = std::max(last_step, std::ssize(plan_->steps) - 1);
  return std::ssize(plan_->views) - 1;
}

void PlanWriter::add_tensor(const TensorType& type, const Place& place) {
  add_operand(Operand::Kind::kViews, add_view(type, place), 1);
}

void PlanWriter::add_number(SymInt number) {
  add_operand(Operand::Kind::kNumbers, std::ssize(plan_->numbers), 1);
  plan_->numbers.push_back(number);
}

void PlanWriter::add_bytes(std::string_view bytes) {
  plan_->bytes.resize(round_up(std::ssize(plan_->bytes), alignof(int64_t)));
  add_operand(Operand::Kind::kBytes, std::ssize(plan_->bytes), std::ssize(bytes));
  plan_->bytes += bytes;
}

void PlanWriter::copy(const TensorType& type, const Place& from, const Place& to) {
  begin_step(copy_step);
  add_tensor(type, from);
  add_tensor(type, to);
}

void PlanWriter::move(const TensorType& type, const Place& from, const Place& to) {
  if (from.layout.offset.is(0) && same_strides(type.shape, from.layout, to.layout) &&
      known(plan_->buffers[from.buffer].bytes == plan_->buffers[to.buffer].bytes)) {
    moves_.push_back({std::ssize(plan_->steps), from.buffer, to.buffer});
  }
  copy(type, from, to);
}

void PlanWriter::write_back(const TensorType& type, const Place& from, const Place& input) {
  // This is no use of the input's old content.
  const int64_t last_read = plan_->buffers[input.buffer].last_step;
  move(type, from, input);
  plan_->buffers[input.buffer].last_step = last_read;
}

void PlanWriter::begin_stage(int64_t symbol, int64_t view) {
  const Plan& plan = *plan_;
  plan_->stages.push_back({std::ssize(plan.steps), std::ssize(plan.buffers), std::ssize(plan.views),
                           std::ssize(plan.numbers), symbol, view});
}

void PlanWriter::remove_moves() {
  std::vector<Buffer>& buffers = plan_->buffers;
  // For each buffer: the one that has taken its place, and the input that its content ends up in, or -1.
  std::vector<int64_t> actual(buffers.size());
  std::vector<int64_t> destination(buffers.size());
  for (int64_t at = 0; at < std::ssize(buffers); ++at) {
    actual[at] = at;
    destination[at] = buffers[at].kind == Buffer::Kind::kInput ? at : -1;
  }
  for (size_t at = moves_.size(); at-- > 0;) {
    if (destination[moves_[at].from] < 0) destination[moves_[at].from] = destination[moves_[at].to];
  }
  for (const Move& move : moves_) {
    const int64_t from = actual[move.from];
    Buffer& source = buffers[from];
    Buffer& target = buffers[move.to];
    const bool is_temporary = source.kind == Buffer::Kind::kArena;
    if (target.kind == Buffer::Kind::kInput) {
      if (from == move.to) plan_->steps[move.step].run = nullptr;
      continue;
    }
    if (target.kind == Buffer::Kind::kOutput) {
      // An output is allocated when its sizes are known, which is in the last stage.
      if (!is_temporary || from < plan_->stages.back().buffers) continue;
      source.kind = target.kind;
      source.index = target.index;
    } else if (source.last_step != move.step || !(is_temporary || from == destination[move.to])) {
      continue;
    }
    source.last_step = std::max(source.last_step, target.last_step);
    target.kind = Buffer::Kind::kUnused;
    actual[move.to] = from;
    plan_->steps[move.step].run = nullptr;
  }
  for (PlannedView& view : plan_->views) view.buffer = actual[view.buffer];
}

std::unique_ptr<Plan> PlanWriter::finish() {
  remove_moves();
  begin_stage(-1, -1);
  plan_->exprs = Symbols::current().table();
  plan_->assumptions = Symbols::current().assumptions();
  return std::move(plan_);
}

}  // namespace taper
