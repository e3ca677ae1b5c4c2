#include "graph/layout.h"

#include <cstdlib>

#include "graph/graph.h"

namespace taper {

Layout dense_layout(const Shape& shape, const Ints& order) {
  Layout layout{0, shape};
  SymInt stride = 1;
  for (int64_t at = shape.size() - 1; at >= 0; --at) {
    const int64_t dim = order.empty() ? at : order[at];
    layout.strides[dim] = stride;
    if (at > 0) stride = stride * shape[dim];
  }
  return layout;
}

Ints memory_order(const Shape& shape, const Layout& layout) {
  const auto reach = [&](int64_t dim) { return std::abs(layout.strides[dim].estimate()); };
  Ints order;
  for (int64_t dim = 0; dim < shape.size(); ++dim) {
    if (layout.strides[dim].is(0) && !shape[dim].is(1)) return {};
    int64_t at = dim;
    while (at > 0 && reach(order[at - 1]) < reach(dim)) --at;
    order.insert(at, dim);
  }
  return order;
}

bool same_strides(const Shape& shape, const Layout& a, const Layout& b) {
  for (int64_t dim = 0; dim < shape.size(); ++dim) {
    if (!known(a.strides[dim] == b.strides[dim]) && !known(shape[dim] <= 1)) return false;
  }
  return true;
}

ViewSource view_source(Value value) {
  // Callers only look for an optimisation, so a longer chain may as well count as a root.
  Dims<const Node*> views;
  while (value.node().op->role == Role::kView && views.size() < kMaxRank) {
    views.push_back(&value.node());
    value = value.node().operand(0);
  }
  ViewSource source{value, dense_layout(value.shape())};
  for (int64_t at = views.size() - 1; at >= 0; --at) {
    const Node& view = *views[at];
    if (!view.op->view->layout(view, false, source.layout)) {
      source = {view.result(), dense_layout(view.result().shape())};
    }
  }
  return source;
}

}  // namespace taper
