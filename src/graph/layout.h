// Where a tensor's elements lie in memory. It serves both PyTorch's logical strides and taper's own.
#pragma once

#include "graph/value.h"

namespace taper {

struct Layout {
  SymInt offset = 0;
  Shape strides;
};

// Packed without gaps, with `order` listing the dimensions from the outermost in. By default that is 0, 1, 2,
// ...
Layout dense_layout(const Shape& shape, const Ints& order = {});

// The dimensions by falling stride, at likely sizes. Empty if the tensor is broadcast, which says nothing of
// order.
Ints memory_order(const Shape& shape, const Layout& layout);

// Whether the strides are provably equal wherever they matter.
bool same_strides(const Shape& shape, const Layout& a, const Layout& b);

// Follows views back to the value whose memory they share, and gives the layout that `value` has if that one
// is contiguous. It stops at a reshape that needs a copy.
struct ViewSource {
  Value root;
  Layout layout;
};
ViewSource view_source(Value value);

}  // namespace taper
