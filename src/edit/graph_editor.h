// Changes the JSON of an exported program. What it does not touch stays as it was, to the digit.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "formats/program.h"
#include "taper/tensor.h"

namespace taper::edit {

std::string json_string(std::string_view text);

// The dimensions from the one with the longest stride to the one with the shortest.
std::vector<int64_t> memory_order(Extents strides);

// A tensor of the graph, with what PyTorch records about it.
struct Described {
  // Dense, with its dimensions in the order of the original's strides.
  static Described like(const ExportedValue& value);
  static Described dense(Extents shape, Device device);  // of float32
  static Described of(const Tensor& tensor, Device device);

  Described as(DType other) const;
  std::string meta(bool requires_grad = false) const;  // as JSON

  std::string name;
  DType dtype = DType::kFloat32;
  Device device;
  std::vector<std::string> sizes;  // as JSON
  std::vector<std::string> strides;
  int64_t offset = 0;
};

// An operator's argument, as JSON.
struct Operand {
  Operand(const char* name, const Described& tensor);
  Operand(const char* name, const std::vector<Described>& tensors);
  Operand(const char* name, int number);
  Operand(const char* name, double number);
  Operand(const char* name, DType dtype);
  Operand(const char* name, const std::vector<int64_t>& numbers);
  static Operand contiguous_format();

  std::string json;

 private:
  Operand(const char* name, const char* type, const std::string& value, bool is_keyword = false);
};

class GraphEditor {
 public:
  GraphEditor(std::string_view json, const Program& program);
  ~GraphEditor();

  // The places are those of the original program's inputs and nodes.
  bool is_persistent(int64_t input) const;
  void remove_input(int64_t input);

  // A buffer that is named after that input. `module_name` gets its name in the state dict.
  Described add_buffer(int64_t input, const char* suffix, const Tensor& value, std::string& module_name);

  // It requires a gradient.
  Described add_parameter(const std::string& module_name, const Tensor& value, Device device);

  // No parameter of the original requires a gradient any more.
  void freeze_parameters();
  bool is_frozen() const;

  Device device_of(const std::string& module_name) const;

  // Later nodes go before this one, and get names that start with `stem`.
  void move_to(size_t node, std::string_view stem);

  // `op` is as "mul.Tensor". `result` has all but the name. A `note` goes into the node's metadata.
  Described add_node(const char* op, const std::vector<Operand>& operands, Described result,
                     std::string_view note = {});

  // The last node's result takes the place of a removed input.
  void rename_last(int64_t input);

  // Gives the one result of a node another name, and its name to the last node's result.
  Described set_result_aside(size_t node);
  void take_result_of(size_t node);

  // `operand` is one of that node's inputs, or an item of one.
  void replace_operand(size_t node, const ExportedArg* operand, const Described& value);

  std::string finish();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace taper::edit
