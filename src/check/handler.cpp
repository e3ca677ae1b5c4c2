#include "check/handler.h"

#include "check/devices.h"
#include "core/fail.h"
#include "graph/graph.h"
#include "graph/sources.h"

namespace taper {

Arg FakeCall::arg(std::string_view parameter) const {
  for (size_t at = 0; at < args_.size(); ++at) {
    if (schema_.args.items[at].name == parameter) return args_[at];
  }
  return {};
}

Arg FakeCall::run() const { return call_boxed(op_, args_); }

Device common_device(std::span<const FakeCall::Operand> operands) {
  const FakeCall::Operand* leader = nullptr;
  for (const FakeCall::Operand& operand : operands) {
    if (operand.device.is_cpu() && operand.tensor.rank() == 0) continue;
    if (leader == nullptr) leader = &operand;
    if (operand.device == leader->device) continue;
    fail("'{}' is on {} and '{}' is on {}, but they must be on one device", leader->parameter,
         device_name(leader->device), operand.parameter, device_name(operand.device));
  }
  return leader != nullptr ? leader->device : Device();
}

Value placeholder(const TensorType& type) { return source(kInput, 0, type); }

}  // namespace taper
