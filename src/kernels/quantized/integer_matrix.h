// Weights of 8 or 4 bits, packed for integer products.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/context.h"
#include "core/view.h"

namespace taper::kernels {

inline constexpr int64_t kBlockColumns = 16;
inline constexpr int64_t kMaxGroup = 32;

// Sums this long fit 32 bits.
inline constexpr int64_t kMaxInt8Depth = 1 << 16;

// What decides a packed matrix's layout. A weight is `code * scale + minimum`.
struct IntegerCoding {
  int64_t bits = 8;
  int64_t group = 0;  // of the depth, that shares a scale: 8, 16 or 32, or for 8 bits 0, the whole
  int64_t run = 0;    // the depth comes in runs this long, each filled up to a multiple of 4; or 0, in one
  bool short_scales = false;  // bfloat16 holds them exactly; for 4 bits
  bool has_minima = false;
};

// Packed weights begin with one of these for each matrix. A matrix is a run of blocks of 16 columns, and a
// block is its groups and then a trailer:
//
//            a group                                                    the trailer
//   8 bits   scales, the codes' sums, [minima], codes [depth / 4][16][4]   a byte for each 4 of the depth
//   4 bits   scales, [minima], pairs of codes + 8, [depth / 8][16][4]      each column's sum of weights
//
// Without VNNI, neighbouring products are added in 16 bits, and then those of two quads. A byte of the
// trailer says where that could overflow.
struct alignas(64) IntegerMatrix {
  static constexpr std::byte kLargePair{1};
  static constexpr std::byte kLargeWithLastQuad{2};

  IntegerMatrix(const IntegerCoding& coding, int64_t depth);

  const std::byte* block(int64_t index) const {
    return reinterpret_cast<const std::byte*>(this) + data + index * block_bytes;
  }
  int64_t minima_offset() const { return codes_offset - kBlockColumns * 4; }
  int64_t trailer_offset() const { return groups * group_bytes; }

  int64_t data = 0;  // from here
  int64_t block_bytes;
  int64_t group_bytes;
  int64_t codes_offset;  // in a group
  int64_t group;         // filled up
  int64_t groups;
  bool is_narrow;  // 4 bits
  bool short_scales;
  bool any_minima = false;  // that are not zero
};

inline constexpr int64_t kIntegerMatrixFloats = sizeof(IntegerMatrix) / sizeof(float);

// The weights `(codes - zeros) * scales + minima`. `codes` is [matrices, columns, depth], and the others are
// [matrices, columns, groups] in float32, all with any strides.
struct CodedWeights {
  View codes;         // int8 or uint8; or float32 weights, which then get a scale for each column here
  int64_t least = 0;  // of the codes, for 4 bits
  View scales{};
  View zeros{};
  View minima{};
};

// How many floats pack_integers writes.
int64_t packed_integers_size(const IntegerCoding& coding, int64_t matrices, int64_t columns, int64_t depth);

void pack_integers(Context& context, const IntegerCoding& coding, const CodedWeights& weights, float* packed);

}  // namespace taper::kernels
