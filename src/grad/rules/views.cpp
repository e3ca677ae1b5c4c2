// Gradients of views, and of what joins tensors.
#include "fake/storage.h"
#include "grad/rule.h"
#include "ops/ops.h"
#include "ops/sizes.h"

namespace taper {

extern const Operator kAtenAsStridedScatter;

namespace {

// For a view that reads each element at most once.
void write_into_zeros(const Backward& b) {
  b.give(0, b.node().op->view->write(b.node(), full_like(b.operand(), 0), b.gradient()));
}

void window_gradient(const Backward& b) {
  const int64_t dim = b.arg(1).integer();
  const Value windows = move_dim(b.gradient(), -1, dim + 1);
  const Value positions =
      unsqueeze(iota(windows.size(dim)) * b.operand(3), 1) + iota(windows.size(dim + 1)) * b.operand(4);
  b.give(0, scatter(full_like(b.operand(), 0), dim, along(positions, dim, b.operand().rank()),
                    flatten(windows, dim, dim + 1), Combine::kSum));
}

void strided_gradient(const Backward& b) {
  const Value positions = flatten(replay(b.node(), iota(b.operand().size(0))));
  b.give(0, scatter(full_like(b.operand(), 0), 0, positions, flatten(b.gradient()), Combine::kSum));
}

// As in PyTorch, `self` gets the gradient of the elements that are overwritten, where calculus would give it
// that of the others; and the window is placed in a contiguous gradient, whatever the strides of `self`.
void strided_scatter_gradient(const Backward& b) {
  const Value flat = flatten(b.gradient());
  const Value window = call(kStrided, {flat, b.arg(2), b.arg(3), b.arg(4).is_none() ? Arg(0) : b.arg(4)});
  const Value memory =
      scatter(full_like(flat, 0), 0, flatten(replay(window.node(), iota(flat.size(0)))), flatten(window));
  b.give(0, call(kStrided, {memory, b.operand().shape(), b.node().expansion[0].node().args[2], 0}));
  b.give(1, window);
}

void concat_gradient(const Backward& b) {
  const int64_t dim = b.arg(1).integer();
  SymInt start = 0;
  for (const Arg& item : b.arg(0).items()) {
    const Value part = item.tensor();
    if (b.wants(part)) b.give(part, slice(b.gradient(), dim, start, part.size(dim)));
    start = start + part.size(dim);
  }
}

void insert_gradient(const Backward& b) {
  const Value content = b.operand(1);
  const int64_t dim = b.arg(2).integer();
  const SymInt start = b.arg(3).size();
  const SymInt step = b.arg(4).size();
  b.give(1, slice(b.gradient(), dim, start, content.size(dim), step));
  b.give(0, insert_slice(b.gradient(), full_like(content, 0), dim, start, step));
}

}  // namespace

extern constexpr Gradient kReshapeGradient =
    rule(kReshape, [](const Backward& b) { b.give(0, reshape(b.gradient(), b.operand().shape())); });
extern constexpr Gradient kPermuteGradient = rule(kPermute, write_into_zeros);
extern constexpr Gradient kDiagonalGradient = rule(kDiagonal, write_into_zeros);
extern constexpr Gradient kExpandGradient = rule(kExpand, [](const Backward& b) { b.give(0, b.gradient()); });
extern constexpr Gradient kSliceGradient = rule(kSlice, [](const Backward& b) {
  b.give_slice(b.gradient(), b.arg(1).integer(), b.arg(2).size(), b.arg(4).size());
});
extern constexpr Gradient kWindowGradient = rule(kWindow, window_gradient);
extern constexpr Gradient kStridedGradient = rule(kStrided, strided_gradient);
extern constexpr Gradient kAtenAsStridedScatterGradient =
    rule(kAtenAsStridedScatter, strided_scatter_gradient);
extern constexpr Gradient kConcatGradient = rule(kConcat, concat_gradient);
extern constexpr Gradient kInsertGradient = rule(kInsert, insert_gradient);
extern constexpr Gradient kCheckGradient = rule(kCheck, [](const Backward& b) { b.give(0, b.gradient()); });

}  // namespace taper
