#include "fake/recorded.h"

namespace taper {

bool agrees(Arg value, const ExportedValue& recorded) {
  if (recorded.kind != ExportedValue::Kind::kTensor) return value.kind() == Arg::Kind::kNumber;
  if (value.kind() != Arg::Kind::kTensor) return false;
  const Value tensor = value.tensor();
  if (tensor.dtype() != recorded.dtype) return false;
  int64_t spare = std::ssize(recorded.sizes) - tensor.rank();
  int64_t dim = 0;
  for (const RecordedSize& size : recorded.sizes) {
    const bool is_fixed = size.expression.empty();
    // Before 2.13, PyTorch records an LSTM's states with a dimension of size 1 that they do not have.
    if (spare > 0 && is_fixed && size.value == 1) {
      --spare;
    } else if (dim >= tensor.rank() || (is_fixed && known(tensor.size(dim) != size.value))) {
      return false;
    } else {
      ++dim;
    }
  }
  return dim == tensor.rank();
}

}  // namespace taper
