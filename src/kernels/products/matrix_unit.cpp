#include "kernels/products/matrix_unit.h"

#include <algorithm>
#include <atomic>

#include "core/platform.h"
#include "kernels/simd_level.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

constinit std::atomic<const MatrixUnit*> emulated_unit = nullptr;

}  // namespace

const MatrixUnit* matrix_unit() {
  if (const MatrixUnit* const emulation = emulated_unit) return emulation;
#ifdef __x86_64__
  if (uses_any(cpu::kAmx) && may_use_amx()) return &kAmx;
#endif
  return nullptr;
}

void emulate_matrix_unit(const MatrixUnit* emulation) { emulated_unit = emulation; }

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

UnitStrips::UnitStrips(const UnitRoutines MatrixUnit::*kind, const RowRuns& a, int64_t rows, int64_t columns,
                       int64_t words, UnitRoom room)
    : unit_(*matrix_unit()),
      routines_(unit_.*kind),
      a_(a),
      rows_(rows),
      words_(words),
      room_(room.data),
      keeps_rows_(columns > kUnitStripColumns),
      gathered_(room.is_filled && keeps_rows_ ? rows : 0) {
  unit_.enter();
}

void UnitStrips::sum(int64_t first_row, const Panel& b, void* sums) {
  const int64_t stride = gathered_stride(words_);
  const int64_t rows = std::min(kUnitStripRows, rows_ - first_row);
  float* const a = room_ + (keeps_rows_ ? first_row * stride : 0);
  if (first_row >= gathered_) {
    routines_.gather(a_, first_row, rows, a, stride);
    gathered_ = first_row + rows;
  }
  // Between them, a panel's strips fetch the next one.
  const int64_t share = round_up(b.ahead.bytes / ceil_div(rows_, kUnitStripRows), kAlignment);
  routines_.multiply({.rows = rows,
                      .columns = b.columns,
                      .depth = round_up(words_, kUnitWords),
                      .a = a,
                      .a_stride = stride,
                      .b = static_cast<const float*>(b.data),
                      .b_stride = b.line_words,
                      .panel_stride = b.block_words,
                      .out = static_cast<float*>(sums),
                      .out_stride = kUnitStripColumns,
                      .ahead = {b.ahead.address + share * (first_row / kUnitStripRows), share}});
}

}  // namespace taper::kernels
