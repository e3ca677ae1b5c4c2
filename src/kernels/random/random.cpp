#include "kernels/random/random.h"

#include "kernels/ranges.h"

namespace taper::kernels {
namespace {

// Calls put(stream, position) for each of `words` positions.
template <class Put>
void for_each_word(Context& context, int64_t words, const Put& put) {
  constexpr int64_t kWorkPerWord = 8;
  const RandomStream stream = RandomStream::draw(context.random);
  for_ranges(context, words, words * kWorkPerWord, [&](int64_t first, int64_t last, int /*worker*/) {
    const RandomStream own = stream;
    for (int64_t at = first; at < last; ++at) put(own, at);
  });
}

float unit_float(uint64_t bits) {
  return static_cast<float>(static_cast<int32_t>(bits & 0xffffff)) * 0x1p-24F;
}

}  // namespace

void fill_random(Context& context, float* out, int64_t count) {
  for_each_word(context, ceil_div(count, 2), [=](RandomStream stream, int64_t at) {
    const uint64_t bits = stream.at(at);
    out[2 * at] = unit_float(bits >> 40);
    if (2 * at + 1 < count) out[2 * at + 1] = unit_float(bits >> 8);
  });
}

void fill_random(Context& context, double* out, int64_t count) {
  for_each_word(context, count, [=](RandomStream stream, int64_t at) { out[at] = stream.real_at(at); });
}

void fill_random(Context& context, int64_t* out, int64_t count) {
  for_each_word(context, count,
                [=](RandomStream stream, int64_t at) { out[at] = static_cast<int64_t>(stream.at(at)); });
}

}  // namespace taper::kernels
