#include "compile/plan_rows.h"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <numeric>

#include "core/memory.h"

namespace taper::compile {
namespace {

constexpr int64_t kWord = sizeof(int64_t);

template <class Row>
std::vector<Row> rows_of(const Table<Row>& table) {
  return {table.begin(), table.end()};
}

bool reads_rows(const Expr& expr) { return expr.op != ExprOp::kSymbol && expr.op != ExprOp::kLiteral; }

// append_to() spells out each row's words.
static_assert(sizeof(Expr) == 3 * kWord && sizeof(Check) == 3 * kWord && sizeof(Buffer) == 5 * kWord &&
              sizeof(PlannedView) == 3 * kWord && sizeof(Operand) == 3 * kWord && sizeof(Step) == 2 * kWord &&
              sizeof(Stage) == 6 * kWord);

template <class High>
int64_t halves(int32_t low, High high) {
  return static_cast<uint32_t>(low) | static_cast<int64_t>(high) << 32;
}

}  // namespace

void WordBlock::begin_table(int64_t head, size_t rows) {
  words[head] = (size() - head) * kWord;
  words[head + 1] = static_cast<int64_t>(rows);
}

PlanRows::PlanRows(const Plan& plan)
    : body_state_bytes(plan.body_state_bytes),
      exprs(rows_of(plan.exprs)),
      symbols(rows_of(plan.symbols)),
      checks(rows_of(plan.checks)),
      numbers(rows_of(plan.numbers)),
      buffers(rows_of(plan.buffers)),
      views(rows_of(plan.views)),
      operands(rows_of(plan.operands)),
      bytes(plan.bytes.begin(), plan.bytes.end()),
      steps(rows_of(plan.steps)),
      stages(rows_of(plan.stages)),
      outputs(rows_of(plan.outputs)) {}

SymInt PlanRows::add_expr(ExprOp op, SymInt a, SymInt b) {
  if (op == ExprOp::kSymbol) symbols.push_back(std::ssize(exprs));
  exprs.push_back({op, a, b});
  return SymInt::of_row(std::ssize(exprs) - 1);
}

void PlanRows::add_check(SymInt condition, std::string_view message) {
  bytes.resize(round_up(std::ssize(bytes), kWord));
  checks.push_back({condition, -1, std::ssize(bytes)});
  bytes.append(message).push_back('\0');
}

void PlanRows::drop_unused_exprs() {
  const auto for_each_use = [&](const auto& visit) {
    for (Check& check : checks) visit(check.condition);
    for (SymInt& number : numbers) visit(number);
    for (Buffer& buffer : buffers) visit(buffer.bytes);
  };
  std::vector<bool> is_used(exprs.size());
  const auto mark = [&](SymInt size) {
    if (!size.is_constant()) is_used[size.row()] = true;
  };
  for_each_use(mark);
  for (const int64_t row : symbols) is_used[row] = true;
  for (size_t row = exprs.size(); row-- > 0;) {
    if (!is_used[row] || !reads_rows(exprs[row])) continue;
    mark(exprs[row].a);
    mark(exprs[row].b);
  }
  std::vector<int64_t> places(exprs.size());
  const auto move = [&](SymInt& size) {
    if (!size.is_constant()) size = SymInt::of_row(places[size.row()]);
  };
  int64_t kept = 0;
  for (size_t row = 0; row < exprs.size(); ++row) {
    if (!is_used[row]) continue;
    Expr& expr = exprs[places[row] = kept++] = exprs[row];
    if (!reads_rows(expr)) continue;
    move(expr.a);
    move(expr.b);
  }
  exprs.resize(kept);
  for_each_use(move);
  const auto move_row = [&](int64_t& row) { row = row < 0 ? row : places[row]; };
  for (int64_t& row : symbols) move_row(row);
  for (Check& check : checks) move_row(check.known_after);
  for (Stage& stage : stages) move_row(stage.symbol);
}

void PlanRows::tidy_buffers() {
  std::vector<size_t> first_views(buffers.size(), views.size());
  for (size_t at = views.size(); at-- > 0;) first_views[views[at].buffer] = at;
  // Those of the arena keep their order, which is that of their first steps.
  size_t next = views.size();
  for (size_t at = buffers.size(); at-- > 0;) {
    if (buffers[at].kind == Buffer::Kind::kArena) first_views[at] = next = std::min(next, first_views[at]);
  }
  std::vector<int64_t> order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  for (size_t stage = 0; stage + 1 < stages.size(); ++stage) {
    std::ranges::stable_sort(order.begin() + stages[stage].buffers, order.begin() + stages[stage + 1].buffers,
                             {}, [&](int64_t at) { return first_views[at]; });
  }
  std::vector<Buffer> sorted;
  std::vector<int64_t> places(buffers.size());
  int64_t step = 0;
  for (const int64_t at : order) {
    places[at] = std::ssize(sorted);
    Buffer& buffer = sorted.emplace_back(buffers[at]);
    if (buffer.kind == Buffer::Kind::kArena) {
      step = buffer.first_step;
    } else {
      buffer = {buffer.kind, buffer.index, buffer.kind == Buffer::Kind::kConstant ? 0 : buffer.bytes, step,
                step};
    }
  }
  buffers = std::move(sorted);
  for (PlannedView& view : views) view.buffer = places[view.buffer];
}

void PlanRows::append_to(WordBlock& block) const {
  const int64_t start = block.size();
  block.words.resize(start + sizeof(Plan) / kWord);
  const auto table = [&](size_t member, const auto& rows) -> const auto& {
    block.begin_table(start + static_cast<int64_t>(member) / kWord, rows.size());
    return rows;
  };
  for (const Expr& row : table(offsetof(Plan, exprs), exprs))
    block.add({static_cast<int64_t>(row.op), row.a.bits(), row.b.bits()});
  for (const int64_t row : table(offsetof(Plan, symbols), symbols)) block.add({row});
  for (const Check& row : table(offsetof(Plan, checks), checks))
    block.add({row.condition.bits(), row.known_after, row.message});
  for (const SymInt row : table(offsetof(Plan, numbers), numbers)) block.add({row.bits()});
  for (const Buffer& row : table(offsetof(Plan, buffers), buffers))
    block.add({static_cast<int64_t>(row.kind), row.index, row.bytes.bits(), row.first_step, row.last_step});
  for (const PlannedView& row : table(offsetof(Plan, views), views))
    block.add({row.buffer, row.numbers, halves(row.rank, row.dtype)});
  for (const Operand& row : table(offsetof(Plan, operands), operands))
    block.add({static_cast<int64_t>(row.kind), row.first, row.count});
  table(offsetof(Plan, bytes), bytes);
  const int64_t first = block.size();
  block.words.resize(first + ceil_div(std::ssize(bytes), kWord));
  std::memcpy(block.words.data() + first, bytes.data(), bytes.size());
  for (const Step& row : table(offsetof(Plan, steps), steps))
    block.add({halves(row.kernel, row.takes_scratch), row.operands});
  for (const Stage& row : table(offsetof(Plan, stages), stages))
    block.add({row.steps, row.buffers, row.views, row.numbers, row.symbol, row.source});
  for (const int64_t row : table(offsetof(Plan, outputs), outputs)) block.add({row});
  block.words[start + offsetof(Plan, block_bytes) / kWord] = (block.size() - start) * kWord;
  block.words[start + offsetof(Plan, body_state_bytes) / kWord] = body_state_bytes;
}

}  // namespace taper::compile
