// PyTorch's spelling of devices.
#pragma once

#include <string>
#include <string_view>

#include "core/device.h"

namespace taper {

// The device that a tensor put on `device` reports: "cuda" is cuda:0, and "cpu:0" is cpu.
Device canonical(Device device);

// It borrows from `name`.
Device device_named(std::string_view name);

std::string device_name(Device device);

}  // namespace taper
