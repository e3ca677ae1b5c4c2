// Tensors that have a dtype, a shape and a device, but no storage.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "taper/model.h"

namespace taper {

struct Size : Dimension {
  Size(int64_t fixed) : Dimension{std::to_string(fixed), fixed, fixed}, example(fixed) {}

  // A dynamic size. Where an operator branches on it, the branch for `example` is taken.
  Size(std::string name, int64_t example, int64_t min = 0, int64_t max = INT64_MAX)
      : Dimension{std::move(name), min, max}, example(example) {}

  int64_t example;
};

using Sizes = std::vector<Size>;

struct FakeTensor {
  DType dtype = DType::kFloat32;
  Sizes shape;
  std::string device = "cpu";  // as PyTorch spells it, such as "cuda:1". It need not exist.
};

// None, or an operator's argument. A device is a string.
using FakeArg = std::variant<std::monostate, FakeTensor, std::vector<FakeTensor>, Size, Sizes, double,
                             std::vector<double>, bool, std::string, DType>;

// Applies operators to fake tensors. Sizes with the same text are the same size. Keep it in a local variable:
// modes nest as Python's `with` blocks do, and only a thread's innermost one may be called.
class FakeMode {
 public:
  using Keywords = std::vector<std::pair<std::string, FakeArg>>;

  // `operators` is as in LoadOptions.
  explicit FakeMode(std::span<const Entry* const> operators = {});
  ~FakeMode();

  // `op` is as "aten::add.Tensor". The results are flattened, and a number is a zero-dimensional tensor.
  std::vector<FakeTensor> call(std::string_view op, const std::vector<FakeArg>& args,
                               const Keywords& keywords = {});

  // The conditions on dynamic sizes under which the results so far hold, such as "width >= 3".
  std::vector<std::string> assumptions() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace taper
