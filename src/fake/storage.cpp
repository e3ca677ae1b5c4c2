// The operators that see how PyTorch laid a tensor out in memory, which only the file can tell.
#include "fake/storage.h"

#include <cstring>

#include "fake/fake_pass.h"
#include "graph/implement.h"
#include "graph/layout.h"
#include "ops/ops.h"

namespace taper {
namespace {

TensorType strided_type(Value memory, const Shape& shape, const Shape& strides, SymInt offset) {
  if (shape.size() != strides.size())
    fail("the sizes {} and the strides {} differ in number", shape, strides);
  SymInt last = offset;
  for (int64_t dim = 0; dim < shape.size(); ++dim) {
    require((shape[dim] >= 0) & (strides[dim] >= 0), "sizes and strides cannot be negative");
    last = last + (shape[dim] - 1) * strides[dim];
  }
  require((product(shape) == 0) | ((offset >= 0) & (last < memory.size(0))),
          "the sizes {} with the strides {} reach outside the tensor's {} elements", shape, strides,
          memory.size(0));
  return {memory.dtype(), shape};
}

bool strided_layout(const Node& node, bool /*exact*/, Layout& layout) {
  const SymInt step = layout.strides[0];
  layout = {layout.offset + step * node.args[3].size(), node.args[2].shape()};
  for (SymInt& stride : layout.strides) stride = stride * step;
  return true;
}

// Where elements overlap, the last one wins.
Value write_strided(const Node& node, Value memory, Value content) {
  return scatter(memory, 0, flatten(replay(node, iota(memory.size(0)))), flatten(content));
}

constexpr ViewRules kStridedRules{strided_layout, nullptr};

int64_t bytes_in(DType dtype) { return static_cast<int64_t>(element_size(dtype)); }

TensorType reinterpret_type(Value x, DType dtype) {
  if (is_complex(dtype) || is_complex(x.dtype())) fail("complex numbers cannot be viewed as another dtype");
  if (bytes_in(dtype) == bytes_in(x.dtype())) return {dtype, x.shape()};
  const SymInt bytes = x.size(-1) * bytes_in(x.dtype());
  require(bytes % bytes_in(dtype) == 0, "the rows of {} do not divide into {}", x, dtype);
  return {dtype, x.shape().with(x.rank() - 1, bytes / bytes_in(dtype))};
}

void reinterpret_kernel(Context& /*context*/, Dense x, DType dtype, Dense out) {
  if (dtype == DType::kBool) {
    for (int64_t at = 0, count = out.numel(); at < count; ++at) out.as<bool>()[at] = x.as<uint8_t>()[at] != 0;
  } else if (out.numel() > 0) {
    std::memcpy(out.data, x.data, out.numel() * bytes_in(dtype));
  }
}

// It copies, so only PyTorch's strides are ever asked for.
bool reinterpret_layout(const Node& node, bool /*exact*/, Layout& layout) {
  for (int64_t dim = 0; dim + 1 < layout.strides.size(); ++dim)
    layout.strides[dim] = layout.strides[dim] * bytes_in(node.dtype()) / bytes_in(node.result_dtype());
  return true;
}

Value write_reinterpreted(const Node& node, Value operand, Value content) {
  return call(*node.op, {content, operand.dtype()});
}

constexpr ViewRules kReinterpretRules{reinterpret_layout, write_reinterpreted};

constexpr Operator aliasing(Operator op, const ViewRules& rules) {
  op.view = &rules;
  return op;
}

}  // namespace

extern constexpr Operator kStrided =
    def<"taper::strided(Tensor memory, SymInt[] size, SymInt[] stride, SymInt offset) -> Tensor",
        strided_type>(kStridedRules);
extern constexpr Operator kReinterpret = aliasing(
    def<"taper::reinterpret(Tensor x, ScalarType dtype) -> Tensor", reinterpret_type>(), kReinterpretRules);
extern constexpr Kernel kReinterpretKernel = impl<kReinterpret, reinterpret_kernel>();

namespace {

Variable& first_argument() { return FakePass::current().variable(FakePass::current().node().inputs[0]); }

Layout recorded_layout(Variable& variable) {
  FakePass& pass = FakePass::current();
  const Arg value = pass.read(variable);
  if (value.kind() != Arg::Kind::kTensor || variable.recorded == nullptr ||
      std::ssize(variable.recorded->strides) != value.tensor().rank()) {
    fail("the file does not tell this tensor's strides");
  }
  return {variable.storage_offset(pass.bindings()), pass.bindings().strides(variable.recorded->strides)};
}

// The memory of the tensor that the first argument is a view of.
class Storage {
 public:
  Storage() {
    Variable& base = first_argument().base(FakePass::current().bindings());
    const Layout layout = recorded_layout(base);
    const Value whole = FakePass::current().read(base).tensor();
    if (whole.dtype() != FakePass::current().read(first_argument()).tensor().dtype())
      fail("strides over a view of another dtype are not supported");
    const Ints order = memory_order(whole.shape(), layout);
    const Layout dense = dense_layout(whole.shape(), order);
    for (int64_t dim = 0; dim < whole.rank(); ++dim) {
      require((layout.strides[dim] == dense.strides[dim]) | (whole.size(dim) == 1) | (whole.numel() == 0),
              "{} has gaps or overlaps in memory, so what lies at other strides is unknown", whole);
    }
    memory = flatten(order.empty() ? whole : permute(whole, order));
    start_ = layout.offset;
  }

  // Without an offset, it starts where the first argument does.
  Value view(const Shape& shape, const Shape& strides, Maybe<SymInt> offset) const {
    return call(kStrided,
                {memory, shape, strides, offset.value_or(recorded_layout(first_argument()).offset) - start_});
  }

  Value memory;

 private:
  SymInt start_ = 0;
};

Value as_strided(Value /*x*/, const Shape& shape, const Shape& strides, Maybe<SymInt> offset) {
  return Storage().view(shape, strides, offset);
}

Value as_strided_scatter(Value x, Value content, const Shape& shape, const Shape& strides,
                         Maybe<SymInt> offset) {
  require_same_shape(content.shape(), shape);
  Storage storage;
  storage.memory =
      write_strided(storage.view(shape, strides, offset).node(), storage.memory, cast(content, x.dtype()));
  return storage.view(x.shape(), recorded_layout(first_argument()).strides, {});
}

SymInt stride_of(Value x, int64_t dim) {
  x.size(dim);
  recorded_layout(first_argument());
  return FakePass::current().bindings().size(first_argument().recorded->strides[wrap_dim(dim, x.rank())]);
}

SymInt storage_offset_of(Value /*x*/) { return recorded_layout(first_argument()).offset; }

void require_default_format() {
  constexpr int64_t kContiguousFormat = 1;
  for (const ExportedArg& arg : FakePass::current().node().inputs) {
    if (arg.name == "memory_format" && arg.kind == ExportedArg::Kind::kInt &&
        arg.integer != kContiguousFormat)
      fail("only torch.contiguous_format is supported here");
  }
}

SymBool has_contiguous_strides(Value x) {
  require_default_format();
  const Shape strides = recorded_layout(first_argument()).strides;
  const Shape dense = dense_layout(x.shape()).strides;
  SymBool agree = true;
  for (int64_t dim = 0; dim < x.rank(); ++dim)
    agree = agree & ((strides[dim] == dense[dim]) | (x.size(dim) == 1));
  return agree | (x.numel() == 0);
}

// Only an empty tensor may outgrow its memory: another's views would have to follow it to the new one.
Value resize_in_memory(Value x, const Shape& shape) {
  require_default_format();
  if (shape.size() == x.rank()) {
    SymBool unchanged = true;
    for (int64_t dim = 0; dim < x.rank(); ++dim) unchanged = unchanged & (x.size(dim) == shape[dim]);
    if (decided_true(unchanged)) return x;
  }
  const Storage storage;
  if (known(storage.memory.numel() == 0)) return full(shape, 0, x.dtype());
  return storage.view(shape, dense_layout(shape).strides, {});
}

Value view_as_dtype(Value x, DType dtype) { return dtype == x.dtype() ? x : call(kReinterpret, {x, dtype}); }

}  // namespace

extern constexpr Operator kAtenAsStrided =
    def<"aten::as_strided(Tensor(a) self, SymInt[] size, SymInt[] stride, SymInt? storage_offset=None) -> "
        "Tensor(a)",
        as_strided>();
extern constexpr Operator kAtenAsStridedScatter =
    def<"aten::as_strided_scatter(Tensor self, Tensor src, SymInt[] size, SymInt[] stride, SymInt? "
        "storage_offset=None) -> Tensor",
        as_strided_scatter>();
extern constexpr Operator kAtenSymStride =
    def<"aten::sym_stride.int(Tensor self, int dim) -> SymInt", stride_of>();
extern constexpr Operator kAtenSymStorageOffset =
    def<"aten::sym_storage_offset(Tensor self) -> SymInt", storage_offset_of>();
extern constexpr Operator kAtenSymIsContiguous =
    def<"aten::sym_is_contiguous(Tensor self, MemoryFormat memory_format=0) -> SymBool",
        has_contiguous_strides>();
// It changes no element, so here it is a view.
extern constexpr Operator kAtenResize =
    def<"aten::resize_(Tensor(a) self, SymInt[] size, *, MemoryFormat? memory_format=None) -> Tensor(a)",
        resize_in_memory>();
extern constexpr Operator kAtenViewDtype =
    def<"aten::view.dtype(Tensor(a) self, ScalarType dtype) -> Tensor(a)", view_as_dtype>();

}  // namespace taper
