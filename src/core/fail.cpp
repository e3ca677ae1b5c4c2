#include "core/fail.h"

namespace taper {

void fail_with(const char* pattern, std::initializer_list<Piece> pieces) {
  throw Error(join_pieces(pattern, pieces));
}

int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) fail("a size is too large: {} + {}", a, b);
  return sum;
}

int64_t checked_mul(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) fail("a size is too large: {} * {}", a, b);
  return product;
}

}  // namespace taper
