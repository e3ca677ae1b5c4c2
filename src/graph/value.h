// A tensor in a graph, and an argument of a node.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/device.h"
#include "core/dtype.h"
#include "core/sizes/scalar.h"
#include "core/sizes/sym_int.h"

namespace taper {

struct Node;
struct Place;
struct ValueData;

struct TensorType {
  DType dtype = DType::kFloat32;
  Shape shape;
};

// "float32[x.0, 3]"
void append_text(std::string& out, const TensorType& type);

// What the pass that is running keeps beside a value. A pass reads only the member that it has written.
union Note {
  int64_t label = 0;     // printing: its number in the text
  ValueData* copy;       // copying a body: what stands for it in the copy
  int64_t split;         // splitting complex values: the place of its parts
  int64_t gradient_sum;  // the reverse pass: the place of its gradient, or 0 if it depends on no source
  int64_t outline_id;    // sharding: its ValueId
  bool folded;           // folding: it is to be stored as a constant
  Place* place;          // planning: where it lies
};

struct ValueData {
  TensorType type;
  Node* node = nullptr;
  ValueData* replacement = nullptr;  // set by a pass, and followed when the users' turn comes
  int64_t uses = 0;
  int64_t identity = 0;  // equal for values that are computed alike, once a pass has numbered them
  Note note;
  bool weak = false;  // a Python number, which counts least in type promotion
};

class Value {
 public:
  // No tensor: a None in a Tensor?[].
  Value() = default;
  explicit Value(ValueData& data) : data_(&data) {}

  // A Python number, so that `x * 2` reads as it does in PyTorch.
  Value(Scalar number);
  Value(SymInt number) : Value(Scalar(number)) {}
  template <class T>
  requires std::is_arithmetic_v<T> Value(T number) : Value(Scalar(number)) {}

  bool defined() const { return data_ != nullptr; }
  bool is(Value other) const { return data_ == other.data_; }

  const TensorType& type() const { return data_->type; }
  DType dtype() const { return data_->type.dtype; }
  const Shape& shape() const { return data_->type.shape; }
  int64_t rank() const { return shape().size(); }
  SymInt numel() const { return product(shape()); }

  // A negative `dim` counts from the end, and one out of range is an Error.
  SymInt size(int64_t dim) const;

  Node& node() const { return *data_->node; }
  ValueData* operator->() const { return data_; }

 private:
  ValueData* data_ = nullptr;
};

using Values = std::span<const Value>;

void append_text(std::string& out, Value value);

// `dim` in [0, rank). As in PyTorch, a zero-dimensional tensor takes 0 and -1.
int64_t wrap_dim(int64_t dim, int64_t rank);

// Lists and text are copied into the current graph's region.
class Arg {
 public:
  enum class Kind : uint8_t { kNone, kTensor, kNumber, kString, kDevice, kList, kPointer };

  Arg() = default;
  Arg(std::nullopt_t) {}
  Arg(Value tensor) : kind_(tensor.defined() ? Kind::kTensor : Kind::kNone), tensor_(tensor.operator->()) {}
  Arg(Scalar number)
      : kind_(Kind::kNumber),
        category_(number.category()),
        constant_(number.is_constant()),
        bits_(number.bits()) {}
  Arg(SymInt number) : Arg(Scalar(number)) {}
  template <class T>
  requires std::is_arithmetic_v<T> Arg(T number) : Arg(Scalar(number)) {}
  Arg(DType dtype) : Arg(static_cast<int>(dtype)) {}
  Arg(std::string_view text);
  Arg(Device device);
  Arg(std::span<const SymInt> sizes);
  Arg(std::span<const int64_t> numbers);
  Arg(Values tensors);
  template <class T>
  Arg(const Dims<T>& items) : Arg(std::span<const T>(items)) {}
  Arg(const std::vector<Value>& tensors) : Arg(Values(tensors)) {}
  template <class T>
  Arg(const std::optional<T>& maybe) : Arg(maybe ? Arg(*maybe) : Arg()) {}

  // For a parameter of type Any. What it points to must outlive the plan.
  static Arg pointing_to(const void* object);

  // A list of `count` Nones to fill in.
  static Arg list(size_t count);

  Kind kind() const { return kind_; }
  bool is_none() const { return kind_ == Kind::kNone; }

  Value tensor() const { return is_none() ? Value() : Value(*tensor_); }
  Scalar number() const { return {category_, constant_, bits_}; }
  SymInt size() const { return number().as_int(); }
  int64_t integer() const { return size().fixed(); }
  std::string_view string() const { return {text_, count_}; }
  Device device() const { return {items_[0].string(), items_[1].integer()}; }
  const void* pointer() const { return pointer_; }
  std::span<Arg> items() const { return {items_, count_}; }
  Shape shape() const;
  Ints integers() const;

  // The items of a list; anything else as a list of itself.
  std::span<Arg> flat() { return kind_ == Kind::kList ? items() : std::span(this, 1); }
  std::span<const Arg> flat() const { return const_cast<Arg*>(this)->flat(); }

 private:
  Kind kind_ = Kind::kNone;
  Category category_ = Category::kInteger;
  bool constant_ = true;
  uint32_t count_ = 0;
  union {
    int64_t bits_ = 0;
    ValueData* tensor_;
    const char* text_;
    Arg* items_;
    const void* pointer_;
  };
};

}  // namespace taper
