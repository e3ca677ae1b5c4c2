#include "random_program.h"

#include "ops/elementwise/activations.h"
#include "ops/indexing/embedding_bag.h"
#include "ops/indexing/sorting.h"
#include "ops/products/matmul.h"
#include "ops/reductions/normalization.h"
#include "ops/reductions/softmax.h"

namespace taper::shard {

RandomProgram::RandomProgram(uint32_t seed, bool dynamic) : random_(seed) {
  for (const char* name : {"m", "n"}) {
    if (dynamic) Symbols::current().declare(name, {0, 100}, symbols.emplace_back(1 + below(3)));
  }
  Shape shape;
  for (int64_t rank = 1 + below(4); rank > 0; --rank) shape.push_back(dynamic ? 1 + below(7) : any_size());
  Value x = floats(shape);
  Value content = x + 1;
  if (dynamic) x = unsqueeze(x, 0) * along(floats({any_size()}), 0, x.rank() + 1);
  for (int64_t steps = 1 + below(5); steps > 0; --steps) {
    x = step(as_vector_at_least(x));
    if (below(4) == 0) outputs.push_back(x);
    if (x.rank() > 1 && identical(x.shape().slice(1), shape)) content = sum(x, {0});
    if (x.numel().estimate() > 2000 || x.numel().is(0) || x.rank() > 5) break;
  }
  outputs.push_back(x);
  if (dynamic) write_input(sources[0], content);
}

SymInt RandomProgram::any_size() {
  if (symbols.empty() || below(3) == 0) return 1 + below(7);
  const SymInt symbol = SymInt::of_row(below(2));
  return symbol * (1 + below(3));
}

Value RandomProgram::input(const Shape& shape, DType dtype, int64_t index_limit) {
  std::vector<int64_t> sizes;
  for (const SymInt size : shape) sizes.push_back(size.estimate());
  const Tensor& tensor = inputs.emplace_back(Tensor::empty(dtype, sizes));
  for (int64_t at = 0; at < tensor.numel(); ++at) {
    if (dtype == DType::kInt64) tensor.values<int64_t>()[at] = below(index_limit);
    if (dtype == DType::kFloat32) tensor.values<float>()[at] = static_cast<float>(below(129) - 64) / 64;
  }
  return sources.emplace_back(source(kInput, std::ssize(sources), {dtype, shape}));
}

Value RandomProgram::step(Value x) {
  const int64_t dim = below(x.rank());
  switch (below(8)) {
    case 0: return sigmoid(x) * floats(x.shape().with(dim, 1));
    case 1: return x - sin(cast(along(iota(x.size(dim)), dim, x.rank()), x.dtype()));
    case 2:
    case 3: return rearranged(x, dim);
    case 4: return indexed(x, dim);
    case 5: return reduced(x, dim);
    default: return layer(x, dim);
  }
}

Value RandomProgram::rearranged(Value x, int64_t dim) {
  const SymInt size = x.size(dim);
  const int64_t start = below(size.estimate());
  switch (below(11)) {
    case 0: return move_dim(x, dim, below(x.rank()));
    case 1: return flatten(x, dim, std::min(dim + 1, x.rank() - 1));
    case 2: return (size % 2).is(0) ? unflatten(x, dim, {-1, 2}) : unsqueeze(x, dim);
    case 3: return slice(x, dim, start, size - start);
    case 4: return concat({x, floats(x.shape().with(dim, size * below(2)))}, dim);
    case 5: return slice(concat({x, -x, x * x}, dim), dim, size * below(3), size);
    case 6: return window(x, dim, size - start, 1);
    case 7: return insert_slice(x, floats(x.shape().with(dim, size - start)), dim, start);
    case 8: return flip(x, dim);
    case 9: return main_diagonal(unsqueeze(x, -1) - unsqueeze(x * x, -2));
    default: return pad(x, dim, below(3), below(3), 0.5);
  }
}

Value RandomProgram::indexed(Value x, int64_t dim) {
  const int64_t size = x.size(dim).estimate();
  const Value index = input(x.shape().with(dim, any_size()), DType::kInt64, size);
  switch (below(6)) {
    case 0: return gather(x, dim, index);
    case 1: return take(x, dim, input({any_size()}, DType::kInt64, size));
    case 2: return scatter(x, dim, index, floats(index.shape()), Combine::kSum);
    case 3: return scatter(x, dim, index, floats(index.shape()));
    case 4: return move_dim(sorted(move_dim(x, dim, -1)), -1, dim);
    default:
      return pool_bags(as_matrix(x), input({6}, DType::kInt64, as_matrix(x).size(0).estimate()), iota(4) * 2,
                       below(2) == 0);
  }
}

Value RandomProgram::reduced(Value x, int64_t dim) {
  switch (below(9)) {
    case 0: return sum(x, {dim}, below(2) == 0);
    case 1: return amax(x, {dim});
    case 2: return amin(x, {});
    case 3: return prod(tanh(x), {dim});
    case 4: return variance(x, {dim}, 0, true);
    case 5: return cumsum(x, dim);
    case 6: return cast(sum(cast(x, DType::kFloat64), {dim}), x.dtype());
    case 7: return cast(any(floats(x.shape()) > 0.5, {dim}, true), x.dtype()) + x;
    default:
      return cast(sum(cast(input(x.shape(), DType::kInt64, 200), DType::kUInt8), {dim}, true) > 99,
                  x.dtype()) +
             x;
  }
}

// Composites, none of which has a rule of its own.
Value RandomProgram::layer(Value x, int64_t dim) {
  const SymInt width = any_size();
  const int64_t groups = 1 + below(2);
  const Value images = reshape(x, {x.size(0), 1, -1, 1}) * floats({1, 2 * groups, 1, 3});
  const auto rois = [&] { return pad(floats({width, 4}) * 2, 1, 1, 0, 0); };
  switch (below(11)) {
    case 0: return linear(x, floats({width, x.size(-1)}), floats({width}));
    case 1:
      return matmul(x,
                    floats(x.rank() > 2 ? x.shape().with(x.rank() - 2, x.size(-1)).with(x.rank() - 1, width)
                                        : Shape{x.size(-1), width}));
    case 2: return x + linear(x, floats({x.size(-1), x.size(-1)}), {});
    case 3: return softmax(x, dim);
    case 4: return log_softmax(x, dim);
    case 5: return normalize_groups(as_matrix(x), 1, 0.1);
    case 6:
      return aten("aten::conv2d", {images, floats({groups * width, 2, 2, 2}), floats({groups * width}),
                                   Ints{1}, Ints{1}, Ints{1}, groups});
    case 7: return aten("aten::max_pool2d", {images, Ints{1, 2}, Ints{1}, Ints{0}, Ints{1}, false});
    case 8: return aten("torchvision::roi_align", {images, rois(), 1.0, 2, 1, 2, false});
    case 9: {
      const char* name = below(2) == 0 ? "torchvision::roi_pool" : "torchvision::ps_roi_pool";
      return aten(name, {images, rois(), 1.0, 2, 1});
    }
    default: {
      const Shape keys = {x.size(0), groups, width, 3};
      return aten("aten::scaled_dot_product_attention",
                  {images, floats(keys), floats(keys), {}, 0.0, below(2) == 0, {}, true});
    }
  }
}

}  // namespace taper::shard
