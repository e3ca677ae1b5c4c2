#include "kernels/products/matrix_unit.h"

#include <algorithm>

#include "kernels/tasks.h"

namespace taper::kernels {

const MatrixUnit* matrix_unit(const Cpu& cpu) {
#ifdef __x86_64__
  if (cpu.emulated_unit == nullptr && cpu.may_use_amx()) return &kAmx;
#endif
  return cpu.emulated_unit;
}

ProductBlocks unit_blocks(const Context& context, int64_t rows, int64_t columns, int64_t cost,
                          int64_t groups) {
  ProductBlocks blocks(rows, columns, ceil_div(useful_tasks(context, cost), groups));
  blocks.prefer_rows(0, context.workers(), kUnitLines);
  return blocks;
}

int64_t UnitRoom::floats(int64_t rows, int64_t columns, int64_t words) {
  const int64_t most = columns > kUnitStripColumns ? kMaxBlockRows : kUnitStripRows;
  return round_up(std::min(rows, most), kUnitLines) * gathered_stride(words) + kUnitWords;
}

UnitStrips::UnitStrips(const Cpu& cpu, MatrixUnit::Multiply MatrixUnit::*multiply, const RowRuns& a,
                       const ProductBlock& block, int64_t columns, UnitRoom room)
    : unit_(*matrix_unit(cpu)),
      multiply_(unit_.*multiply),
      a_(a),
      rows_(block.rows),
      room_(room.data),
      keeps_rows_(columns > kUnitStripColumns),
      // Later blocks find the weights in the cache, and two strips get them sooner by the processor's own
      // fetching.
      fetches_(block.first_row < kMaxBlockRows && block.rows > 2 * kUnitStripRows),
      gathered_(room.is_filled && keeps_rows_ ? block.rows : 0) {
  unit_.enter(found_);
}

// A tile may run over the padding between two lines of an image, whose sums are dropped.
std::span<const UnitStrips::Run> UnitStrips::lay_tiles(int64_t& row, UnitProduct& product) {
  const int64_t* const offsets = a_.offsets;
  const int64_t stride = a_.stride;
  Run* end = runs_;
  int64_t next = row;
  for (int64_t tile = 0; tile < 2 && next < rows_; ++tile) {
    const int64_t origin = offsets[next];
    product.a[tile] = static_cast<const std::byte*>(a_.data) + origin;
    for (int64_t line = 0; line < kUnitLines && next < rows_; ++line) {
      const int64_t most = std::min(kUnitLines - line, rows_ - next);
      int64_t count = 0;
      while (count < most && offsets[next + count] == origin + (line + count) * stride) ++count;
      if (count == 0) continue;
      const Run run = {next, count, tile * kUnitLines + line};
      const bool continues = end != runs_ && end[-1].line + end[-1].rows == run.line;
      if (continues) {
        end[-1].rows += count;
      } else {
        *end++ = run;
      }
      next += count;
      line += count;
    }
  }
  row = next;
  product.rows = end[-1].line + end[-1].rows;
  product.steps = a_.run / kUnitLineBytes;
  product.a_stride = a_.stride;
  product.segment_offsets = a_.segment_offsets;
  product.segments = a_.segments;
  return {runs_, end};
}

std::span<const UnitStrips::Run> UnitStrips::gather_tiles(int64_t& row, UnitProduct& product) {
  const int64_t words = ceil_div(a_.segments * a_.run, a_.has_floats ? 2 : 4);
  const int64_t stride = gathered_stride(words);
  float* const a = room_ + (keeps_rows_ ? row * stride : 0);
  product.rows = std::min(kUnitStripRows, rows_ - row);
  if (row >= gathered_) {
    unit_.gather(a_, row, product.rows, a, stride);
    gathered_ = row + product.rows;
  }
  product.steps = ceil_div(words, kUnitWords);
  product.a_stride = 4 * stride;
  product.a[0] = reinterpret_cast<std::byte*>(a);
  product.a[1] = product.a[0] + kUnitLines * product.a_stride;
  runs_[0] = {row, product.rows, 0};
  row += product.rows;
  return {runs_, 1};
}

std::span<const UnitStrips::Run> UnitStrips::sum(int64_t& row, const Panel& b, void* sums) {
  UnitProduct product;
  product.columns = b.columns;
  product.b = static_cast<const std::byte*>(b.data);
  product.b_stride = 4 * b.line_words;
  product.block_stride = 4 * b.block_words;
  product.sums = static_cast<std::byte*>(sums);
  product.sums_stride = 4 * kUnitStripColumns;
  const int64_t first_row = row;
  const std::span<const Run> runs = a_.in_place ? lay_tiles(row, product) : gather_tiles(row, product);
  // Between them, a panel's strips fetch the next one.
  if (fetches_)
    product.ahead = {b.next.address + b.next.bytes * first_row / rows_,
                     b.next.bytes * (row - first_row) / rows_};
  multiply_(product);
  return runs;
}

}  // namespace taper::kernels
