// Fixtures, a zip writer and matchers for the tests of src/formats.
#pragma once

#include <gmock/gmock.h>

#include <map>
#include <string>
#include <vector>

#include "taper/error.h"
#include "taper/tensor.h"

namespace taper {

using Files = std::map<std::string, std::string>;

struct Packing {
  std::string root = "archive/";
  bool deflate = false;
  bool zip64 = false;
  size_t misalignment = 0;  // of each entry's data, from a multiple of 64
  uint16_t flags = 0;
};

std::string fixture(const std::string& name);

// `number` in `width` little-endian bytes.
std::string le(uint64_t number, int width);

std::string pack(const Files& files, const Packing& packing = {});

// Names lose their root folder.
Files unpack(const std::string& archive);

// Replaces every `from`, of which there must be one at least.
std::string replaced(std::string subject, const std::string& from, const std::string& to);

template <class T>
std::vector<T> elements(const Tensor& tensor) {
  const Tensor dense = tensor.contiguous();
  return {dense.values<T>().begin(), dense.values<T>().end()};
}

inline std::vector<int64_t> listed(Extents extents) { return {extents.begin(), extents.end()}; }

// The message of the Error that `action` throws.
template <class Action>
std::string refusal(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(accepted)";
}

#define EXPECT_REFUSED(expression, message) \
  EXPECT_THAT(refusal([&] { static_cast<void>(expression); }), testing::HasSubstr(message))

}  // namespace taper
