#include "check/devices.h"

#include "core/fail.h"
#include "formats/strings.h"

namespace taper {

Device canonical(Device device) {
  const bool is_single = device.is_cpu() || device.type == "meta";
  return {device.type, is_single ? -1 : std::max<int64_t>(device.index, 0)};
}

Device device_named(std::string_view name) {
  std::string_view index = name;
  Device device{take_until(index, ":")};
  if (device.type.empty() ||
      (device.type != name && (!parse_integer(index, device.index) || device.index < 0)))
    fail("'{}' is not a device, such as cpu or cuda:0", name);
  return canonical(device);
}

std::string device_name(Device device) {
  return text(device.index < 0 ? "{}" : "{}:{}", device.type, device.index);
}

}  // namespace taper
