// impl<op, function>(dtype) attaches a kernel to an operator defined earlier in the same file, and loop<op,
// ...>() attaches an elementwise loop.
//
// A kernel takes a Context&, the schema's arguments as def's function does, and then one tensor for each
// result, and returns nothing or a Status. It holds no shape logic: the shape rule has checked everything.
// The compiler checks the types:
//
//   Tensor    Strided, Rows or Dense    int, SymInt   int64_t     float, Scalar   double     T? optional<T>
//   Tensor[]  span<const View or Dense> int[]         Extents     bool            bool       Any   const T*
#pragma once

#include <bit>

#include "core/view.h"
#include "graph/define.h"

namespace taper {

// Any strides. As a result, it is laid out like the first operand.
struct Strided : View {
  static constexpr Form kForm = Form::kStrided;
};

// Contiguous along the last dimension.
struct Rows : View {
  static constexpr Form kForm = Form::kRows;
};

// Contiguous.
struct Dense : View {
  static constexpr Form kForm = Form::kDense;
};

// The elements of an optional tensor, or null.
template <class T>
const T* elements_of(const std::optional<Dense>& tensor) {
  return tensor ? tensor->as<const T>() : nullptr;
}

namespace implement_detail {

using define_detail::kIsOneOf;
using define_detail::kIsOptional;
using enum Param::Kind;

template <class T>
constexpr bool receives(Param param) {
  if constexpr (kIsOptional<T>) {
    return std::exchange(param.optional, false) && receives<typename T::value_type>(param);
  }
  const Param::Kind kind = param.kind;
  if (param.optional) return false;
  if (param.list)
    return (kind == kTensor && kIsOneOf<T, std::span<const View>, std::span<const Dense>>) ||
           (kind == kInt && kIsOneOf<T, Extents>);
  return (kind == kTensor && kIsOneOf<T, Strided, Rows, Dense>) || (kind == kInt && kIsOneOf<T, int64_t>) ||
         ((kind == kFloat || kind == kScalar) && kIsOneOf<T, double>) ||
         (kind == kBool && kIsOneOf<T, bool>) || (kind == kString && kIsOneOf<T, std::string_view>) ||
         (kind == kDType && kIsOneOf<T, DType>) || (kind == kAny && std::is_pointer_v<T>);
}

template <class T>
constexpr uint64_t form_of() {
  if constexpr (kIsOptional<T>) return form_of<typename T::value_type>();
  if constexpr (std::is_base_of_v<View, T>) return static_cast<uint64_t>(T::kForm);
  if constexpr (std::is_same_v<T, std::span<const Dense>>) return form_of<Dense>();
  return static_cast<uint64_t>(std::is_same_v<T, double> ? Form::kReal : Form::kStrided);
}

template <class T>
T unpack(const KernelArg& arg) {
  const auto count = static_cast<size_t>(arg.count);
  if constexpr (kIsOptional<T>) {
    return arg.data != nullptr ? T(unpack<typename T::value_type>(arg)) : std::nullopt;
  } else if constexpr (std::is_base_of_v<View, T>) {
    return {*static_cast<const View*>(arg.data)};
  } else if constexpr (std::is_pointer_v<T>) {
    return static_cast<T>(arg.data);
  } else if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<double>(*static_cast<const int64_t*>(arg.data));
  } else if constexpr (std::is_scalar_v<T>) {
    return static_cast<T>(*static_cast<const int64_t*>(arg.data));
  } else {
    return T(static_cast<const typename T::value_type*>(arg.data), count);
  }
}

// Where the kernel's parameters stand among the schema's arguments and results.
template <class... Ts>
constexpr auto positions_in(const Schema& schema) {
  std::array<int, sizeof...(Ts)> positions{};
  std::array<Param, sizeof...(Ts)> params{};
  size_t count = 0;
  for (int at = 0; at < schema.args.count + schema.results.count; ++at) {
    const Param& param =
        at < schema.args.count ? schema.args.items[at] : schema.results.items[at - schema.args.count];
    if (param.is_placement()) continue;
    if (count == sizeof...(Ts))
      reject_definition("the kernel has fewer parameters than its schema has arguments and results");
    params[count] = param;
    positions[count++] = at;
  }
  if (count != sizeof...(Ts))
    reject_definition("the kernel has more parameters than its schema has arguments and results");
  size_t at = 0;
  if (!(receives<Ts>(params[at++]) && ...))
    reject_definition("a kernel parameter's type disagrees with the schema");
  return positions;
}

template <auto kFunction, auto kPositions, class... Ts>
Status run(Context& context, const KernelArg* args) {
  const auto invoke = [&]<size_t... kAt>(std::index_sequence<kAt...>) {
    return kFunction(context, unpack<Ts>(args[kPositions[kAt]])...);
  };
  if constexpr (std::is_void_v<decltype(invoke(std::index_sequence_for<Ts...>()))>) {
    invoke(std::index_sequence_for<Ts...>());
    return {};
  } else {
    return invoke(std::index_sequence_for<Ts...>());
  }
}

template <const Operator& kOp, auto kFunction, class Result, class... Ts>
constexpr void bind(Kernel& kernel, Result (* /*function*/)(Context&, Ts...)) {
  constexpr auto kPositions = positions_in<std::remove_cvref_t<Ts>...>(parse_schema(kOp.schema));
  kernel.run = run<kFunction, kPositions, std::remove_cvref_t<Ts>...>;
  size_t at = 0;
  ((kernel.forms |= form_of<std::remove_cvref_t<Ts>>() << (2 * kPositions[at++])), ...);
}

template <auto kFunction, class Result, class... Ts>
void plain_loop(void* out, const void* a, const void* b, const void* c, int64_t count) {
  const std::array operands = {a, b, c};
  [&]<size_t... kAt>(std::index_sequence<kAt...>) {
    auto* __restrict results = static_cast<Result*>(out);
    for (int64_t i = 0; i < count; ++i) results[i] = kFunction(static_cast<const Ts*>(operands[kAt])[i]...);
  }
  (std::index_sequence_for<Ts...>());
}

template <auto kFunction, class Result, class First, class... Rest>
constexpr Loop make_loop(const Operator& op, Result (* /*function*/)(First, Rest...)) {
  return {code_for(op, Entry::Kind::kLoop, dtype_of<First>()), dtype_of<Result>(),
          plain_loop<kFunction, Result, First, Rest...>, nullptr};
}

template <auto kFunction, class Result, class... Ts>
Status checked_loop(void* out, const void* a, const void* b, const void* c, int64_t count) {
  const std::array operands = {a, b, c};
  Status status;
  [&]<size_t... kAt>(std::index_sequence<kAt...>) {
    for (int64_t i = 0; i < count && status.ok(); ++i)
      static_cast<Result*>(out)[i] = kFunction(status, static_cast<const Ts*>(operands[kAt])[i]...);
  }
  (std::index_sequence_for<Ts...>());
  return status;
}

template <auto kFunction, class Result, class First, class... Rest>
constexpr Loop make_loop(const Operator& op, Result (* /*function*/)(Status&, First, Rest...)) {
  return {code_for(op, Entry::Kind::kLoop, dtype_of<First>()), dtype_of<Result>(), nullptr, nullptr,
          checked_loop<kFunction, Result, First, Rest...>};
}

}  // namespace implement_detail

// Without a dtype, the kernel takes any.
template <const Operator& kOp, auto kFunction>
constexpr Kernel impl(std::optional<DType> dtype = std::nullopt) {
  Kernel kernel;
  if constexpr (kOp.kind == Entry::Kind::kOperator) {
    kernel = {code_for(kOp, Entry::Kind::kKernel, dtype)};
    implement_detail::bind<kOp, kFunction>(kernel, kFunction);
  }
  return kernel;
}

// For a kernel that heeds Context::measuring.
constexpr Kernel with_scratch(Kernel kernel) {
  kernel.takes_scratch = true;
  return kernel;
}

// A loop from a function of single elements, whose C++ types give the dtypes. One that can fail takes a
// Status& first.
template <auto kFunction>
constexpr Loop loop(const Operator& op) {
  return implement_detail::make_loop<kFunction>(op, kFunction);
}

constexpr Loop simd_loop(const Operator& op, const kernels::PerLevel<kernels::LoopFunction>& function,
                         DType result = DType::kFloat32, DType operand = DType::kFloat32) {
  return {code_for(op, Entry::Kind::kLoop, operand), result, nullptr, &function};
}

}  // namespace taper
