// The SIMD routines under integer products. The integer sums are exact, and so the same at every level.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/products/stored_rows.h"
#include "kernels/quantized/integer_matrix.h"
#include "kernels/simd_level.h"

namespace taper::kernels {

// A strip of a result is summed and then finished, while its sums are in L1.
inline constexpr int64_t kStripRows = kIsMicrocontroller ? 2 : 24;
inline constexpr int64_t kStripColumns = 64;

inline constexpr int kTallByteTile = 6;
inline constexpr int kShortByteTile = 4;

struct ByteStep {
  float size;
  float inverse;
};

// What is not finite makes NaNs of all that it meets.
inline ByteStep byte_step(float size) {
  // Below this, the inverse would overflow.
  constexpr float kSmallest = 1e-38F;
  if (!std::isfinite(size)) return {NAN, 0};
  return size < kSmallest ? ByteStep{0, 0} : ByteStep{size, 1 / size};
}

// Of a row of activations, or of one group of it, whose values are (byte - zero) * scale.
struct RowCoding {
  float scale;
  int32_t zero;
  int32_t sum;  // of byte - zero; beside weights of 4 bits, of the bytes alone
};

// A product's first operand. Its bytes are unsigned, but signed beside weights of 4 bits.
struct ByteRows {
  const uint8_t* row(int64_t at) const { return data + (offsets != nullptr ? offsets[at] : at * stride); }

  const uint8_t* data = nullptr;
  int64_t stride = 0;
  RowCoding* codings = nullptr;
  int64_t coding_stride = 0;  // between rows

  // As in TileOperands. Only a matrix of one group has them.
  const int64_t* offsets = nullptr;
  const int64_t* segment_offsets = &kOneSegment;
  int64_t segments = 1;
  bool suits_tiles = false;  // see RowRuns::in_place
};

struct Strip {
  const IntegerMatrix& matrix;
  const ByteRows& a;
  CpuFeatures dots;       // those of cpu::kByteDots that are there
  int64_t first_row = 0;  // in `a`
  int64_t rows = 0;
  int64_t first_column = 0;
  int64_t columns = 0;
  const uint8_t* starts[kStripRows]{};  // of its rows, and then of the last again
  void* sums = nullptr;                 // [kStripRows][kStripColumns], aligned
};

// The first gives the products of the bytes and the codes, in int32. The second gives those of the values.
using StripFunction = void(const Strip& strip);
TAPER_SIMD_ROUTINE(StripFunction, sum_whole_rows);
TAPER_SIMD_ROUTINE(StripFunction, sum_groups);

// What turns the sums of some columns into results.
struct StripEnd {
  bool sums_are_floats;

  // The weights' scales, and with them the terms that have one number for each column.
  alignas(64) float factors[kStripColumns];
  alignas(64) float addends[kStripColumns];
  alignas(64) int32_t code_sums[kStripColumns];

  // The rest. It and `bytes` start at the first row of `a` and at the first of these columns, as does `out`.
  Epilogue epilogue;
  ByteEnds bytes;
  std::byte* out;
  int64_t out_stride;
  DType out_dtype;
};

// Fills in the arrays, and takes the terms that they stand for off the epilogue.
using BeginColumnsFunction = void(const Strip& strip, StripEnd& end);
TAPER_SIMD_ROUTINE(BeginColumnsFunction, begin_columns);

using FinishStripFunction = void(const Strip& strip, const StripEnd& end);
TAPER_SIMD_ROUTINE(FinishStripFunction, finish_strip);

// These may write up to a vector's lanes past the row. The first leaves the coding's sum out.
using QuantizeRowFunction = void(const float* row, int64_t depth, const IntegerMatrix& matrix, uint8_t* bytes,
                                 RowCoding* codings);
TAPER_SIMD_ROUTINE(QuantizeRowFunction, quantize_whole_row);
TAPER_SIMD_ROUTINE(QuantizeRowFunction, quantize_row_groups);

// Writes the weights of one block from the depth `first` to `last`, both multiples of 8 or the end, as rows
// of floats that are kStripColumns apart.
using WidenBlockFunction = void(const IntegerMatrix& matrix, int64_t block, int64_t first, int64_t last,
                                float* to);
TAPER_SIMD_ROUTINE(WidenBlockFunction, widen_block);

// Writes a row as 16-bit integers, and then the float that they are steps of.
using RoundToShortsFunction = void(const float* row, int64_t depth, float* to);
TAPER_SIMD_ROUTINE(RoundToShortsFunction, round_to_shorts);

// Up to kMaxBlockRows of those, times codes as int8_rows reads them. It leaves the activation out.
using MultiplyShortsFunction = void(const Product& product, const StoredRows& b);
TAPER_SIMD_ROUTINE(MultiplyShortsFunction, multiply_shorts);

// Fills a block, but not its trailer, from the first of `columns` rows that are as int4_rows reads them.
using PackBlockFunction = void(const StoredRows& b, int64_t columns, const IntegerMatrix& matrix,
                               std::byte* block);
TAPER_SIMD_ROUTINE(PackBlockFunction, pack_int4_block);

// Writes a row's signed bytes as the dot products of int4_rows take them, in at most this many floats. There
// are at least kFewestInt4Groups.
inline constexpr int64_t kFewestInt4Groups = 4;
constexpr int64_t arranged_floats(int64_t groups) { return 16 * round_up(groups, kFewestInt4Groups); }
using ArrangeFunction = void(const uint8_t* bytes, const RowCoding* codings, int64_t groups, float* to);
TAPER_SIMD_ROUTINE(ArrangeFunction, arrange_for_int4);

}  // namespace taper::kernels
