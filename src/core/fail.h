// Throws taper::Error with a message built as by text().
#pragma once

#include "core/text.h"
#include "taper/error.h"

namespace taper {

struct OutOfMemory : Error {
  using Error::Error;
};

// While an OutOfMemory is being handled this throws another, so that adding to a message keeps its kind.
[[noreturn]] void fail_with(const char* pattern, std::initializer_list<Piece> pieces);

template <class... Args>
[[noreturn, gnu::always_inline]] inline void fail(const char* pattern, const Args&... args) {
  fail_with(pattern, {Piece(args)...});
}

// Arithmetic on numbers that came from a file or a caller: overflow is an Error.
int64_t checked_add(int64_t a, int64_t b);
int64_t checked_mul(int64_t a, int64_t b);

}  // namespace taper
