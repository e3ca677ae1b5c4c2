#include "lower/plan_writer.h"

#include <cstring>

#include "core/memory.h"
#include "core/sizes/symbols.h"
#include "runtime/steps.h"

namespace taper {
namespace {

// Adds the row unless it is there.
template <class Row>
int64_t place_in(GrowingTable<Row>& table, const Row& row) {
  int64_t at = 0;
  while (at < table.size() && std::memcmp(&table[at], &row, sizeof(Row)) != 0) ++at;
  if (at == table.size()) table.push_back(row);
  return at;
}

// Returns where the bytes begin.
int64_t append_aligned(std::string& block, std::string_view bytes) {
  const int64_t start = round_up(std::ssize(block), alignof(int64_t));
  block.resize(start);
  block += bytes;
  return start;
}

// `member` is a table of the Plan that begins the block.
template <class Row>
void put_table(std::string& block, Table<Row> Plan::*member, std::string_view bytes) {
  const int64_t start = append_aligned(block, bytes);
  Table<Row>& table = reinterpret_cast<Plan*>(block.data())->*member;
  table = {block.data() + start - reinterpret_cast<char*>(&table),
           static_cast<int64_t>(bytes.size() / sizeof(Row))};
}

// The block has room for it, so nothing moves.
template <class Row>
void put_links(std::string& block, std::span<Row>& links, std::string_view bytes) {
  const int64_t start = append_aligned(block, bytes);
  links = {reinterpret_cast<Row*>(block.data() + start), bytes.size() / sizeof(Row)};
}

}  // namespace

PlanWriter::PlanWriter() { begin_stage(-1, -1); }

PlanWriter::~PlanWriter() = default;

Place PlanWriter::add_buffer(const TensorType& type, const Ints& order, Buffer::Kind kind, int64_t index) {
  const int64_t step = plan_.steps.size();
  plan_.buffers.push_back({kind, index, product(type.shape) * element_size(type.dtype), step, step});
  return {plan_.buffers.size() - 1, dense_layout(type.shape, order)};
}

void PlanWriter::begin_step(KernelFunction* run, bool takes_scratch) {
  plan_.steps.push_back(
      {static_cast<int32_t>(place_in(plan_.kernels, run)), takes_scratch, plan_.operands.size()});
  plan_.origins.push_back(origin_ != nullptr ? *origin_ : Origin());
}

void PlanWriter::add_operand(Operand::Kind kind, int64_t first, int64_t count) {
  plan_.operands.push_back({kind, first, count});
}

void PlanWriter::add_object(const void* object) {
  add_operand(Operand::Kind::kObject, plan_.objects.size());
  plan_.objects.push_back(object);
}

uint16_t PlanWriter::link(const kernels::AnyLoop& loop) {
  return static_cast<uint16_t>(place_in(plan_.loops, loop));
}

int64_t PlanWriter::add_view(const TensorType& type, const Place& place) {
  plan_.views.push_back(
      {place.buffer, plan_.numbers.size(), static_cast<int32_t>(type.shape.size()), type.dtype});
  plan_.numbers.push_back(place.layout.offset);
  for (const SymInt size : type.shape) plan_.numbers.push_back(size);
  for (const SymInt stride : place.layout.strides) plan_.numbers.push_back(stride);
  int64_t& last_step = plan_.buffers[place.buffer].last_step;
  last_step = std::max(last_step, plan_.steps.size() - 1);
  return plan_.views.size() - 1;
}

void PlanWriter::add_tensor(const TensorType& type, const Place& place) {
  add_operand(Operand::Kind::kViews, add_view(type, place), 1);
}

void PlanWriter::add_number(SymInt number) {
  add_operand(Operand::Kind::kNumbers, plan_.numbers.size(), 1);
  plan_.numbers.push_back(number);
}

int64_t PlanWriter::store_bytes(std::string_view bytes) {
  const int64_t start = append_aligned(plan_.bytes, bytes);
  plan_.bytes += '\0';
  return start;
}

void PlanWriter::add_bytes(std::string_view bytes) {
  add_operand(Operand::Kind::kBytes, store_bytes(bytes), std::ssize(bytes));
}

void PlanWriter::copy(const TensorType& type, const Place& from, const Place& to) {
  begin_step(copy_step);
  add_tensor(type, from);
  add_tensor(type, to);
}

bool PlanWriter::lie_alike(const TensorType& type, const Place& a, const Place& b) {
  return a.layout.offset.is(0) && b.layout.offset.is(0) && same_strides(type.shape, a.layout, b.layout) &&
         known(plan_.buffers[a.buffer].bytes == plan_.buffers[b.buffer].bytes);
}

void PlanWriter::move(const TensorType& type, const Place& from, const Place& to) {
  if (lie_alike(type, from, to)) moves_.push_back({plan_.steps.size(), from.buffer, to.buffer, true});
  copy(type, from, to);
}

void PlanWriter::may_overwrite(const TensorType& type, const Place& from, const Place& to) {
  // It costs a copy within L1, which only a result too large for that cache repays.
  constexpr int64_t kFewestBytes = 1 << 17;
  if (plan_.buffers[to.buffer].bytes.estimate() >= kFewestBytes && lie_alike(type, from, to))
    moves_.push_back({plan_.steps.size() - 1, from.buffer, to.buffer, false});
}

void PlanWriter::write_back(const TensorType& type, const Place& from, const Place& input) {
  // This is no use of the input's old content.
  const int64_t last_read = plan_.buffers[input.buffer].last_step;
  move(type, from, input);
  plan_.buffers[input.buffer].last_step = last_read;
}

void PlanWriter::begin_stage(int64_t symbol, int64_t view) {
  plan_.stages.push_back(
      {plan_.steps.size(), plan_.buffers.size(), plan_.views.size(), plan_.numbers.size(), symbol, view});
}

void PlanWriter::remove_moves() {
  GrowingTable<Buffer>& buffers = plan_.buffers;
  // For each buffer: the one that has taken its place, and the input that its content ends up in, or -1.
  std::vector<int64_t> actual(buffers.size());
  std::vector<int64_t> destination(buffers.size());
  for (int64_t at = 0; at < buffers.size(); ++at) {
    actual[at] = at;
    destination[at] = buffers[at].kind == Buffer::Kind::kInput ? at : -1;
  }
  for (int64_t at = moves_.size(); at-- > 0;) {
    if (destination[moves_[at].from] < 0) destination[moves_[at].from] = destination[moves_[at].to];
  }
  for (const Move& move : moves_) {
    const int64_t from = actual[move.from];
    Buffer& source = buffers[from];
    Buffer& target = buffers[move.to];
    const bool is_temporary = source.kind == Buffer::Kind::kArena;
    if (target.kind == Buffer::Kind::kUnused) continue;
    if (target.kind == Buffer::Kind::kInput) {
      if (from == move.to) plan_.steps[move.step].kernel = Step::kRemoved;
      continue;
    }
    if (target.kind == Buffer::Kind::kOutput) {
      // An output is allocated when its sizes are known, which is in the last stage.
      if (!is_temporary || from < plan_.stages[plan_.stages.size() - 1].buffers) continue;
      source.kind = target.kind;
      source.index = target.index;
    } else if (source.last_step != move.step || !(is_temporary || from == destination[move.to])) {
      continue;
    }
    source.last_step = std::max(source.last_step, target.last_step);
    target.kind = Buffer::Kind::kUnused;
    actual[move.to] = from;
    if (move.is_copy) plan_.steps[move.step].kernel = Step::kRemoved;
  }
  for (PlannedView& view : plan_.views) view.buffer = actual[view.buffer];
}

std::unique_ptr<HeapPlan> PlanWriter::finish() {
  remove_moves();
  begin_stage(-1, -1);
  const std::vector<Expr>& table = Symbols::current().table();
  const std::string_view exprs(reinterpret_cast<const char*>(table.data()), table.size() * sizeof(Expr));
  GrowingTable<int64_t> symbols;
  for (int64_t row = 0; row < std::ssize(table); ++row) {
    if (table[row].op == ExprOp::kSymbol) symbols.push_back(row);
  }
  GrowingTable<Check> checks;
  for (const Assumption& assumed : Symbols::current().assumptions())
    checks.push_back({assumed.condition, assumed.known_after, store_bytes(assumed.message)});

  auto made = std::make_unique<HeapPlan>();
  std::string block(sizeof(Plan), '\0');
  put_table(block, &Plan::exprs, exprs);
  put_table(block, &Plan::symbols, symbols.bytes);
  put_table(block, &Plan::checks, checks.bytes);
  put_table(block, &Plan::numbers, plan_.numbers.bytes);
  put_table(block, &Plan::buffers, plan_.buffers.bytes);
  put_table(block, &Plan::views, plan_.views.bytes);
  put_table(block, &Plan::operands, plan_.operands.bytes);
  put_table(block, &Plan::bytes, plan_.bytes);
  put_table(block, &Plan::steps, plan_.steps.bytes);
  put_table(block, &Plan::stages, plan_.stages.bytes);
  put_table(block, &Plan::outputs, plan_.outputs.bytes);

  const std::string no_constants(plan_.constant_ids.size() * sizeof(void*), '\0');
  constexpr size_t kMostPadding = 6 * alignof(int64_t);
  std::string& storage = made->storage;
  storage.reserve(block.size() + plan_.kernels.bytes.size() + plan_.loops.bytes.size() +
                  plan_.objects.bytes.size() + no_constants.size() + plan_.origins.bytes.size() +
                  plan_.constant_ids.bytes.size() + kMostPadding);
  storage += block;
  put_links(storage, made->kernels, plan_.kernels.bytes);
  put_links(storage, made->loops, plan_.loops.bytes);
  put_links(storage, made->objects, plan_.objects.bytes);
  put_links(storage, made->constant_data, no_constants);
  put_links(storage, made->origins, plan_.origins.bytes);
  put_links(storage, made->constant_ids, plan_.constant_ids.bytes);
  made->edit().block_bytes = std::ssize(block);
  made->evaluate = evaluate;
  made->plan = &made->edit();
  return made;
}

}  // namespace taper
