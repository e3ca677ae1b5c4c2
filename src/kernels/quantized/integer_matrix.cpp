#include "kernels/quantized/integer_matrix.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <new>

#include "kernels/products/matrix_unit.h"
#include "kernels/quantized/integer_tiles.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

constexpr int64_t kLineBytes = kBlockColumns * 4;

// One column of one matrix.
struct SourceColumn {
  template <class T>
  const T* start(const View& view) const {
    return view.as<T>() + matrix * view.strides[0] + column * view.strides[1];
  }
  float parameter(const View& view, int64_t group, float absent) const {
    return view.data == nullptr ? absent : start<float>(view)[group * view.strides[2]];
  }

  // What is taken off a code to store it.
  int32_t shift() const {
    if (coding.bits == 4) return static_cast<int32_t>(weights.least) + 8;
    return weights.codes.dtype == DType::kUInt8 ? 128 : 0;
  }
  float minimum(int64_t group) const {
    if (!coding.has_minima) return 0;
    const float steps = static_cast<float>(shift()) - parameter(weights.zeros, group, 0);
    return (steps == 0 ? 0 : steps * parameter(weights.scales, group, 1)) +
           parameter(weights.minima, group, 0);
  }

  const IntegerCoding& coding;
  const CodedWeights& weights;
  int64_t matrix;
  int64_t column;
};

// Neighbours then add up to 128 at most, so that no product of this column needs the slowest way.
ByteStep step_of_floats(const float* weights, int64_t stride, int64_t depth) {
  float largest = 0;
  for (int64_t k = 0; k < depth; ++k) {
    const float weight = weights[k * stride];
    const float pair = k % 2 == 1 ? weight + weights[(k - 1) * stride] : 0;
    const float magnitude = std::max(std::abs(weight), std::abs(pair));
    if (magnitude > largest || std::isnan(magnitude)) largest = magnitude;
  }
  return byte_step(largest / 127);
}

// Whether some bytes times these add up to more than 16 bits hold.
bool is_large(const std::array<int32_t, 4>& codes) {
  int32_t sum = 0;
  int32_t magnitudes = 0;
  for (const int32_t code : codes) {
    sum += code;
    magnitudes += std::abs(code);
  }
  return magnitudes + std::abs(sum) > 2 * 128;
}

template <class T>
void put_field(std::byte* line, int64_t lane, T value) {
  std::memcpy(line + lane * sizeof(T), &value, sizeof(T));
}

// `code(k)` is what to store, from -128 or -8 on.
template <class Code>
void pack_column(const IntegerMatrix& matrix, const SourceColumn& source, float own_scale, const Code& code,
                 std::byte* block) {
  const int64_t lane = source.column % kBlockColumns;
  const int64_t depth = source.weights.codes.shape[2];
  const int64_t length = source.coding.group != 0 ? source.coding.group : depth;
  const int64_t run = source.coding.run != 0 ? source.coding.run : length;
  std::byte* const trailer = block + matrix.trailer_offset();
  double total = 0;
  for (int64_t group = 0; group < matrix.groups; ++group) {
    std::byte* const head = block + group * matrix.group_bytes;
    auto* to = reinterpret_cast<uint8_t*>(head + matrix.codes_offset) + lane * 4;
    int64_t quad = group * matrix.group / 4;
    int32_t sum = 0;
    std::array<int32_t, 4> last{};
    for (int64_t first = group * length; first < (group + 1) * length; first += run) {
      for (int64_t k = 0; k < run; k += 4, ++quad) {
        std::array<int32_t, 4> codes{};
        for (int64_t at = 0; at < std::min<int64_t>(4, run - k); ++at)
          sum += codes[at] = code(first + k + at);
        const int upper = matrix.is_narrow ? static_cast<int>(quad % 2) : 0;
        for (int at = 0; at < 4; ++at)
          to[at] |= static_cast<uint8_t>(matrix.is_narrow ? (codes[at] + 8) << (4 * upper) : codes[at]);
        if (!matrix.is_narrow || upper == 1) to += kLineBytes;
        if (matrix.is_narrow) continue;
        for (const int at : {0, 2}) {
          if (is_large({codes[at], codes[at + 1], 0, 0})) trailer[quad] |= IntegerMatrix::kLargePair;
          if (k % 8 != 0 && is_large({codes[at], codes[at + 1], last[at], last[at + 1]}))
            trailer[quad] |= IntegerMatrix::kLargeWithLastQuad;
        }
        last = codes;
      }
    }
    const float scale = source.parameter(source.weights.scales, group, own_scale);
    const float minimum = source.minimum(group);
    total += static_cast<double>(scale) * sum + static_cast<double>(minimum) * static_cast<double>(length);
    if (matrix.short_scales)
      put_field(head, lane, static_cast<uint16_t>(std::bit_cast<uint32_t>(scale) >> 16));
    if (!matrix.short_scales) put_field(head, lane, scale);
    if (!matrix.is_narrow) put_field(head + kLineBytes, lane, sum);
    if (source.coding.has_minima) put_field(head + matrix.minima_offset(), lane, minimum);
  }
  if (matrix.is_narrow) put_field(trailer, lane, static_cast<float>(total));
}

void pack_any_column(const IntegerMatrix& matrix, const SourceColumn& source, std::byte* block) {
  const View& codes = source.weights.codes;
  const int64_t stride = codes.strides[2];
  if (codes.dtype == DType::kFloat32) {
    const auto* const weights = source.start<float>(codes);
    const ByteStep step = step_of_floats(weights, stride, codes.shape[2]);
    const auto code = [&](int64_t k) {
      return step.inverse == 0 ? 0 : static_cast<int32_t>(std::lrint(weights[k * stride] * step.inverse));
    };
    return pack_column(matrix, source, step.size, code, block);
  }
  // The difference fits a signed byte, so the codes' own signedness does not matter.
  const auto* const bytes = source.start<uint8_t>(codes);
  const int32_t shift = source.shift();
  const auto code = [&](int64_t k) { return int32_t{static_cast<int8_t>(bytes[k * stride] - shift)}; };
  pack_column(matrix, source, 1, code, block);
}

}  // namespace

IntegerMatrix::IntegerMatrix(const IntegerCoding& coding, int64_t depth)
    : is_narrow(coding.bits == 4), short_scales(coding.short_scales) {
  const int64_t run = coding.run != 0 ? coding.run : depth;
  group = coding.group != 0 ? coding.group : depth / run * round_up(run, 4);
  groups = coding.group != 0 ? depth / coding.group : 1;
  codes_offset = (short_scales ? kLineBytes / 2 : kLineBytes) + (is_narrow ? 0 : kLineBytes) +
                 (coding.has_minima ? kLineBytes : 0);
  group_bytes = codes_offset + kBlockColumns * group * coding.bits / 8;
  block_bytes = round_up(trailer_offset() + (is_narrow ? kLineBytes : groups * group / 4), kAlignment);
}

int64_t packed_integers_size(const IntegerCoding& coding, int64_t matrices, int64_t columns, int64_t depth) {
  const int64_t bytes = ceil_div(columns, kBlockColumns) * IntegerMatrix(coding, depth).block_bytes;
  // A matrix unit reads whole tiles, and meets what is past the depth with zeros.
  return matrices * (kIntegerMatrixFloats + bytes / 4) + (kUnitLines - 1) * kUnitWords;
}

void pack_integers(Context& context, const IntegerCoding& coding, const CodedWeights& weights,
                   float* packed) {
  const int64_t count = weights.codes.shape[0];
  const int64_t columns = weights.codes.shape[1];
  const int64_t blocks = ceil_div(columns, kBlockColumns);
  auto* const matrices = reinterpret_cast<IntegerMatrix*>(packed);
  std::fill_n(packed, count * kIntegerMatrixFloats, 0.0F);
  for (int64_t at = 0; at < count; ++at) {
    IntegerMatrix& matrix = *new (matrices + at) IntegerMatrix(coding, weights.codes.shape[2]);
    matrix.data = (count - at) * int64_t{sizeof(IntegerMatrix)} + at * blocks * matrix.block_bytes;
    for (int64_t item = 0; coding.has_minima && !matrix.any_minima && item < columns * matrix.groups; ++item)
      matrix.any_minima =
          SourceColumn{coding, weights, at, item / matrix.groups}.minimum(item % matrix.groups) != 0;
  }
  for_each_item(context, count * blocks, 64 * weights.codes.numel(), [&](int64_t item, int) {
    const IntegerMatrix& matrix = matrices[item / blocks];
    auto* const block = const_cast<std::byte*>(matrix.block(item % blocks));
    std::memset(block, 0, matrix.block_bytes);
    const int64_t first = item % blocks * kBlockColumns;
    for (int64_t column = first; column < std::min(first + kBlockColumns, columns); ++column)
      pack_any_column(matrix, {coding, weights, item / blocks, column}, block);
  });
}

}  // namespace taper::kernels
