// An exported program as its file states it: plain data, checked for form but not yet for meaning.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "core/device.h"
#include "taper/dtype.h"

namespace taper {

// A size, stride or number. A symbolic one has SymPy's srepr as `expression`, and as `value` what it was
// during the export, or -1 where that depends on data or is no integer.
struct RecordedSize {
  int64_t value = 0;
  std::string_view expression;
};

// A named value of a graph, with what PyTorch recorded about it.
struct ExportedValue {
  enum class Kind : uint8_t { kTensor, kInt, kFloat, kBool };

  std::string_view name;
  Kind kind = Kind::kTensor;
  DType dtype = DType::kFloat32;
  bool requires_grad = false;
  bool is_sparse = false;
  Device device;
  std::span<const RecordedSize> sizes;
  std::span<const RecordedSize> strides;  // as many as sizes
  RecordedSize offset;
  RecordedSize number;  // of the kinds that are not tensors
};

struct ExportedGraph;

struct ExportedArg {
  enum class Kind : uint8_t {
    kNone,
    kValue,  // `integer` indexes the graph's values
    kInt,    // also a memory format or a layout, by its number in the file. One past int64 is in `text`
    kFloat,
    kBool,
    kDType,
    kString,  // also an operator's name, and a device: its type, with its index or -1 in `integer`
    kList,
    kGraph,
    kComplex,  // `integer` has the bits of the imaginary part
  };

  Kind kind = Kind::kNone;
  int64_t integer = 0;
  double real = 0;
  std::string_view text;
  std::span<const ExportedArg> items;
  const ExportedGraph* graph = nullptr;
  std::string_view name;  // the schema's name for a node's input; empty for higher-order operators
};

struct ExportedNode {
  // "aten::add.Tensor", "aten::relu" (no ".default"), "higher_order::cond", "_operator::mul", "math::trunc"
  // With a sparse operand, "aten::mm" becomes "sparse::mm".
  std::string_view target;
  std::string_view name;
  std::string_view source;  // the innermost frame of the user's code, as "model.py:41", or empty
  std::string_view module;  // the innermost module's path, as "layer1.0.conv1", or empty
  std::span<const ExportedArg> inputs;
  std::span<const ExportedArg> outputs;  // kValue, kNone, or lists of those
};

// Each value is defined once, by an input or by a node, before any use.
struct ExportedGraph {
  std::span<const ExportedValue> values;
  std::span<const ExportedArg> inputs;  // kValue, or a constant that the export fixed
  std::span<const ExportedArg> outputs;
  std::span<const ExportedNode> nodes;
};

// What one of the main graph's inputs is.
struct ExportedInput {
  enum class Role : uint8_t { kUser, kParameter, kBuffer, kConstant };

  Role role = Role::kUser;
  std::string_view name;  // the graph's name for a user's input; otherwise the module's, as "fc.weight"
  std::string_view path;  // of a user's input, as guards spell it: "L['x'][0]"
};

// What one of the main graph's outputs is.
struct ExportedOutput {
  int64_t written_input = -1;  // the input whose new value this is; -1 for a result of the call
  std::string_view path;       // of a result, in what the call returns: "['logits']"
};

struct RangeConstraint {
  std::string_view expression;  // in Python syntax, with bare symbols: "s53 + 1"
  std::optional<int64_t> min;
  std::optional<int64_t> max;
};

struct Program {
  ExportedGraph graph;
  std::span<const ExportedInput> inputs;    // one for each of graph.inputs
  std::span<const ExportedOutput> outputs;  // one for each of graph.outputs
  std::span<const RangeConstraint> ranges;
  std::span<const std::string_view> guards;  // Python expressions over the inputs' paths
  std::string_view torch_version;
};

}  // namespace taper
