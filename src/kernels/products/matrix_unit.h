// A processor's unit that multiplies whole tiles of bytes or of bfloat16s, such as Intel's AMX. A tile is 16
// lines of 16 words, and a word is four bytes or two bfloat16s that are neighbours along the depth.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/products/product.h"

namespace taper::kernels {

inline constexpr int64_t kUnitLines = 16;
inline constexpr int64_t kUnitWords = 16;
inline constexpr int64_t kUnitLineBytes = 4 * kUnitWords;

// A strip of a result is summed and then finished, while its sums are in L1.
inline constexpr int64_t kUnitStripRows = 2 * kUnitLines;
inline constexpr int64_t kUnitStripColumns = 4 * kUnitWords;

// Rows in runs, as in TileOperands. The elements are floats, which get rounded to pairs, or else bytes.
struct RowRuns {
  int64_t start(int64_t row) const { return offsets != nullptr ? offsets[row] : row * stride; }

  const void* data;
  bool has_floats;
  int64_t stride;
  int64_t run;
  const int64_t* offsets = nullptr;
  const int64_t* segment_offsets = &kOneSegment;
  int64_t segments = 1;

  // Says that bytes are read where they lie. Runs are then whole lines, most offsets are `stride` apart, and
  // a tile of such rows can be read from any of them on.
  bool in_place = false;
};

// How far apart gathered rows of so many words are. An odd number of lines spreads them over the cache's
// sets.
constexpr int64_t gathered_stride(int64_t words) { return round_up(words, kUnitWords) | kUnitWords; }

// sums = a @ b, or with `accumulates` they are added. Whole tiles are read and written, whatever the rows and
// columns are. Strides and offsets count bytes.
struct UnitProduct {
  int64_t rows;  // up to kUnitStripRows
  int64_t columns;
  int64_t steps;  // the lines in a segment of a row

  const std::byte* a[2];  // the first row of each tile
  int64_t a_stride;
  const int64_t* segment_offsets = &kOneSegment;
  int64_t segments = 1;

  const std::byte* b;
  int64_t b_stride;
  int64_t block_stride;  // from 16 columns to the next

  std::byte* sums;
  int64_t sums_stride;
  bool accumulates = false;

  Product::Ahead ahead{};
};

struct UnitSettings {
  alignas(64) std::byte bytes[64];
};

struct MatrixUnit {
  using Multiply = void (*)(const UnitProduct& product);

  // A thread multiplies only between these two. Another library may have set the unit up once for the thread,
  // so they keep its settings.
  void (*enter)(UnitSettings& found);
  void (*leave)(const UnitSettings& found);

  // Joins the runs of each row in [first, first + count), and fills it up with zeros to whole lines. It may
  // write one line more.
  void (*gather)(const RowRuns& from, int64_t first, int64_t count, float* to, int64_t to_stride);

  Multiply multiply_bytes;  // unsigned in `a` and signed in `b`, with sums in int32
  Multiply multiply_pairs;
};

extern const MatrixUnit kAmx;

// Null if there is none to use.
const MatrixUnit* matrix_unit(const Cpu& cpu);

// The time that a product of so many words takes, as product_cost counts it.
inline int64_t unit_cost(int64_t rows, int64_t columns, int64_t words) {
  return product_cost(rows + kUnitLines, columns, words + 4 * kUnitWords) / 4;
}

// `cost` is that of all the groups.
ProductBlocks unit_blocks(const Context& context, int64_t rows, int64_t columns, int64_t cost,
                          int64_t groups = 1);

// Memory for the gathered rows of one of those blocks.
struct UnitRoom {
  static int64_t floats(int64_t rows, int64_t columns, int64_t words);

  float* data = nullptr;
  bool is_filled = false;  // by an earlier block of the same rows
};

// Holds the unit while the calling thread sums the strips of a block, from the top down in each panel.
class UnitStrips {
 public:
  // The operand `b` of one strip.
  struct Panel {
    const void* data;
    int64_t columns;
    int64_t line_words;
    int64_t block_words;  // from 16 columns to the next
    Product::Ahead next;
  };

  // Rows of the block, whose sums lie together from this line on.
  struct Run {
    int64_t first_row;
    int64_t rows;
    int64_t line;
  };

  // `a` starts at the block's first row, and `columns` is the whole product's.
  UnitStrips(const Cpu& cpu, MatrixUnit::Multiply MatrixUnit::*multiply, const RowRuns& a,
             const ProductBlock& block, int64_t columns, UnitRoom room);
  UnitStrips(const UnitStrips&) = delete;
  UnitStrips& operator=(const UnitStrips&) = delete;
  ~UnitStrips() { unit_.leave(found_); }

  // Sums a strip from `row` on, and moves that past it. `sums` is [kUnitStripRows][kUnitStripColumns],
  // aligned.
  std::span<const Run> sum(int64_t& row, const Panel& b, void* sums);

 private:
  std::span<const Run> lay_tiles(int64_t& row, UnitProduct& product);
  std::span<const Run> gather_tiles(int64_t& row, UnitProduct& product);

  UnitSettings found_;
  const MatrixUnit& unit_;
  MatrixUnit::Multiply multiply_;
  RowRuns a_;
  int64_t rows_;
  float* room_;
  bool keeps_rows_;  // otherwise each strip takes the last one's place
  bool fetches_;
  int64_t gathered_;
  Run runs_[kIsMicrocontroller ? 1 : kUnitStripRows];
};

}  // namespace taper::kernels
