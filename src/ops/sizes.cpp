// Sizes, Python's arithmetic on them, and run-time assertions.
#include "ops/sizes.h"

#include <algorithm>

#include "core/sizes/symbols.h"
#include "graph/implement.h"
#include "graph/rules.h"
#include "graph/sharding.h"
#include "ops/ops.h"

namespace taper {
namespace {

void item_type(Value x, Scalar /*symbol*/) { require_rank(x, 0, 0); }

Scalar read_number(Value x, Range range) {
  Symbols& symbols = Symbols::current();
  const Scalar symbol(category(x.dtype()), false, symbols.declare_from_data(range).bits());
  call(kItem, {cast(rounded(reshape(x, {})), is_float(x.dtype()) ? DType::kFloat64 : DType::kInt64), symbol});
  return symbol;
}

TensorType check_type(Value x, Value /*holds*/, std::string_view /*message*/) { return x.type(); }

Status check_kernel(Context& /*context*/, Strided /*x*/, Dense holds, std::string_view message,
                    Strided /*out*/) {
  if (std::ranges::all_of(std::span(holds.as<bool>(), holds.numel()), std::identity())) return {};
  return message
      .data();  // NOLINT(bugprone-suspicious-stringview-data-usage): a plan ends each string with a zero
}

SymInt size_of(Value x, int64_t dim) { return x.size(dim); }
SymInt numel_of(Value x) { return x.numel(); }

void assert_scalar(Scalar condition, std::string_view message) {
  require(condition.as_bool(), "{}", message);
}

void assert_tensor(Value condition, std::string_view message) {
  assert_scalar(item(cast(condition, DType::kBool)), message);
}

void assert_tensor_plainly(Value condition) {
  assert_tensor(condition, "an assertion of the model does not hold");
}

void constrain_range(Scalar size, Maybe<SymInt> low, Maybe<SymInt> high) {
  if (low) require(size >= *low, "{} must be at least {}", size, *low);
  if (high) require(size <= *high, "{} must be at most {}", size, *high);
}

void constrain_size(Scalar size, Maybe<SymInt> low, Maybe<SymInt> high) {
  constrain_range(size, low.value_or(0), high);
}

template <ScalarOp kOp>
Scalar python_binary(Scalar a, Scalar b) {
  return calculate(kOp, a, b);
}

template <ScalarOp kOp>
Scalar python_unary(Scalar a) {
  return calculate(kOp, a);
}

Scalar if_else(SymBool condition, Scalar a, Scalar b) {
  if (a.category() == Category::kFloat || b.category() == Category::kFloat) return condition ? a : b;
  return b + (a - b) * Scalar(condition);
}

shard::Split check_split(const shard::Cut& cut) {
  return cut.port == 1 ? shard::Split() : shard::Split{cut.through(0, cut.dim), {}, cut.through(2, cut.dim)};
}

}  // namespace

extern constexpr Operator kItem = def<"taper::item(Tensor x, Scalar symbol) -> ()", item_type>(Role::kItem);
extern constexpr Operator kCheck =
    def<"taper::check(Tensor x, Tensor holds, str message) -> Tensor", check_type>(Role::kUpdate);
extern constexpr Kernel kCheckKernel = impl<kCheck, check_kernel>();
extern constexpr ShardingRule kCheckSharding = sharding(kCheck, check_split);
extern constexpr Linearity kCheckLinearity = linear_in(kCheck, {0});

Scalar item(Value x) {
  if (const Maybe<Scalar> number = number_in(x); number && x.dtype() == DType::kInt64 && x.rank() == 0) {
    return calculate(ScalarOp::kTrunc, *number);
  }
  return read_number(x, x.dtype() == DType::kBool ? Range{0, 1} : Range{});
}

SymInt data_dependent_size(Value count, SymInt at_most) {
  if (known(at_most == 0)) return 0;
  return read_number(count, {0, Symbols::current().facts(at_most).range.max}).as_int();
}

Value checked(Value x, Value holds, std::string_view message) {
  return call(kCheck, {x, cast(holds, DType::kBool), message});
}

extern constexpr Operator kAtenSymSize = def<"aten::sym_size.int(Tensor self, int dim) -> SymInt", size_of>();
extern constexpr Operator kAtenSymNumel = def<"aten::sym_numel(Tensor self) -> SymInt", numel_of>();
extern constexpr Operator kAtenItem = def<"aten::item(Tensor self) -> Scalar", item>();
extern constexpr Operator kAtenLocalScalarDense =
    def<"aten::_local_scalar_dense(Tensor self) -> Scalar", item>();
extern constexpr Operator kAtenAssertScalar =
    def<"aten::_assert_scalar(Scalar self, str assert_msg) -> ()", assert_scalar>();
extern constexpr Operator kAtenAssertAsync =
    def<"aten::_assert_async(Tensor self) -> ()", assert_tensor_plainly>();
extern constexpr Operator kAtenAssertAsyncMsg =
    def<"aten::_assert_async.msg(Tensor self, str assert_msg) -> ()", assert_tensor>();
extern constexpr Operator kAtenSymConstrainRange =
    def<"aten::sym_constrain_range(Scalar size, *, int? min=None, int? max=None) -> ()", constrain_range>();
extern constexpr Operator kAtenSymConstrainRangeForSize =
    def<"aten::sym_constrain_range_for_size(Scalar size, *, int? min=None, int? max=None) -> ()",
        constrain_size>();

extern constexpr Operator kPythonAdd =
    def<"_operator::add(Scalar a, Scalar b) -> Scalar", python_binary<ScalarOp::kAdd>>();
extern constexpr Operator kPythonSub =
    def<"_operator::sub(Scalar a, Scalar b) -> Scalar", python_binary<ScalarOp::kSub>>();
extern constexpr Operator kPythonMul =
    def<"_operator::mul(Scalar a, Scalar b) -> Scalar", python_binary<ScalarOp::kMul>>();
extern constexpr Operator kPythonTrueDiv =
    def<"_operator::truediv(Scalar a, Scalar b) -> Scalar", python_binary<ScalarOp::kTrueDiv>>();
extern constexpr Operator kPythonFloorDiv =
    def<"_operator::floordiv(Scalar a, Scalar b) -> Scalar", python_binary<ScalarOp::kFloorDiv>>();
extern constexpr Operator kPythonMod =
    def<"_operator::mod(Scalar a, Scalar b) -> Scalar", python_binary<ScalarOp::kMod>>();
extern constexpr Operator kPythonPow =
    def<"_operator::pow(Scalar a, Scalar b) -> Scalar", python_binary<ScalarOp::kPow>>();
extern constexpr Operator kPythonEqual =
    def<"_operator::eq(Scalar a, Scalar b) -> Scalar", python_binary<ScalarOp::kEqual>>();
extern constexpr Operator kPythonNotEqual =
    def<"_operator::ne(Scalar a, Scalar b) -> Scalar", python_binary<ScalarOp::kNotEqual>>();
extern constexpr Operator kPythonLess =
    def<"_operator::lt(Scalar a, Scalar b) -> Scalar", python_binary<ScalarOp::kLess>>();
extern constexpr Operator kPythonLessEqual =
    def<"_operator::le(Scalar a, Scalar b) -> Scalar", python_binary<ScalarOp::kLessEqual>>();
extern constexpr Operator kPythonGreater =
    def<"_operator::gt(Scalar a, Scalar b) -> Scalar", python_binary<ScalarOp::kGreater>>();
extern constexpr Operator kPythonGreaterEqual =
    def<"_operator::ge(Scalar a, Scalar b) -> Scalar", python_binary<ScalarOp::kGreaterEqual>>();
extern constexpr Operator kPythonAnd =
    def<"_operator::and_(Scalar a, Scalar b) -> Scalar", python_binary<ScalarOp::kAnd>>();
extern constexpr Operator kPythonOr =
    def<"_operator::or_(Scalar a, Scalar b) -> Scalar", python_binary<ScalarOp::kOr>>();
extern constexpr Operator kPythonShiftLeft =
    def<"_operator::lshift(Scalar a, Scalar b) -> Scalar", python_binary<ScalarOp::kShiftLeft>>();
extern constexpr Operator kPythonShiftRight =
    def<"_operator::rshift(Scalar a, Scalar b) -> Scalar", python_binary<ScalarOp::kShiftRight>>();
extern constexpr Operator kPythonMin =
    def<"torch::sym_min(Scalar a, Scalar b) -> Scalar", python_binary<ScalarOp::kMin>>();
extern constexpr Operator kPythonMax =
    def<"torch::sym_max(Scalar a, Scalar b) -> Scalar", python_binary<ScalarOp::kMax>>();
extern constexpr Operator kPythonPos =
    def<"_operator::pos(Scalar a) -> Scalar", python_unary<ScalarOp::kIdentity>>();
extern constexpr Operator kPythonNeg =
    def<"_operator::neg(Scalar a) -> Scalar", python_unary<ScalarOp::kNeg>>();
extern constexpr Operator kPythonAbs =
    def<"_operator::abs(Scalar a) -> Scalar", python_unary<ScalarOp::kAbs>>();
extern constexpr Operator kPythonNot =
    def<"torch::sym_not(Scalar a) -> Scalar", python_unary<ScalarOp::kNot>>();
extern constexpr Operator kPythonFloat =
    def<"torch::sym_float(Scalar a) -> Scalar", python_unary<ScalarOp::kFloat>>();
extern constexpr Operator kPythonInt =
    def<"torch::sym_int(Scalar a) -> Scalar", python_unary<ScalarOp::kTrunc>>();
extern constexpr Operator kPythonSqrt =
    def<"torch::_sym_sqrt(Scalar a) -> Scalar", python_unary<ScalarOp::kSqrt>>();
extern constexpr Operator kPythonFloor =
    def<"math::floor(Scalar a) -> Scalar", python_unary<ScalarOp::kFloor>>();
extern constexpr Operator kPythonCeil =
    def<"math::ceil(Scalar a) -> Scalar", python_unary<ScalarOp::kCeil>>();
extern constexpr Operator kPythonTrunc =
    def<"math::trunc(Scalar a) -> Scalar", python_unary<ScalarOp::kTrunc>>();
extern constexpr Operator kPythonRound =
    def<"builtins::round(Scalar a) -> Scalar", python_unary<ScalarOp::kRound>>();
extern constexpr Operator kPythonIfElse =
    def<"torch::sym_ite(SymBool b, Scalar t, Scalar f) -> Scalar", if_else>();

}  // namespace taper
