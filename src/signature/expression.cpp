#include "signature/expression.h"

#include <array>
#include <cmath>

#include "core/fail.h"
#include "formats/strings.h"
#include "graph/schema.h"

namespace taper {
namespace {

constexpr int64_t kUnlikelyStride = (int64_t{1} << 40) + 1;
constexpr int kMaxExpressionDepth = 100;
constexpr size_t kMaxExpressionBytes = size_t{1} << 18;

// In the order of ScalarOp; a comma joins the spellings of one.
constexpr const char* kFunctionNames =
    "Add Sub Mul Rational,IntTrueDiv,FloatTrueDiv FloorDiv,CleanDiv Mod,PythonMod "
    "Pow,PowByNatural,FloatPow,pow "
    "Min,min,sym_min Max,max,sym_max Equality,Eq Unequality,Ne StrictLessThan LessThan StrictGreaterThan "
    "GreaterThan And,BitwiseFn_bitwise_and Or,BitwiseFn_bitwise_or Xor,BitwiseFn_bitwise_xor "
    "LShift RShift Integer,Identity Neg Abs,abs Not,sym_not ToFloat,float,sym_float "
    "FloorToInt,floor CeilToInt,ceil,ceiling TruncToInt,trunc,int,sym_int RoundToInt,round "
    "OpaqueUnaryFn_sqrt,sqrt,_sym_sqrt";

enum Precedence : uint8_t {
  kTernary,
  kOr,
  kAnd,
  kNot,
  kCompare,
  kBitOr,
  kBitXor,
  kBitAnd,
  kShift,
  kTerm,
  kFactor,
  kSign,
  kPower
};

struct Infix {
  char token[4];
  Precedence precedence;
  ScalarOp op;
};

// A token comes before those that begin it.
constexpr std::array<Infix, 20> kInfixes = {{
    {"or", kOr, ScalarOp::kOr},
    {"and", kAnd, ScalarOp::kAnd},
    {"<<", kShift, ScalarOp::kShiftLeft},
    {">>", kShift, ScalarOp::kShiftRight},
    {"==", kCompare, ScalarOp::kEqual},
    {"!=", kCompare, ScalarOp::kNotEqual},
    {"<=", kCompare, ScalarOp::kLessEqual},
    {">=", kCompare, ScalarOp::kGreaterEqual},
    {"<", kCompare, ScalarOp::kLess},
    {">", kCompare, ScalarOp::kGreater},
    {"|", kBitOr, ScalarOp::kOr},
    {"^", kBitXor, ScalarOp::kXor},
    {"&", kBitAnd, ScalarOp::kAnd},
    {"+", kTerm, ScalarOp::kAdd},
    {"-", kTerm, ScalarOp::kSub},
    {"**", kPower, ScalarOp::kPow},
    {"*", kFactor, ScalarOp::kMul},
    {"//", kFactor, ScalarOp::kFloorDiv},
    {"/", kFactor, ScalarOp::kTrueDiv},
    {"%", kFactor, ScalarOp::kMod},
}};

// NOLINTBEGIN(misc-no-recursion): the depth is limited
class ExpressionParser {
 public:
  ExpressionParser(const Bindings& bindings, std::string_view expression, bool is_stride, int depth = 0,
                   RareFunction* rare = nullptr)
      : bindings_(bindings),
        rare_(rare),
        whole_(expression),
        rest_(expression),
        is_stride_(is_stride),
        depth_(depth) {}

  std::optional<Scalar> try_parse() {
    if (whole_.size() > kMaxExpressionBytes)
      fail("a size expression is over {} bytes, which is the limit", kMaxExpressionBytes);
    const Scalar value = expression(kTernary);
    expect(rest_.empty());
    return unbound_ ? std::nullopt : std::optional(value);
  }

  Scalar parse() {
    const std::optional<Scalar> value = try_parse();
    if (!value)
      fail("the size expression {} has an unknown function, or a symbol that no input gives", whole_);
    return *value;
  }

 private:
  void expect(bool well_formed) const {
    if (!well_formed) fail("cannot understand the size expression {}", whole_.substr(0, 200));
  }

  bool take(const char* token) {
    while (strip_prefix(rest_, " ")) continue;
    return strip_prefix(rest_, token);
  }

  Scalar expression(int lowest) {
    if (++depth_ > kMaxExpressionDepth)
      fail("a size expression is nested over {} deep, which is the limit", kMaxExpressionDepth);
    Scalar left = operand();
    // The right side of the last comparison, since a < b < c means a < b and b < c.
    std::optional<Scalar> compared;
    while (const Infix* infix = take_infix(lowest)) {
      Scalar right = expression(infix->precedence == kPower ? kSign : infix->precedence + 1);
      const bool chained = compared && infix->precedence == kCompare;
      if (infix->precedence <= kAnd) {
        left = left.as_bool();
        right = right.as_bool();
      }
      const Scalar result = calculate(infix->op, chained ? *compared : left, right);
      left = chained ? calculate(ScalarOp::kAnd, left, result) : result;
      if (infix->precedence == kCompare) compared = right;
    }
    if (lowest == kTernary && take("if")) {
      const SymBool condition = expression(kOr).as_bool();
      expect(take("else"));
      const Scalar otherwise = expression(kTernary);
      left = otherwise + (left - otherwise) * Scalar(condition);
    }
    --depth_;
    return left;
  }

  const Infix* take_infix(int lowest) {
    const std::string_view before = rest_;
    for (const Infix& infix : kInfixes) {
      if (!take(infix.token)) continue;
      if (infix.precedence >= lowest) return &infix;
      rest_ = before;
      break;
    }
    return nullptr;
  }

  Scalar operand() {
    if (take("-")) return -expression(kSign);
    if (take("not ")) return !expression(kNot).as_bool();
    if (take("(")) return closed_by(")");
    if (starts_with(rest_, "L[")) return input_property();
    if (!rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9') return number();
    if (take("Symbol('")) return ignoring_options(symbol(take_until(rest_, "'")));
    if (take("Float('")) return ignoring_options(operand());
    std::string_view name = word();
    while (strip_prefix(rest_, ".")) name = word();
    if (take("(")) return function(name);
    const int constant = find_word("False True false true inf nan ", name);
    if (constant >= 4) return constant == 4 ? double{INFINITY} : double{NAN};
    return constant >= 0 ? Scalar(constant % 2 == 1) : symbol(name);
  }

  Scalar closed_by(const char* bracket) {
    const Scalar inner = expression(kTernary);
    expect(take(bracket));
    return inner;
  }

  Scalar ignoring_options(Scalar value) {
    take_until(rest_, ")");
    return value;
  }

  std::string_view word() {
    size_t length = 0;
    while (length < rest_.size() && schema_detail::is_word_letter(rest_[length])) ++length;
    expect(length > 0);
    const std::string_view name(rest_.data(), length);
    rest_.remove_prefix(length);
    return name;
  }

  Scalar number() {
    double real = 0;
    const std::string_view digits(rest_.data(), parse_real(rest_, real).ptr);
    rest_.remove_prefix(digits.size());
    if (digits.find_first_of(".eE") != std::string_view::npos) return real;
    Scalar integer = 0;
    for (const char digit : digits) integer = integer * 10 + (digit - '0');
    return integer;
  }

  Scalar symbol(std::string_view name) {
    const std::optional<SymInt> value = bindings_.find(name);
    // An example input that was a slice has strides of their own, which equal no other size.
    if (int64_t number = 0; !value && is_stride_ && strip_prefix(name, "s") && parse_integer(name, number))
      return kUnlikelyStride + number % kUnlikelyStride * 2;
    unbound_ = unbound_ || !value;
    return value.value_or(1);
  }

  Scalar function(std::string_view name) {
    auto op = ScalarOp::kAdd;
    for (const char* at = kFunctionNames; schema_detail::take_word(at) != name; ++at) {
      if (*at == '\0') return rare_function(name, expression(kTernary));
      if (*at == ' ') op = static_cast<ScalarOp>(static_cast<int>(op) + 1);
    }
    Scalar value = expression(kTernary);
    if (op == ScalarOp::kRound && starts_with(rest_, ",")) return rare_function(name, value);
    if (op >= ScalarOp::kIdentity) value = calculate(op, value);
    while (op < ScalarOp::kIdentity && take(",")) {
      const Scalar next = expression(kTernary);
      value = is_stride_ && op == ScalarOp::kMax && value.is(1) ? next : calculate(op, value, next);
    }
    expect(take(")"));
    return value;
  }

  Scalar rare_function(std::string_view name, Scalar first) {
    const Scalar second = take(",") ? expression(kTernary) : 0;
    expect(take(")"));
    unbound_ = unbound_ || rare_ == nullptr;
    return rare_ == nullptr ? first : rare_(name, first, second);
  }

  Scalar recorded(const RecordedSize& size) const {
    if (size.expression.empty()) return size.value;
    return ExpressionParser(bindings_, size.expression, false, depth_).parse();
  }

  Scalar item_of(std::span<const RecordedSize> sizes) {
    const Scalar at = closed_by("]");
    expect(at.is_constant() && static_cast<uint64_t>(at.bits()) < sizes.size());
    return recorded(sizes[at.bits()]);
  }

  // L['x'].size()[0] and the like. No path begins with another, since each ends in a leaf.
  Scalar input_property() {
    const Program& program = bindings_.program();
    size_t at = 0;
    for (;; ++at) {
      expect(at < program.inputs.size());
      const std::string_view path = program.inputs[at].path;
      if (path.empty() || !rest_.starts_with(path)) continue;
      if (rest_.size() == path.size() || !schema_detail::is_word_letter(rest_[path.size()])) break;
    }
    rest_.remove_prefix(program.inputs[at].path.size());
    const ExportedArg& arg = program.graph.inputs[at];
    if (arg.kind == ExportedArg::Kind::kFloat) return arg.real;
    if (arg.kind != ExportedArg::Kind::kValue) return arg.integer;
    const ExportedValue& value = program.graph.values[arg.integer];
    if (take(".size()[") || take(".shape[")) return item_of(value.sizes);
    return recorded(value.number);
  }

  const Bindings& bindings_;
  RareFunction* rare_;
  std::string_view whole_;
  std::string_view rest_;
  bool is_stride_;
  bool unbound_ = false;
  int depth_;
};
// NOLINTEND(misc-no-recursion)

Shape parse_all(const Bindings& bindings, std::span<const RecordedSize> recorded, bool are_strides) {
  Shape sizes;
  for (const RecordedSize& size : recorded) {
    sizes.push_back(size.expression.empty()
                        ? size.value
                        : ExpressionParser(bindings, size.expression, are_strides).parse().as_int());
  }
  return sizes;
}

}  // namespace

Bindings::Bindings(const Program& program) : program_(program) {}

Bindings::~Bindings() = default;

void Bindings::bind(std::string_view symbol, SymInt value) {
  const int64_t place = places_.insert(symbol, std::ssize(values_));
  if (place == std::ssize(values_)) values_.push_back(value);
  values_[place] = value;
}

std::optional<SymInt> Bindings::find(std::string_view symbol) const {
  const int64_t place = places_.find(symbol);
  return place == Index::kAbsent ? std::nullopt : std::optional(values_[place]);
}

std::optional<Scalar> Bindings::try_parse(std::string_view expression) const {
  return ExpressionParser(*this, expression, false).try_parse();
}

Scalar Bindings::parse(std::string_view expression, RareFunction* rare) const {
  return ExpressionParser(*this, expression, false, 0, rare).parse();
}

SymInt Bindings::size(const RecordedSize& recorded) const { return sizes({&recorded, 1})[0]; }

Shape Bindings::sizes(std::span<const RecordedSize> recorded) const {
  return parse_all(*this, recorded, false);
}

Shape Bindings::strides(std::span<const RecordedSize> recorded) const {
  return parse_all(*this, recorded, true);
}

std::string_view first_symbol(std::string_view expression) {
  take_until(expression, "Symbol('");
  return take_until(expression, "'");
}

bool is_bare_symbol(std::string_view expression) { return starts_with(expression, "Symbol('"); }

}  // namespace taper
