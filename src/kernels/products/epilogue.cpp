#include "kernels/products/epilogue.h"

#include <cstring>
#include <utility>

namespace taper::kernels {

Epilogue Epilogue::from(int64_t row, int64_t column, Term* moved) const {
  for (size_t at = 0; at < terms.size(); ++at) {
    const Term& term = terms[at];
    moved[at] = {term.data + row * term.stride + column, term.stride, term.multiplies};
  }
  return {{moved, terms.size()}, min, max, activation};
}

void Epilogue::activate(float* data, int64_t stride, int64_t rows, int64_t columns) const {
  if (activation == nullptr) return;
  if (stride == columns) columns *= std::exchange(rows, 1);
  const int64_t whole = columns & -kLoopGranule;
  const size_t rest_bytes = (columns - whole) * sizeof(float);
  float rest[kLoopGranule] = {};
  for (; rows > 0; --rows, data += stride) {
    activation(data, data, nullptr, nullptr, whole);
    if (rest_bytes == 0) continue;
    activation(rest, std::memcpy(rest, data + whole, rest_bytes), nullptr, nullptr, kLoopGranule);
    std::memcpy(data + whole, rest, rest_bytes);
  }
}

}  // namespace taper::kernels
