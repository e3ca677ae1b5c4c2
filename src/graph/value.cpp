#include "graph/value.h"

#include "core/fail.h"
#include "graph/graph.h"

namespace taper {
namespace {

template <class T>
Arg list_of(std::span<const T> items) {
  const Arg list = Arg::list(items.size());
  std::ranges::copy(items, list.items().begin());
  return list;
}

}  // namespace

void append_text(std::string& out, const TensorType& type) { append(out, "{}{}", type.dtype, type.shape); }

void append_text(std::string& out, Value value) { append_text(out, value.type()); }

int64_t wrap_dim(int64_t dim, int64_t rank) {
  const int64_t count = std::max<int64_t>(rank, 1);
  if (dim < -count || dim >= count) fail("dimension {} is out of range for a tensor with {}", dim, rank);
  return dim < 0 ? dim + count : dim;
}

SymInt Value::size(int64_t dim) const {
  if (rank() == 0) fail("a zero-dimensional tensor has no dimension {}", dim);
  return shape()[wrap_dim(dim, rank())];
}

Arg::Arg(std::string_view text)
    : kind_(Kind::kString),
      count_(static_cast<uint32_t>(text.size())),
      text_(Tracer::current().region().copy(text).data()) {}

Arg::Arg(Device device) : Arg(list(2)) {
  kind_ = Kind::kDevice;
  items_[0] = device.type;
  items_[1] = device.index;
}

Arg::Arg(std::span<const SymInt> sizes) : Arg(list_of(sizes)) {}
Arg::Arg(std::span<const int64_t> numbers) : Arg(list_of(numbers)) {}
Arg::Arg(Values tensors) : Arg(list_of(tensors)) {}

Arg Arg::pointing_to(const void* object) {
  Arg arg;
  arg.kind_ = Kind::kPointer;
  arg.pointer_ = object;
  return arg;
}

Arg Arg::list(size_t count) {
  Arg arg;
  arg.kind_ = Kind::kList;
  arg.count_ = static_cast<uint32_t>(count);
  arg.items_ = Tracer::current().region().array<Arg>(count).data();
  return arg;
}

Shape Arg::shape() const {
  Shape shape;
  for (const Arg& item : items()) shape.push_back(item.size());
  return shape;
}

Ints Arg::integers() const {
  Ints integers;
  for (const Arg& item : items()) integers.push_back(item.integer());
  return integers;
}

}  // namespace taper
