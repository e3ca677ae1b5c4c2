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

std::optional<ArenaUse> arena_use(const LinkedPlan& linked, std::span<const std::optional<int64_t>> symbols) {
  const Plan& plan = *linked.plan;
  PartialValues values;
  size_t next = 0;
  for (const Expr& expr : plan.exprs) {
    if (expr.op != ExprOp::kSymbol) {
      values.add_expression(expr);
    } else {
      values.add_symbol(next < symbols.size() ? symbols[next++] : std::nullopt);
    }
  }
  ArenaUse use;
  int64_t largest = 0;
  int64_t peak_step = -1;
  std::vector<ArenaLayout::Block> blocks(plan.buffers.size());
  for (int64_t stage = 0; stage + 1 < plan.stages.size(); ++stage) {
    ArenaLayout layout(blocks.data());
    for (int64_t at = plan.stages[stage].buffers; at < plan.stages[stage + 1].buffers; ++at) {
      const Buffer& buffer = plan.buffers[at];
      if (buffer.kind != Buffer::Kind::kArena) continue;
      const std::optional<int64_t> bytes = values[buffer.bytes];
      if (!bytes || *bytes < 0 || *bytes > kMaxSize) return std::nullopt;
      layout.place(*bytes, buffer.first_step, buffer.last_step);
      use.buffers.push_back({*bytes, buffer.first_step, buffer.last_step});
      if (layout.size() > largest) peak_step = buffer.first_step;
      largest = std::max(largest, layout.size());
    }
    use.bytes = checked_add(use.bytes, layout.size());
  }
  for (const Buffer& buffer : plan.buffers) {
    if (buffer.kind != Buffer::Kind::kArena || buffer.first_step > peak_step || buffer.last_step < peak_step)
      continue;
    const Origin& origin = linked.origins[std::min<int64_t>(buffer.first_step, plan.steps.size() - 1)];
    use.peak.push_back({values[buffer.bytes].value_or(0),
                        {std::string(origin.node), std::string(origin.target), std::string(origin.source)}});
  }
  std::ranges::stable_sort(use.peak, std::greater(), &Report::Held::bytes);
  return use;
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
