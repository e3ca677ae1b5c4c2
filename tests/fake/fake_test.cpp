#include <gmock/gmock.h>

#include <deque>

#include "api/registry.h"
#include "fake/aliases.h"
#include "fake/resolve.h"
#include "graph/sources.h"
#include "ops/ops.h"
#include "signature/expression.h"

namespace taper {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

ExportedArg exported(ExportedArg::Kind kind, int64_t integer, std::string_view name = {}) {
  ExportedArg arg;
  arg.kind = kind;
  arg.integer = integer;
  arg.name = name;
  return arg;
}

// The program has one input, L['x'], of the sizes [s1, 3].
class Expressions : public testing::Test {
 protected:
  Expressions() {
    value.sizes = sizes;
    program.graph = {{&value, 1}, {&arg, 1}, {}, {}};
    program.inputs = {&input, 1};
    bindings.bind("s1", symbols.declare("x.0", {2, 100}, 6));
  }

  Symbols symbols;
  std::array<RecordedSize, 2> sizes = {{{6, "Symbol('s1', positive=True, integer=True)"}, {3, {}}}};
  ExportedValue value;
  ExportedArg arg = exported(ExportedArg::Kind::kValue, 0);
  ExportedInput input{ExportedInput::Role::kUser, "x", "L['x']"};
  Program program;
  Bindings bindings{program};
};

TEST_F(Expressions, SizesAreReadInBothNotations) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"Add(Symbol('s1', integer=True), Integer(-1))", "x.0 - 1"},
      {"FloorDiv(Mul(Integer(4), Symbol('s1')), Integer(2))", "2*x.0"},
      {"Max(Integer(1), Symbol('s1'))", "x.0"},
      {"2 + s1 * 3 - 1", "3*x.0 + 1"},
      {"L['x'].size()[0] * L['x'].size()[1]", "3*x.0"},
      {"-2 ** 2", "-4"},
      {"-7 // 2", "-4"},
      {"-7 % 3", "2"},
      {"-7 >> 1", "-4"},
      {"-6 & 7 | 8 ^ 1", "11"},
      {"BitwiseFn_bitwise_and(Integer(6), Integer(3))", "2"},
  };
  for (const auto& [expression, want] : cases)
    EXPECT_EQ(text("{}", bindings.parse(expression)), want) << expression;
}

TEST_F(Expressions, GuardsMeanWhatTheyDoInPython) {
  const std::vector<std::pair<const char*, bool>> cases = {
      {"L['x'].size()[0] % 2 == 0", true},     {"2 <= L['x'].size()[0] < 6", false},
      {"not s1 > 3 or s1 == 6", true},         {"s1 > 3 and s1 // 4 != 1", false},
      {"(1 if s1 > 10 else 2) == 2", true},    {"math.floor(s1 / 4) == 1", true},
      {"max(s1, 8) + min(s1, 2) == 10", true},
  };
  for (const auto& [guard, want] : cases)
    EXPECT_EQ(bindings.parse(guard).as_bool().as_int().estimate(), want) << guard;
}

TEST_F(Expressions, IntegersPassSixtyFourBitsAsInPython) {
  const std::vector<std::pair<const char*, int64_t>> cases = {
      {"s1 * 4611686018427387904 % 18446744073709551616 >> 60", 8},
      {"(s1 * 6364136223846793005 + 1442695040888963407) % 1000003", 216070},
      {"-(s1 ** 40) // 10 ** 29", -134},
      {"s1 ** 40 % -(7 ** 22)", -2854625856816363461},
      {"((s1 << 100) - 1) & 1023", 1023},
      {"((s1 << 70) ^ (5 << 70)) >> 70", 3},
      {"max(s1 << 70, 7 << 70) >> 70", 7},
      {"(s1 << 70) > (1 << 72) and (s1 << 70) < (1 << 73)", 1},
      {"math.floor((s1 << 90) / 2 ** 88)", 24},
      {"9223372036854775807 + s1 - 9223372036854775808", 5},
  };
  for (const auto& [expression, want] : cases) {
    const SymInt size = bindings.parse(expression).as_int();
    EXPECT_EQ(size.estimate(), want) << expression;
    const Range range = symbols.facts(size).range;
    EXPECT_TRUE(range.min <= want && want <= range.max) << expression;
  }
  EXPECT_THAT([&] { bindings.parse("(s1 << 300) % 7"); }, ThrowsMessage<Error>(HasSubstr("255 bits")));
}

TEST_F(Expressions, WhatCannotBeReadIsRefused) {
  EXPECT_FALSE(bindings.try_parse("u0 + 1"));
  for (const std::string& bad :
       std::vector<std::string>{"u0", "s1 +", "(s1", "system(1)", "L['y'].size()[0]", "L['x'].size()[2]",
                                "s1 // 0", std::string(5000, '(')}) {
    EXPECT_THROW(bindings.parse(bad), Error) << bad.substr(0, 20);
  }
}

TEST(Resolving, FindsAnOperatorByItsNameOrByRule) {
  using enum ExportedArg::Kind;
  const ExportedArg self = exported(kValue, 0, "self");
  const ExportedArg tensor = exported(kValue, 0, "other");
  const ExportedArg number = exported(kInt, 2, "other");
  struct Case {
    const char* target;
    std::vector<ExportedArg> args;
    const char* found;
  };
  const std::vector<Case> cases = {
      {"aten::add.Tensor", {tensor, self}, "aten::add.Tensor"},
      {"aten::add.Scalar", {self, number}, "aten::add.Tensor"},
      {"aten::add_.Tensor", {self, tensor}, "aten::add.Tensor in place"},
      {"aten::t_copy", {self}, "aten::t copied"},
      {"aten::relu_copy", {self}, "nothing"},
      {"aten::add.Tensor", {self}, "nothing"},
      {"aten::add.Tensor", {self, exported(kString, 0, "other")}, "nothing"},
      {"aten::relu", {self, number}, "nothing"},
      {"taper::exp", {self}, "nothing"},
  };
  const Catalog catalog(linked_registry());
  const ExportedValue value;
  for (const Case& one : cases) {
    const Resolution resolution =
        resolve(catalog, {{&value, 1}, {}, {}, {}}, {one.target, "node", {}, {}, one.args, {}});
    const std::string found = resolution.op == nullptr ? "nothing"
                                                       : text("{}{}{}", resolution.op->name(),
                                                              resolution.in_place ? " in place" : "",
                                                              resolution.copies ? " copied" : "");
    EXPECT_EQ(found, one.found) << one.target;
  }
}

// `base` is a contiguous [2, 3].
class Aliasing : public testing::Test {
 protected:
  Variable& recorded(Variable& variable, const std::vector<RecordedSize>& strides) {
    records_.emplace_back().strides = tracer_.region().copy<RecordedSize>(strides);
    variable.recorded = &records_.back();
    return variable;
  }

  Value read(Variable& variable) { return variable.read(bindings_).tensor(); }
  void write(Variable& variable, Value content) { variable.write(content, bindings_); }

 private:
  Symbols symbols_;
  Catalog catalog_{linked_registry()};
  Tracer tracer_{catalog_};
  Program program_;
  Bindings bindings_{program_};
  std::deque<ExportedValue> records_;

 protected:
  Value x = source(kInput, 0, {DType::kFloat32, {2, 3}});
  Variable& base = recorded(Variable::make(x), {{3, {}}, {1, {}}});
};

TEST_F(Aliasing, AWriteThroughAViewReachesTheBaseAndItsOtherViews) {
  Variable& row = recorded(*base.make_view(select(x, 0, 1)), {{1, {}}});
  Variable& turned = recorded(*base.make_view(transpose(x, 0, 1)), {{1, {}}, {3, {}}});
  EXPECT_FALSE(base.may_be_written());
  write(row, exp(read(row)));
  EXPECT_TRUE(base.may_be_written());
  EXPECT_EQ(read(base).node().op, &kInsert);
  EXPECT_TRUE(read(turned).node().operand(0).is(read(base)));
}

TEST_F(Aliasing, AReshapeThatPyTorchCopiesSharesNothing) {
  Variable& turned = recorded(*base.make_view(transpose(x, 0, 1)), {{1, {}}, {3, {}}});
  Variable& flat = recorded(*turned.make_view(flatten(read(turned))), {{1, {}}});
  write(flat, exp(read(flat)));
  EXPECT_TRUE(read(base).is(x));
}

TEST_F(Aliasing, OnlyViewPrimitivesMakeAView) { EXPECT_EQ(base.make_view(exp(x)), nullptr); }

TEST_F(Aliasing, StridesThatFitNeitherAViewNorACopyAreRefused) {
  Variable& row = recorded(*base.make_view(select(x, 0, 1)), {{7, {}}});
  EXPECT_THAT([&] { write(row, exp(read(row))); }, ThrowsMessage<Error>(HasSubstr("cannot tell")));
}

}  // namespace
}  // namespace taper
