#include "kernels/quantized/integer_product.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>

#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

// Visits each of the strip's sums, less what the zero of its row adds, with its row's coding and column's
// block.
template <class Visit>
void for_each_sum(const Strip& strip, const Visit& visit) {
  for (int64_t row = 0; row < strip.rows; ++row) {
    const RowCoding& coding = strip.a.codings[(strip.first_row + row) * strip.a.coding_stride];
    uint32_t* const sums = static_cast<uint32_t*>(strip.sums) + row * kStripColumns;
    for (int64_t first = 0; first < strip.columns; first += kBlockColumns) {
      const std::byte* const block = strip.matrix.block((strip.first_column + first) / kBlockColumns);
      for (int64_t lane = 0; lane < kBlockColumns; ++lane) {
        uint32_t code_sum = 0;
        std::memcpy(&code_sum, block + (kBlockColumns + lane) * 4, 4);
        sums[first + lane] -= static_cast<uint32_t>(coding.zero) * code_sum;
        visit(sums[first + lane], coding, reinterpret_cast<const float*>(block) + lane);
      }
    }
  }
}

void add_minima(const Strip& strip) {
  const int64_t minima = strip.matrix.minima_offset() / 4;
  for_each_sum(strip, [&](uint32_t& sum, const RowCoding& coding, const float* head) {
    const float value = static_cast<float>(static_cast<int32_t>(sum)) * head[0] +
                        static_cast<float>(coding.sum) * head[minima];
    sum = std::bit_cast<uint32_t>(value * coding.scale);
  });
}

void store_sums(const Strip& strip, const StripEnd& end) {
  for_each_sum(strip, [](uint32_t& /*sum*/, const RowCoding& /*coding*/, const float* /*head*/) {});
  for (int64_t row = 0; row < strip.rows; ++row) {
    std::memcpy(end.out + (strip.first_row + row) * end.out_stride * 4,
                static_cast<int32_t*>(strip.sums) + row * kStripColumns, strip.columns * 4);
  }
}

// They arrive while the strip is summed.
void prefetch_results(const Strip& strip, const StripEnd& end, int64_t element) {
  for (int64_t row = strip.first_row; row < strip.first_row + strip.rows; ++row) {
    for (int64_t at = 0; at < strip.columns * element; at += kAlignment)
      __builtin_prefetch(end.out + row * end.out_stride * element + at, 0, 2);
  }
}

UnitStrips::Panel unit_panel(const Strip& strip) {
  const IntegerMatrix& matrix = strip.matrix;
  const std::byte* const first = matrix.block(strip.first_column / kBlockColumns);
  const int64_t bytes = ceil_div(strip.columns, kBlockColumns) * matrix.block_bytes;
  return {first + matrix.codes_offset,
          strip.columns,
          kUnitWords,
          matrix.block_bytes / 4,
          {reinterpret_cast<intptr_t>(first + bytes), bytes}};
}

// The sums are the same either way.
bool repays_unit(const Cpu& cpu, int64_t rows, int64_t depth) {
  constexpr int64_t kFewestRows = 8;
  constexpr int64_t kShortestDepth = 24;
  return !kIsMicrocontroller && rows >= kFewestRows && depth >= kShortestDepth && matrix_unit(cpu) != nullptr;
}

}  // namespace

IntegerWork::IntegerWork(const Context& context, int64_t rows, int64_t columns, int64_t depth,
                         bool has_whole_rows, int64_t groups)
    : room_floats(has_whole_rows && repays_unit(context.cpu, rows, depth)
                      ? UnitRoom::floats(rows, columns, ceil_div(depth, 4))
                      : 0),
      cost(groups *
           (room_floats > 0 ? unit_cost(rows, columns, depth / 4) : integer_cost(rows, columns, depth))),
      blocks(unit_blocks(context, rows, columns, cost, groups)) {
  if (room_floats > 0) return;
  blocks.prefer_rows(ceil_div(useful_tasks(context, cost), groups), context.workers(),
                     context.cpu.uses_any(cpu::kByteDots & ~cpu::kArmDots) ? kTallByteTile : kShortByteTile);
}

ByteRows rows_in(float* spare, int64_t rows, const Product& product) {
  const int64_t groups = matrix_of(product).groups;
  auto* const codings = reinterpret_cast<RowCoding*>(spare);
  return {reinterpret_cast<uint8_t*>(codings + rows * groups), round_up(product.depth + 16, 4), codings,
          groups};
}

void quantize_rows(QuantizeRowFunction& quantize, const Product& product, int64_t rows, const ByteRows& to) {
  for (int64_t row = 0; row < rows; ++row) {
    quantize(product.a + row * product.a_stride, product.depth, matrix_of(product),
             const_cast<uint8_t*>(to.row(row)), to.codings + row * to.coding_stride);
  }
}

void sum_rows(const ByteRows& a, int64_t rows, int64_t run) {
  for (int64_t row = 0; row < rows; ++row) {
    RowCoding& coding = a.codings[row];
    coding.sum = static_cast<int32_t>(-coding.zero * run * a.segments);
    for (int64_t segment = 0; segment < a.segments; ++segment) {
      for (const uint8_t byte : std::span(a.row(row) + a.segment_offsets[segment], run)) coding.sum += byte;
    }
  }
}

void multiply_bytes(const Cpu& cpu, StripFunction& sum, const Product& product, const ByteRows& a,
                    const ProductBlock& block, UnitRoom room, DType out_dtype, const ByteEnds& bytes) {
  static_assert(kStripColumns == kUnitStripColumns && kStripRows <= kUnitStripRows);
  alignas(64) int32_t sums[(kIsMicrocontroller ? kStripRows : kUnitStripRows) * kStripColumns];
  const IntegerMatrix& matrix = matrix_of(product);
  Strip strip{matrix, a, cpu.features() & cpu::kByteDots};
  std::optional<UnitStrips> unit;
  const bool has_unit = !kIsMicrocontroller && room.data != nullptr;
  if (has_unit) {
    unit.emplace(cpu, &MatrixUnit::multiply_bytes,
                 RowRuns{a.data, false, a.stride, matrix.group / a.segments, a.offsets, a.segment_offsets,
                         a.segments, a.suits_tiles},
                 block, product.columns, room);
  }
  const bool is_whole = &sum == &sum_whole_rows[cpu];
  const int64_t element = out_dtype == DType::kUInt8 ? 1 : 4;
  Term moved[kMaxTerms];
  StripEnd end;
  end.sums_are_floats = !is_whole || strip.matrix.any_minima;
  end.bytes = bytes;
  end.out_stride = product.out_stride;
  end.out_dtype = out_dtype;
  const int64_t panels = ceil_div(block.columns, kStripColumns);
  for (int64_t panel = 0; panel < panels; ++panel) {
    const int64_t offset = (product.backwards ? panels - 1 - panel : panel) * kStripColumns;
    strip.first_column = block.first_column + offset;
    strip.columns = std::min(kStripColumns, block.columns - offset);
    const int64_t start = block.first_row * product.out_stride + strip.first_column;
    end.epilogue = product.epilogue.from(block.first_row, strip.first_column, moved);
    if (bytes.addend != nullptr) end.bytes.addend = bytes.addend + start;
    end.out = reinterpret_cast<std::byte*>(product.out) + start * element;
    begin_columns[cpu](strip, end);
    for (int64_t next = 0; next < block.rows;) {
      strip.first_row = next;
      strip.rows = std::min(has_unit ? kUnitStripRows : kStripRows, block.rows - next);
      if constexpr (!kIsMicrocontroller) prefetch_results(strip, end, element);
      const UnitStrips::Run all = {next, strip.rows, 0};
      if (!has_unit) {
        for (int64_t row = 0; row < (strip.rows == 1 ? 1 : kStripRows); ++row)
          strip.starts[row] = a.row(next + std::min(row, strip.rows - 1));
        strip.sums = sums;
        sum(strip);
        next += strip.rows;
      }
      for (const UnitStrips::Run& run :
           has_unit ? unit->sum(next, unit_panel(strip), sums) : std::span(&all, 1)) {
        strip.first_row = run.first_row;
        strip.rows = run.rows;
        strip.sums = sums + run.line * kStripColumns;
        if (is_whole && matrix.any_minima) add_minima(strip);
        out_dtype == DType::kInt32 ? store_sums(strip, end) : finish_strip[cpu](strip, end);
      }
    }
  }
}

}  // namespace taper::kernels
