#include "graph/define.h"

namespace taper::define_detail {
namespace {

template <class T>
std::span<const T> unbox_all(const Arg& list) {
  const std::span<T> items = Tracer::current().region().array<T>(list.items().size());
  for (size_t at = 0; at < items.size(); ++at) items[at] = unbox(list.items()[at], static_cast<T*>(nullptr));
  return items;
}

}  // namespace

Value unbox(const Arg& arg, Value* /*type*/) {
  return arg.kind() == Arg::Kind::kNumber ? Value(arg.number()) : arg.tensor();
}

Values unbox(const Arg& arg, Values* /*type*/) { return unbox_all<Value>(arg); }
std::span<const SymInt> unbox(const Arg& arg, std::span<const SymInt>* /*type*/) {
  return unbox_all<SymInt>(arg);
}
Dims<double> unbox(const Arg& arg, Dims<double>* /*type*/) { return unbox_all<double>(arg); }
int64_t unbox(const Arg& arg, int64_t* /*type*/) { return arg.integer(); }
SymInt unbox(const Arg& arg, SymInt* /*type*/) { return arg.size(); }
double unbox(const Arg& arg, double* /*type*/) { return arg.number().real(); }
bool unbox(const Arg& arg, bool* /*type*/) { return static_cast<bool>(arg.number().as_bool()); }

Arg box(const TensorType& type) { return Tracer::current().make_value(type); }

}  // namespace taper::define_detail
