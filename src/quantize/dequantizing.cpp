// The result has its dimensions in the original's order in memory. In PyTorch, a filter's order decides its
// output's, and that decides whether a later view() works.
#include "quantize/dequantizing.h"

#include "quantize/scales.h"

namespace taper::quant {
namespace {

class Dequantizer {
 public:
  Dequantizer(GraphEditor& editor, const ExportedValue& weight, const Layer& layer)
      : editor_(editor), weight_(weight), layer_(layer) {
    Dims strides;
    for (const RecordedSize& size : weight.sizes) shape_.push_back(size.value);
    for (const RecordedSize& stride : weight.strides) strides.push_back(stride.value);
    in_memory_ = memory_order(strides);
  }

  Described from_floats(const Encoded& encoded) {
    return cast(buffer("codes", as_weight(encoded.codes)), DType::kFloat32);
  }

  Described from_int8(const Encoded& encoded) {
    Dims sizes = picked(shape_, layer_.order);
    std::fill(sizes.begin() + layer_.row_dims, sizes.end(), 1);
    const Described floats = from_floats(encoded);
    const Described scales = buffer("scales", as_weight(reshaped(encoded.scales, sizes)));
    return editor_.add_node("mul.Tensor", {{"self", floats}, {"other", scales}}, floats);
  }

  Described from_nibbles(const Described& bytes) {
    const std::vector<Described> halves = {
        editor_.add_node("bitwise_and.Scalar", {{"self", bytes}, {"other", 15}}, bytes),
        editor_.add_node("bitwise_right_shift.Tensor_Scalar", {{"self", bytes}, {"other", 4}}, bytes)};
    Described x = dense({layer_.rows, layer_.depth / kGroup, kGroup}).as(DType::kUInt8);
    x = cast(editor_.add_node("cat.default", {{"tensors", halves}, {"dim", -1}}, x), DType::kFloat32);
    return editor_.add_node("sub.Tensor", {{"self", x}, {"other", 8}}, x);
  }

  Described from_groups(const Encoded& encoded) {
    const Described codes = buffer("codes", encoded.codes);
    const Described scales = buffer("scales", encoded.scales);
    Described x = codes.dtype == DType::kUInt8 ? from_nibbles(codes) : cast(codes, DType::kFloat32);
    x = editor_.add_node("mul.Tensor", {{"self", x}, {"other", cast(scales, DType::kFloat32)}}, x);

    const Dims stored = picked(shape_, in_memory_);
    if (without_ones(layer_.order) == without_ones(in_memory_))
      return permute(reshape(x, stored), inverse(in_memory_));
    x = permute(reshape(x, picked(shape_, layer_.order)), picked(inverse(layer_.order), in_memory_));
    x = editor_.add_node("clone.default", {{"self", x}, Operand::contiguous_format()}, dense(stored));
    return permute(x, inverse(in_memory_));
  }

  Described cast(const Described& x, DType dtype) {
    return x.dtype == dtype ? x : editor_.add_node("to.dtype", {{"self", x}, {"dtype", dtype}}, x.as(dtype));
  }

  std::vector<NamedTensor> buffers;

 private:
  Described buffer(const char* suffix, const Tensor& value) {
    buffers.push_back({{}, value});
    return editor_.add_buffer(layer_.inputs[0], suffix, value, buffers.back().name);
  }

  Tensor as_weight(const Tensor& matrix) const {
    return laid_out(permuted(matrix, inverse(layer_.order)), in_memory_);
  }

  Dims without_ones(Dims order) const {
    std::erase_if(order, [&](int64_t dim) { return shape_[dim] == 1; });
    return order;
  }

  Described dense(const Dims& shape) const { return Described::dense(shape, weight_.device); }

  Described reshape(const Described& x, const Dims& shape) {
    return editor_.add_node("reshape.default", {{"self", x}, {"shape", shape}}, dense(shape));
  }

  Described permute(const Described& x, const Dims& order) {
    if (std::ranges::is_sorted(order)) return x;
    Described result = x;
    for (size_t at = 0; at < order.size(); ++at) {
      result.sizes[at] = x.sizes[order[at]];
      result.strides[at] = x.strides[order[at]];
    }
    return editor_.add_node("permute.default", {{"self", x}, {"dims", order}}, result);
  }

  GraphEditor& editor_;
  const ExportedValue& weight_;
  const Layer& layer_;
  Dims shape_;
  Dims in_memory_;
};

}  // namespace

std::vector<NamedTensor> replace_weight(GraphEditor& editor, const Program& program, const Layer& layer,
                                        Form form, const Encoded& encoded) {
  const ExportedValue& weight = program.graph.values[program.graph.inputs[layer.inputs[0]].integer];
  editor.move_to(0, weight.name);
  Dequantizer maker(editor, weight, layer);
  Described x = form.storage < Storage::kInt8    ? maker.from_groups(encoded)
                : form.storage == Storage::kInt8 ? maker.from_int8(encoded)
                                                 : maker.from_floats(encoded);
  x = maker.cast(x, weight.dtype);
  if (form.activations != Activations::kCalibrated && form.activations != Activations::kFloat)
    x = editor.add_node("alias.default", {{"self", x}}, x, name_of(form.activations));
  x.name = weight.name;
  for (const int64_t input : layer.inputs) {
    if (input != layer.inputs[0]) editor.add_node("alias.default", {{"self", x}}, x);
    editor.remove_input(input);
    editor.rename_last(input);
  }
  return std::move(maker.buffers);
}

}  // namespace taper::quant
