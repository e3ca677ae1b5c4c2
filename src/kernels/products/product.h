// The matrix product that GEMM, convolution, attention and recurrent layers share.
#pragma once

#include <cstdint>

#include "core/context.h"
#include "kernels/products/epilogue.h"
#include "kernels/simd_level.h"

namespace taper::kernels {

struct TileSet;

inline constexpr int64_t kOneSegment = 0;

// out = epilogue(a @ b).
struct Product {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;  // of each segment

  // As in TileOperands.
  const float* a = nullptr;
  int64_t a_stride = 0;
  const int64_t* row_offsets = nullptr;
  const int64_t* segment_offsets = &kOneSegment;
  int64_t segments = 1;

  // As pack_panels writes it, unless `panel_stride` is set. Then panels start that far apart, their rows are
  // `b_stride` apart, and whole vectors must be readable.
  const float* b = nullptr;
  int64_t b_stride = 0;
  int64_t panel_stride = 0;

  Epilogue epilogue{};
  float* out = nullptr;
  int64_t out_stride = 0;

  // Adds what `out` holds to the sums, before the epilogue.
  bool accumulates = false;

  // Walks the panels from the last to the first, to start with those that the last product left in cache.
  bool backwards = false;

  // Says that b's rows go on past the depth, and that the next product wants those.
  bool b_goes_on = false;

  // Says that there is one row of one segment however many threads there are, which frees the order of its
  // sums. It does not go with `accumulates`.
  bool lone_row = false;

  // For operands that are not float32: their tiles, and room for kDepthBlock rows of a panel if those need
  // it.
  const TileSet* tiles = nullptr;
  float* spare = nullptr;

  // Memory to fetch meanwhile, in place of what follows b. It is for products of one block of depth.
  struct Ahead {
    int64_t address;
    int64_t bytes;
  } ahead{};
};

// A part of a product's result. It starts at a multiple of kMaxPanelWidth columns.
struct ProductBlock {
  int64_t first_row;
  int64_t rows;
  int64_t first_column;
  int64_t columns;
};

inline constexpr int64_t kMaxBlockRows = kIsMicrocontroller ? 16 : 240;

// Splits a result into blocks whose rows of `a` stay in cache: at least `wanted` of them, if it can.
class ProductBlocks {
 public:
  ProductBlocks(int64_t rows, int64_t columns, int64_t wanted);

  // For weights that are cheaper to read than a's rows are to share. If there are enough rows, each worker
  // keeps to its own, which the layer before left in its cache.
  void prefer_rows(int64_t wanted, int64_t workers, int64_t tile_rows);

  int64_t count() const { return row_blocks_ * column_blocks_; }
  ProductBlock operator[](int64_t index) const;

 private:
  int64_t rows_;
  int64_t columns_;
  int64_t row_blocks_;
  int64_t column_blocks_;
  int64_t tile_rows_;
  bool by_columns_;  // a thread's tasks are neighbours, so it keeps to its part of that operand
};

// The time that a product takes, in multiply-adds. With few rows, that is the time to read b.
inline int64_t product_cost(int64_t rows, int64_t columns, int64_t depth) {
  return (rows + 4) * round_up(columns, 16) * (depth + 4);
}

// On the calling thread. `row_offsets` start at the block's first row.
void multiply(const Cpu& cpu, const Product& product, const ProductBlock& block);

inline void multiply(const Cpu& cpu, const Product& product) {
  multiply(cpu, product, {0, product.rows, 0, product.columns});
}

// On as many threads as it is worth. There are no `row_offsets`.
void multiply(Context& context, const Product& product);

}  // namespace taper::kernels
