// Where PyTorch kept a tensor when the model was exported. taper itself always computes on the CPU.
#pragma once

#include <cstdint>
#include <string_view>

namespace taper {

struct Device {
  std::string_view type = "cpu";
  int64_t index = -1;  // none given

  bool is_cpu() const { return type == "cpu"; }
  friend bool operator==(const Device&, const Device&) = default;
};

}  // namespace taper
