#include "quantize/rounding.h"

#include <algorithm>
#include <array>

#include "core/half.h"

namespace taper::quant {
namespace {

float dot(const float* a, const float* b, int64_t count) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t at = 0; at < count; ++at) sum += a[at] * b[at];
  return sum;
}

}  // namespace

Rounder::Rounder(const Layer& layer, const Feedback& feedback)
    : layer_(layer),
      feedback_(feedback),
      errors_(layer.channels),
      carried_(layer.depth),
      misses_(layer.depth) {}

template <class Choose>
void Rounder::round(const Row& row, int64_t first_channel, const Choose& choose) {
  const int64_t channels = layer_.channels;
  const int64_t taps = layer_.depth / channels;
  for (int64_t tap = 0, at = 0; tap < taps; ++tap) {
    for (int64_t channel = 0; channel < channels; ++channel, ++at) {
      const int64_t earlier = channel % kBlock;
      const float of_channels = feedback_.of_channels.empty()
                                    ? 0
                                    : dot(&feedback_.of_channels[(first_channel + channel) * kBlock],
                                          &errors_[channel - earlier], earlier);
      const float of_taps =
          feedback_.of_taps.empty() ? 0 : dot(&feedback_.of_taps[tap * taps], &carried_[channel * taps], tap);
      const float wanted = row.weights[at] - of_channels - of_taps;
      const float chosen = choose(at, wanted);
      errors_[channel] = chosen - row.weights[at];
      carried_[channel * taps + tap] = errors_[channel] + of_channels;
      misses_[at] = chosen - wanted;
    }
  }
}

float Rounder::to_int8(const Row& row, int64_t first_channel, int8_t* codes) {
  const bool has_sets = layer_.multiplies_matrices();
  const float scale = int8_scale(row, has_sets ? layer_.run : 0);
  const float limit = has_sets ? kSetLimit : kNoSetLimit;
  std::array<SetRoom, 2> rooms{};
  int64_t in_run = 0;
  round(row, first_channel, [&](int64_t at, float wanted) {
    if (in_run % 8 == 0) rooms.fill({limit, limit});
    float above = 0;
    float below = 0;
    for (int64_t later = in_run + 1; later % 8 != 0 && later < layer_.run; ++later) {
      const float x = set_of(later) == set_of(in_run) ? row.weights[at + later - in_run] : 0;
      above += positive_part(x);
      below += positive_part(-x);
    }
    const float code = rooms[set_of(in_run)].take(wanted / scale, above / scale, below / scale);
    in_run = in_run + 1 == layer_.run ? 0 : in_run + 1;
    // An overflow among huge weights gives a NaN.
    codes[at] = std::isnan(code) ? int8_t{0} : static_cast<int8_t>(code);
    return static_cast<float>(codes[at]) * scale;
  });
  return scale;
}

template <class Store>
void Rounder::round_groups(const Row& row, int64_t first_channel, float least, uint16_t* scales,
                           const Store& store) {
  float scale = 0;
  round(row, first_channel, [&](int64_t at, float wanted) {
    if (at % kGroup == 0) {
      scale = group_scale(row, at, least);
      scales[at / kGroup] = to_bfloat16(scale);
    }
    const float code = scale == 0 || std::isnan(wanted) ? 0 : group_code(wanted / scale, least);
    store(at, code);
    return code * scale;
  });
}

void Rounder::to_int8_groups(const Row& row, int64_t first_channel, int8_t* codes, uint16_t* scales) {
  round_groups(row, first_channel, -128, scales,
               [&](int64_t at, float code) { codes[at] = static_cast<int8_t>(code); });
}

void Rounder::to_int4(const Row& row, int64_t first_channel, uint8_t* codes, uint16_t* scales) {
  constexpr int64_t kHalf = kGroup / 2;
  round_groups(row, first_channel, -8, scales, [&](int64_t at, float code) {
    const auto nibble = static_cast<uint8_t>(code + 8);
    uint8_t& byte = codes[at / kGroup * kHalf + at % kHalf];
    byte = at % kGroup < kHalf ? nibble : byte | nibble << 4;
  });
}

}  // namespace taper::quant
