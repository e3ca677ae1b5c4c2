// Variants of a program that compute only the logits that generation reads.
#pragma once

#include <cstdint>
#include <memory>

#include "api/model_impl.h"

namespace taper {

enum class Logits : uint8_t {
  kNone,  // the call is made for its writes
  kLast,  // those of the last position
};

// The logits are the first output, and the others are dropped. `base` edits the graph first, if it is set.
std::shared_ptr<const Variant> with_logits(Logits wanted, std::shared_ptr<const Variant> base);

}  // namespace taper
