#include "check/costs.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "runtime/arena.h"

namespace taper {

int64_t weight_bytes(const Pt2& archive) {
  const Program& program = archive.program();
  Index places;
  std::vector<int64_t> largest;
  for (int64_t at = 0; at < std::ssize(program.inputs); ++at) {
    const ExportedArg& arg = program.graph.inputs[at];
    if (program.inputs[at].role == ExportedInput::Role::kUser || arg.kind != ExportedArg::Kind::kValue)
      continue;
    const ExportedValue& value = program.graph.values[arg.integer];
    auto bytes = static_cast<int64_t>(element_size(value.dtype));
    for (const RecordedSize& size : value.sizes) bytes = checked_mul(bytes, size.value);
    const int64_t place =
        places.insert(as_key(std::array{archive.storage_id(at), value.offset.value}), places.size());
    largest.resize(places.size());
    largest[place] = std::max(largest[place], bytes);
  }
  int64_t total = 0;
  for (const int64_t bytes : largest) total = checked_add(total, bytes);
  return total;
}

std::optional<int64_t> arena_bytes(const Plan& plan, std::span<const std::optional<int64_t>> symbols) {
  PartialValues values;
  size_t next = 0;
  for (const Expr& expr : plan.exprs) {
    if (expr.op != ExprOp::kSymbol) {
      values.add_expression(expr);
    } else {
      values.add_symbol(next < symbols.size() ? symbols[next++] : std::nullopt);
    }
  }
  int64_t total = 0;
  std::vector<ArenaLayout::Block> blocks(plan.buffers.size());
  for (int64_t stage = 0; stage + 1 < plan.stages.size(); ++stage) {
    ArenaLayout layout(blocks.data());
    for (int64_t at = plan.stages[stage].buffers; at < plan.stages[stage + 1].buffers; ++at) {
      const Buffer& buffer = plan.buffers[at];
      if (buffer.kind != Buffer::Kind::kArena) continue;
      const std::optional<int64_t> bytes = values[buffer.bytes];
      if (!bytes || *bytes < 0 || *bytes > kMaxSize) return std::nullopt;
      layout.place(*bytes, buffer.first_step, buffer.last_step);
    }
    total = checked_add(total, layout.size());
  }
  return total;
}

void PartialValues::add_expression(const Expr& expr) {
  if (expr.op == ExprOp::kLiteral) return values_.push_back(expr.a.bits());
  const std::optional<int64_t> a = (*this)[expr.a];
  const std::optional<int64_t> b = (*this)[expr.b];
  values_.push_back(a && b ? std::optional(compute(expr.op, *a, *b)) : std::nullopt);
}

std::optional<int64_t> PartialValues::operator[](SymInt size) const {
  if (size.is_constant()) return size.bits();
  return size.row() < std::ssize(values_) ? values_[size.row()] : std::nullopt;
}

}  // namespace taper
