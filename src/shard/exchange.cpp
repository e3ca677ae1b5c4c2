#include "shard/exchange.h"

#include <cstring>

#include "core/fail.h"
#include "graph/implement.h"
#include "shard/communicator.h"

namespace taper {
namespace shard {
namespace {

// An argument holds a shard as {dim, blocks, units}, and anything else as an empty list.
Shape cut_numbers(const Placement& placement) {
  return placement.is_shard() ? Shape{placement.dim, placement.blocks, placement.units} : Shape();
}

template <class Numbers>
Placement cut_from(const Numbers& numbers, const Placement& otherwise) {
  if (numbers.empty()) return otherwise;
  return Placement::shard(SymInt(numbers[0]).bits(), numbers[1], SymInt(numbers[2]).bits());
}

// A contiguous tensor, and the pieces that a cut makes of it.
class Pieces {
 public:
  Pieces(const View& tensor, const Placement& cut, int64_t ranks)
      : tensor_(tensor), rows_(cut.blocks.bits()), counts_(ranks) {
    if (tensor.numel() == 0) rows_ = 0;
    if (rows_ == 0) return;
    for (int64_t dim = 0; dim < cut.dim; ++dim) rows_ *= tensor.size(dim);
    for (int64_t rank = 0; rank < ranks; ++rank)
      counts_[rank] = tensor.numel() / cut.units * share_of(cut.units, ranks, rank).count;
  }

  Communicator::Counts counts() const { return counts_; }

  // Between the tensor and its pieces, one after another.
  void pack(std::byte* packed) const {
    for_each_run([&](std::byte* run, size_t at, size_t bytes) { std::memcpy(packed + at, run, bytes); });
  }
  void unpack(const std::byte* packed) const {
    for_each_run([&](std::byte* run, size_t at, size_t bytes) { std::memcpy(run, packed + at, bytes); });
  }

 private:
  template <class Visit>
  void for_each_run(const Visit& visit) const {
    const size_t element = element_size(tensor_.dtype);
    std::byte* first = tensor_.data;
    size_t at = 0;
    for (const int64_t count : counts_) {
      if (count == 0) continue;
      const size_t run = count / rows_ * element;
      const size_t step = tensor_.numel() / rows_ * element;
      for (int64_t row = 0; row < rows_; ++row, at += run) visit(first + row * step, at, run);
      first += run;
    }
  }

  View tensor_;
  int64_t rows_;
  std::vector<int64_t> counts_;
};

TensorType exchange_type(Value x, const Shape& whole, const Shape& /*from*/, const Shape& to,
                         const MeshAxis* axis) {
  return local_type({x.dtype(), whole}, cut_from(to, {}), *axis);
}

void exchange_kernel(Context& context, Dense x, Extents /*whole*/, Extents from, Extents to,
                     const MeshAxis* axis, Dense out) {
  const bool sums = from.empty() && to.empty();
  const auto element = static_cast<int64_t>(element_size(x.dtype));
  const int64_t outgoing_bytes = to.empty() ? 0 : x.numel() * element;
  auto* const outgoing = context.scratch<std::byte>(sums ? 0 : outgoing_bytes + out.numel() * element);
  if (context.measuring) return;
  if (axis->peers == nullptr) fail("this rank is connected to no others");
  Communicator& peers = *axis->peers;
  if (sums) return peers.all_reduce(x.dtype, x.data, out.data, x.numel());
  if (from.empty()) {
    const Pieces sent(x, cut_from(to, {}), axis->size);
    sent.pack(outgoing);
    return peers.reduce_scatter(x.dtype, outgoing, out.data, sent.counts());
  }
  std::byte* const incoming = outgoing + outgoing_bytes;
  const Pieces received(out, cut_from(from, {}), axis->size);
  if (to.empty()) {
    peers.all_gather(x.dtype, x.data, incoming, received.counts());
  } else {
    const Pieces sent(x, cut_from(to, {}), axis->size);
    sent.pack(outgoing);
    peers.all_to_all(x.dtype, outgoing, sent.counts(), incoming, received.counts());
  }
  received.unpack(incoming);
}

}  // namespace
}  // namespace shard

// An effect, so that a rank with an empty share still takes part, and all keep one order.
extern constexpr Operator kExchange =
    def<"taper::exchange(Tensor x, SymInt[] whole, SymInt[] from, SymInt[] to, Any axis) -> Tensor",
        shard::exchange_type>(Role::kEffect);

// Only for the compute types: a narrow dtype would round a value in the middle of a decomposition.
extern constexpr Kernel kExchangeFloat32 =
    with_scratch(impl<kExchange, shard::exchange_kernel>(DType::kFloat32));
extern constexpr Kernel kExchangeFloat64 =
    with_scratch(impl<kExchange, shard::exchange_kernel>(DType::kFloat64));
extern constexpr Kernel kExchangeInt64 = with_scratch(impl<kExchange, shard::exchange_kernel>(DType::kInt64));

namespace shard {

Value exchange(Value local, const TensorType& whole, const Placement& from, const Placement& to,
               const MeshAxis& axis) {
  return call(kExchange, {local, whole.shape, cut_numbers(from), cut_numbers(to), Arg::pointing_to(&axis)});
}

double bytes_sent(double whole_bytes, const Placement& from, const Placement& to, int64_t ranks) {
  const auto count = static_cast<double>(ranks);
  const double others = whole_bytes * (count - 1) / count;
  if (from.is_partial()) return to.is_shard() ? others : 2 * others;
  return to.is_shard() ? others / count : others;
}

std::optional<Collective> as_collective(const Node& node) {
  if (node.op != &kExchange) return std::nullopt;
  const Placement from = cut_from(node.args[2].shape(), Placement::partial());
  const Placement to = cut_from(node.args[3].shape(), {});
  const auto* axis = static_cast<const MeshAxis*>(node.args[4].pointer());
  const TensorType whole{compute_type(node.dtype()), node.args[1].shape()};
  const double bytes =
      static_cast<double>(product(whole.shape).estimate()) * static_cast<double>(element_size(whole.dtype));
  const char* const reducing = to.is_shard() ? "reduce-scatter" : "all-reduce";
  const char* const moving = to.is_shard() ? "all-to-all" : "all-gather";
  return Collective{from.is_partial() ? reducing : moving, axis, whole,
                    static_cast<int64_t>(bytes_sent(bytes, from, to, axis->size)), *node.origin};
}

}  // namespace shard
}  // namespace taper
