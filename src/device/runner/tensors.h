// Safetensors files for the runner. formats/safetensors.h would bring a JSON library and the C++ runtime.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "device/api.h"
#include "taper/dtype.h"

namespace taper::device {

inline constexpr int kMostDims = 64;

struct FileTensor {
  std::string_view name;
  DType dtype;
  int rank;
  int64_t shape[kMostDims];
  char* data;  // an aligned copy
};

// Calls take(context, tensor) for each of the file's.
void read_tensors(const char* path, void (*take)(void* context, const FileTensor& tensor), void* context);

void write_tensors(const char* path, std::span<const PortInfo> ports, const Output* outputs);

// "[2,3]". Returns where it ends.
char* put_shape(char* to, const int64_t* shape, int rank);
inline constexpr int kLongestShape = 21 * kMostDims + 3;

}  // namespace taper::device
