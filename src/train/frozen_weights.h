// A frozen weight that a gradient passes through is multiplied by both ways round. Packed for each way, a
// large model would take twice its size again, and a quantised one many times.
#pragma once

namespace taper {

// Has each such product read the weight where it lies, or widen it for that moment. The current graph must
// have no dead nodes.
void stream_frozen_weights();

// Whether the current graph has many constants of 8 bits or fewer.
bool has_quantized_weights();

}  // namespace taper
