// What the formats of integer weights share. Product::b is an IntegerMatrix.
#pragma once

#include "kernels/products/matrix_unit.h"
#include "kernels/quantized/integer_tiles.h"

namespace taper::kernels {

inline const IntegerMatrix& matrix_of(const Product& product) {
  return *reinterpret_cast<const IntegerMatrix*>(product.b);
}

inline int64_t integer_matrix_size(const WeightShape& /*shape*/) { return kIntegerMatrixFloats; }

inline int64_t integer_cost(int64_t rows, int64_t columns, int64_t depth) {
  return product_cost(rows, columns, depth + 32) / 2;
}

// How the products of a layer's groups are shared out.
struct IntegerWork {
  // Whole rows, which are those of sum_whole_rows, may go to a matrix unit.
  IntegerWork(const Context& context, int64_t rows, int64_t columns, int64_t depth,
              bool has_whole_rows = false, int64_t groups = 1);

  // A worker's room starts with these floats.
  UnitRoom room(float* memory, bool is_filled) const {
    return {room_floats > 0 ? memory : nullptr, is_filled};
  }

  int64_t room_floats;  // 0 without the unit
  int64_t cost;
  ProductBlocks blocks;
};

// Room for the bytes and codings of a row, in groups of any size.
constexpr int64_t spare_row_floats(int64_t depth) {
  return (depth + 16) / 4 + 1 + (depth / 8 + 1) * int64_t{sizeof(RowCoding) / sizeof(float)};
}

// So many rows in such room.
ByteRows rows_in(float* spare, int64_t rows, const Product& product);

// Rounds so many rows from Product::a on.
void quantize_rows(QuantizeRowFunction& quantize, const Product& product, int64_t rows, const ByteRows& to);

// Fills in the sum of each row's one coding, which only weights with minima need. `run` bytes of a segment
// count.
void sum_rows(const ByteRows& a, int64_t rows, int64_t run);

// On the calling thread. `a` starts at the block's first row. With room, the matrix unit does what `sum`
// would.
void multiply_bytes(const Cpu& cpu, StripFunction& sum, const Product& product, const ByteRows& a,
                    const ProductBlock& block, UnitRoom room = {}, DType out_dtype = DType::kFloat32,
                    const ByteEnds& bytes = {});

}  // namespace taper::kernels
