#include "api/named_inputs.h"

#include <algorithm>

#include "core/fail.h"

namespace taper {
namespace {

bool holds_number(const Tensor& tensor, const ExportedArg& fixed) {
  if (!tensor.defined() || tensor.numel() != 1) return false;
  const void* data = tensor.data();
  const bool is_real = fixed.kind == ExportedArg::Kind::kFloat;
  switch (tensor.dtype()) {
    case DType::kBool: return !is_real && *static_cast<const uint8_t*>(data) == fixed.integer;
    case DType::kInt64: return !is_real && *static_cast<const int64_t*>(data) == fixed.integer;
    case DType::kFloat32:
      return is_real && *static_cast<const float*>(data) == static_cast<float>(fixed.real);
    case DType::kFloat64: return is_real && *static_cast<const double*>(data) == fixed.real;
    default: return false;
  }
}

void require_fixed_input(const Program& program, const Signature& signature, const NamedTensor& input) {
  for (size_t at = 0; at < program.inputs.size(); ++at) {
    const ExportedArg& arg = program.graph.inputs[at];
    if (arg.kind < ExportedArg::Kind::kInt || arg.kind > ExportedArg::Kind::kBool) continue;
    if (program.inputs[at].name != input.name) continue;
    if (holds_number(input.tensor, arg)) return;
    fail("the export fixed input '{}' at {}", input.name,
         arg.kind == ExportedArg::Kind::kFloat ? Scalar(arg.real) : Scalar(arg.integer));
  }
  fail("there is no input '{}': the model takes {}", input.name, signature.describe());
}

}  // namespace

std::vector<Tensor> inputs_in_order(const Program& program, const Signature& signature,
                                    std::span<const NamedTensor> inputs) {
  const std::vector<Port>& ports = signature.ports();
  std::vector<Tensor> ordered(ports.size());
  for (const NamedTensor& input : inputs) {
    const size_t port = std::ranges::find(ports, input.name, &Port::name) - ports.begin();
    if (port == ports.size()) {
      require_fixed_input(program, signature, input);
      continue;
    }
    if (ordered[port].defined()) fail("input '{}' is given twice", input.name);
    ordered[port] = input.tensor;
  }
  return ordered;
}

}  // namespace taper
