// def<schema, function>() defines an operator.
//
// A function that returns Values is a decomposition, and one that returns TensorTypes is a primitive's shape
// rule. It takes the schema's arguments in order, less those that only say where a tensor lives (layout,
// device, memory_format, pin_memory, non_blocking, generator). The compiler checks the types:
//
//   Tensor    Value                 int, SymInt   SymInt, or int64_t to fix it      str          string_view
//   Tensor[]  Values                int[]         Shape, Ints or span<const SymInt> ScalarType   DType
//   Scalar    Scalar or Value       float         double, Scalar or Value           T?           optional<T>
//   bool      bool or SymBool       float[]       Dims<double>                      Any          const T*
#pragma once

#include <array>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "graph/allow_list.h"
#include "graph/entry.h"
#include "graph/graph.h"

namespace taper {
namespace define_detail {

using enum Param::Kind;

template <class T>
inline constexpr bool kIsOptional = false;
template <class T>
inline constexpr bool kIsOptional<std::optional<T>> = true;

template <class T, class... Choices>
inline constexpr bool kIsOneOf = (std::is_same_v<T, Choices> || ...);

template <class T>
constexpr bool receives(Param param) {
  if constexpr (kIsOptional<T>) {
    return std::exchange(param.optional, false) && receives<typename T::value_type>(param);
  }
  const Param::Kind kind = param.kind;
  if (param.optional) return false;
  if (param.list) {
    return (kind == kTensor && kIsOneOf<T, Values>) || (kind == kBool && kIsOneOf<T, Ints>) ||
           (kind == kInt && kIsOneOf<T, Shape, Ints, std::span<const SymInt>>) ||
           ((kind == kFloat || kind == kScalar) && kIsOneOf<T, Dims<double>>);
  }
  return (kind == kTensor && kIsOneOf<T, Value>) || (kind == kScalar && kIsOneOf<T, Scalar, Value, double>) ||
         (kind == kInt && kIsOneOf<T, SymInt, int64_t>) ||
         (kind == kFloat && kIsOneOf<T, double, Scalar, Value>) ||
         (kind == kBool && kIsOneOf<T, bool, SymBool>) ||
         (kind == kString && kIsOneOf<T, std::string_view>) || (kind == kDType && kIsOneOf<T, DType>) ||
         (kind == kAny && std::is_pointer_v<T>);
}

// The loader has checked each Arg against the schema.
Value unbox(const Arg& arg, Value* /*type*/);
Values unbox(const Arg& arg, Values* /*type*/);
std::span<const SymInt> unbox(const Arg& arg, std::span<const SymInt>* /*type*/);
Dims<double> unbox(const Arg& arg, Dims<double>* /*type*/);
int64_t unbox(const Arg& arg, int64_t* /*type*/);
SymInt unbox(const Arg& arg, SymInt* /*type*/);
double unbox(const Arg& arg, double* /*type*/);
bool unbox(const Arg& arg, bool* /*type*/);
inline SymBool unbox(const Arg& arg, SymBool* /*type*/) { return arg.number().as_bool(); }
inline Scalar unbox(const Arg& arg, Scalar* /*type*/) { return arg.number(); }
inline DType unbox(const Arg& arg, DType* /*type*/) { return static_cast<DType>(arg.number().bits()); }
inline Shape unbox(const Arg& arg, Shape* /*type*/) { return arg.shape(); }
inline Ints unbox(const Arg& arg, Ints* /*type*/) { return arg.integers(); }
inline std::string_view unbox(const Arg& arg, std::string_view* /*type*/) { return arg.string(); }
template <class T>
const T* unbox(const Arg& arg, const T** /*type*/) {
  return static_cast<const T*>(arg.pointer());
}
template <class T>
[[gnu::noinline]] std::optional<T> unbox(const Arg& arg, std::optional<T>* /*type*/) {
  if (arg.is_none()) return std::nullopt;
  return unbox(arg, static_cast<T*>(nullptr));
}

Arg box(const TensorType& type);
template <std::convertible_to<Arg> T>
Arg box(const T& result) {
  return result;
}
inline Arg box(SymBool result) { return Scalar(result); }
template <class T, size_t N>
Arg box(const std::array<T, N>& results) {
  const Arg list = Arg::list(N);
  for (size_t at = 0; at < N; ++at) list.items()[at] = box(results[at]);
  return list;
}

template <class T>
struct Returns {
  static constexpr int kCount = std::is_void_v<T> ? 0 : 1;
  static constexpr bool kTypes = std::is_same_v<T, TensorType>;
};
template <class T, size_t N>
struct Returns<std::array<T, N>> {
  static constexpr int kCount = N;
  static constexpr bool kTypes = std::is_same_v<T, TensorType>;
};

// Where the function's parameters stand among the schema's.
template <class... Ts>
constexpr auto positions_in(const Schema& schema) {
  std::array<int, sizeof...(Ts)> positions{};
  size_t count = 0;
  for (int at = 0; at < schema.args.count; ++at) {
    const Param& param = schema.args.items[at];
    if (param.is_placement()) continue;
    if (count == sizeof...(Ts)) reject_definition("the function has fewer parameters than its schema");
    positions[count++] = at;
  }
  if (count != sizeof...(Ts)) reject_definition("the function has more parameters than its schema");
  [[maybe_unused]] size_t at = 0;
  if (!(receives<Ts>(schema.args.items[positions[at++]]) && ...))
    reject_definition("a parameter's type disagrees with the schema");
  return positions;
}

// Definitions that share a function and its positions share this code too.
template <auto kFunction, auto kPositions, class Result, class... Ts>
Arg apply([[maybe_unused]] const Arg* args) {
  const auto invoke = [&]<size_t... kAt>(std::index_sequence<kAt...>) {
    return kFunction(unbox(args[kPositions[kAt]], static_cast<Ts*>(nullptr))...);
  };
  if constexpr (std::is_void_v<Result>) {
    invoke(std::index_sequence_for<Ts...>());
    return {};
  } else {
    return box(invoke(std::index_sequence_for<Ts...>()));
  }
}

template <Literal kSchema, auto kFunction, class Result, class... Ts>
constexpr void bind(Operator& op, Result (* /*function*/)(Ts...)) {
  constexpr Schema kParsed = parse_schema(kSchema.chars);
  static_assert(kParsed.well_formed, "the schema is malformed, or has an unknown type");
  static_assert(kParsed.results.count == Returns<Result>::kCount, "the results disagree with the schema");
  op.apply =
      apply<kFunction, positions_in<std::remove_cvref_t<Ts>...>(kParsed), Result, std::remove_cvref_t<Ts>...>;
  op.primitive = Returns<Result>::kTypes;
}

}  // namespace define_detail

template <Literal kSchema, auto kFunction>
constexpr Operator def(Role role = Role::kKernel) {
  Operator op;
  if constexpr (allows(kAllowList, schema_name(kSchema.chars))) {
    op.kind = Entry::Kind::kOperator;
    op.schema = kSchema.chars;
    op.role = role;
    define_detail::bind<kSchema, kFunction>(op, kFunction);
    op.primitive = op.primitive || op.has_effect();
  }
  return op;
}

// A view primitive.
template <Literal kSchema, auto kFunction>
constexpr Operator def(const ViewRules& rules) {
  Operator op = def<kSchema, kFunction>(Role::kView);
  op.view = &rules;
  return op;
}

}  // namespace taper
