#include "device/image.h"

namespace taper::device {
namespace {

uint64_t take_number(const uint8_t*& packed) {
  uint64_t number = 0;
  for (int shift = 0;; shift += 7) {
    number |= static_cast<uint64_t>(*packed & 0x7F) << shift;
    if (*packed++ < 0x80) return number;
  }
}

uint64_t take_count(const uint8_t*& packed, uint64_t start, uint64_t most) {
  return start < most ? start : most + take_number(packed);
}

}  // namespace

Image& unpack_image(const uint8_t* packed, uint64_t* words, int64_t count) {
  uint64_t distance = 0;
  for (uint64_t* word = words; word < words + count;) {
    const uint8_t head = *packed++;
    for (uint64_t left = take_count(packed, head & PieceHead::kMostWords, PieceHead::kMostWords); left > 0;
         --left)
      *word++ = lengthened(take_number(packed));
    uint64_t left = take_count(packed, head >> PieceHead::kLengthShift, PieceHead::kMostLength);
    if ((head & PieceHead::kNewDistance) != 0) distance = take_number(packed);
    for (; left > 0; --left, ++word) *word = *(word - distance);
  }
  asm volatile("" : : : "memory");  // from here on the words have their rows' types
  Image& image = *reinterpret_cast<Image*>(words);
  Plan* plan = image.first_plan();
  for (ptrdiff_t at = 0; at < image.plans; ++at, plan = plan_after(*plan)) convert_indices<false>(*plan);
  return image;
}

}  // namespace taper::device
