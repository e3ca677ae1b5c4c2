// Relates the shapes of a model's inputs, which may be known only in part, to the symbols of its signature.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "signature/signature.h"
#include "taper/check.h"

namespace taper {

// Values for all of a signature's symbols. Those that are not given are as they were during the export.
struct SizeChoice {
  std::vector<int64_t> sizes;
  std::vector<bool> given;
};

class InputSizes {
 public:
  // What is known of one port: its sizes, or the value of a Python int.
  struct Given {
    DType dtype = DType::kFloat32;
    std::vector<std::optional<int64_t>> shape;
    std::optional<int64_t> number;
  };

  InputSizes(const Program& program, const Signature& signature);

  SizeChoice as_exported() const;

  // One item for each port. Inputs that the model refuses are an Error.
  SizeChoice choose(std::span<const std::optional<Given>> inputs) const;

  // Whether the model takes inputs of these sizes.
  bool admits(std::span<const int64_t> sizes) const;

  bool is_number(size_t port) const { return ports_[port].is_number; }

  // Their names and ranges.
  const Sizes& symbols() const { return symbols_; }

  // The ranges and the guards, with sizes by their readable names.
  std::vector<std::string> constraints() const;

 private:
  struct Extents {
    bool is_number;
    Shape sizes;  // or the number alone
  };

  std::vector<int64_t> values_at(std::span<const int64_t> sizes) const;
  std::vector<int64_t> bind(std::span<const int64_t> sizes,
                            std::span<const std::optional<Given>> inputs) const;
  std::string readable(std::string_view guard) const;

  const Program& program_;
  const Signature& signature_;
  std::vector<Extents> ports_;
  std::vector<Expr> table_;
  std::vector<int64_t> only_symbol_;  // for each row: the one symbol in it, or a negative number
  Sizes symbols_;
  std::vector<std::string_view> guards_;  // those that can fail
};

}  // namespace taper
