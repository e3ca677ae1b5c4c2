// A processor's unit that multiplies whole tiles of bytes or of bfloat16s, such as Intel's AMX. A tile is 16
// lines of 16 words, and a word is four bytes or two bfloat16s that are neighbours along the depth.
#pragma once

#include <cstdint>

#include "kernels/products/product.h"

namespace taper::kernels {

inline constexpr int64_t kUnitLines = 16;
inline constexpr int64_t kUnitWords = 16;

// A strip of a result is summed and then finished, while its sums are in L1.
inline constexpr int64_t kUnitStripRows = 2 * kUnitLines;
inline constexpr int64_t kUnitStripColumns = 4 * kUnitWords;

// Rows in runs, as in TileOperands, but of any element.
struct RowRuns {
  int64_t start(int64_t row) const { return offsets != nullptr ? offsets[row] : row * stride; }

  const void* data;
  int64_t stride;
  int64_t run;
  const int64_t* offsets = nullptr;
  const int64_t* segment_offsets = &kOneSegment;
  int64_t segments = 1;
};

// How far apart gathered rows of so many words are. An odd number of lines spreads them over the cache's
// sets.
constexpr int64_t gathered_stride(int64_t words) { return round_up(words, kUnitWords) | kUnitWords; }

// The unit's code for one kind of word.
struct UnitRoutines {
  // Joins the runs of each row in [first, first + count), and fills it up with zeros to whole lines. It
  // may write one line more.
  void (*gather)(const RowRuns& from, int64_t first, int64_t count, float* to, int64_t to_stride);

  // The depth counts words, and is whole lines. A panel is 16 columns. There is no epilogue, and whole tiles
  // are read and written, whatever the rows and columns are.
  void (*multiply)(const Product& product);
};

struct MatrixUnit {
  // A thread multiplies only between these two. Other libraries may use the unit outside them.
  void (*enter)();
  void (*leave)();

  UnitRoutines bytes;  // unsigned in `a` and signed in `b`, with sums in int32
  UnitRoutines pairs;  // gathered from floats, which are rounded
};

extern const MatrixUnit kAmx;

// Null if there is none to use.
const MatrixUnit* matrix_unit();

// For tests: an emulation that takes its place until null is given. Weights packed before cannot be used
// after.
void emulate_matrix_unit(const MatrixUnit* emulation);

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
    Product::Ahead ahead;
  };

  // `a` starts at the block's first row, and `columns` is the whole product's.
  UnitStrips(const UnitRoutines MatrixUnit::*kind, const RowRuns& a, int64_t rows, int64_t columns,
             int64_t words, UnitRoom room);
  UnitStrips(const UnitStrips&) = delete;
  UnitStrips& operator=(const UnitStrips&) = delete;
  ~UnitStrips() { unit_.leave(); }

  // `sums` is [kUnitStripRows][kUnitStripColumns], aligned.
  void sum(int64_t first_row, const Panel& b, void* sums);

 private:
  const MatrixUnit& unit_;
  const UnitRoutines& routines_;
  RowRuns a_;
  int64_t rows_;
  int64_t words_;
  float* room_;
  bool keeps_rows_;  // otherwise each strip takes the last one's place
  int64_t gathered_;
};

}  // namespace taper::kernels
