// Reads the size expressions of a .pt2 file: SymPy's srepr in shapes, and Python in ranges and guards.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/index.h"
#include "core/sizes/scalar.h"
#include "formats/program.h"

namespace taper {

// Computes a function that tables of expressions lack, such as math.log2. Most ignore `second`.
using RareFunction = Scalar(std::string_view name, Scalar first, Scalar second);

// The values of PyTorch's symbols, such as s53 and u0.
class Bindings {
 public:
  explicit Bindings(const Program& program);
  ~Bindings();

  const Program& program() const { return program_; }

  void bind(std::string_view symbol, SymInt value);
  std::optional<SymInt> find(std::string_view symbol) const;

  // Nothing if the text has a symbol that is not bound, or a rare function. A malformed text is an Error.
  std::optional<Scalar> try_parse(std::string_view expression) const;

  // Here those are Errors too, unless `rare` computes the function.
  Scalar parse(std::string_view expression, RareFunction* rare = nullptr) const;
  SymInt size(const RecordedSize& recorded) const;
  Shape sizes(std::span<const RecordedSize> recorded) const;

  // PyTorch keeps the strides of empty tensors positive with Max(1, size). They reach nothing, so this drops
  // it.
  Shape strides(std::span<const RecordedSize> recorded) const;

 private:
  const Program& program_;
  Index places_;
  std::vector<SymInt> values_;
};

// The name of the first symbol in an srepr, or nothing.
std::string_view first_symbol(std::string_view expression);

// Whether an srepr is one symbol and no more.
bool is_bare_symbol(std::string_view expression);

}  // namespace taper
