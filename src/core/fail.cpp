#include "core/fail.h"

#include <exception>

namespace taper {
namespace {

bool is_handling_shortage() try {
  if (std::current_exception() != nullptr) throw;
  return false;
} catch (const OutOfMemory&) {
  return true;
} catch (...) {
  return false;
}

}  // namespace

void fail_with(const char* pattern, std::initializer_list<Piece> pieces) {
  const std::string message = join_pieces(pattern, pieces);
  if (is_handling_shortage()) throw OutOfMemory(message);
  throw Error(message);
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
