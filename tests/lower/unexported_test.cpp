// Overloads that PyTorch 2.13 cannot save, so that no parity case has them. tests/parity/overload_coverage.py
// reads their names here.
#include <gmock/gmock.h>

#include <set>

#include "lower/lowered.h"

namespace taper {
namespace {

using Operands = std::vector<Value>;
using testing::ElementsAre;

Arg apply_named(std::string_view name, std::initializer_list<Arg> args) {
  return call_boxed(*Tracer::current().catalog().find_operator(name), args);
}

std::vector<int64_t> integers_of(Value (*function)(Value), const Tensor& input) {
  const auto build = [&](const Operands& in) -> Operands { return {cast(function(in[0]), DType::kInt64)}; };
  const Tensor result = Lowered(build, {input}).run()[0];
  return {result.values<int64_t>().begin(), result.values<int64_t>().end()};
}

class Unexported : public testing::Test {
  Symbols symbols_;
  Catalog catalog_{linked_registry()};
  Tracer tracer_{catalog_};
};

TEST_F(Unexported, FunctionsOfNumbersArePythons) {
  EXPECT_EQ(apply_named("_operator::abs", {-3}).integer(), 3);
  EXPECT_EQ(apply_named("_operator::pos", {-3}).integer(), -3);
  EXPECT_EQ(apply_named("torch::sym_int", {-2.5}).integer(), -2);
  EXPECT_EQ(apply_named("builtins::round", {2.5}).integer(), 2);
  EXPECT_EQ(apply_named("math::ceil", {-2.5}).integer(), -2);
  EXPECT_EQ(apply_named("math::floor", {-2.5}).integer(), -3);
  EXPECT_EQ(apply_named("torch::sym_ite", {false, 4, 5}).integer(), 5);
  EXPECT_EQ(apply_named("aten::sym_numel", {full({2, 3}, 0, DType::kFloat32)}).integer(), 6);
  EXPECT_EQ(apply_named("sparse::sym_size.int", {full({2, 3}, 0, DType::kFloat32), -1}).integer(), 3);
}

TEST_F(Unexported, ARangeIsEnforced) {
  for (const char* name : {"aten::sym_constrain_range", "aten::sym_constrain_range_for_size"}) {
    EXPECT_NO_THROW(apply_named(name, {6, 1, 6}));
    EXPECT_THROW(apply_named(name, {7, 1, 6}), Error);
  }
}

TEST(UnexportedTensors, CombinationsAreInLexicalOrder) {
  EXPECT_THAT(integers_of(
                  [](Value x) {
                    return aten("aten::combinations", {x, 2, false});
                  },
                  Tensor::of<int64_t>({7, 8, 9}, {3})),
              ElementsAre(7, 8, 7, 9, 8, 9));
}

TEST(UnexportedTensors, ADrawFromARangeGivesAllOfItAndNoMore) {
  const std::vector<int64_t> drawn = integers_of(
      [](Value x) {
        return aten("aten::random.from", {x, -2, 2});
      },
      Tensor::empty(DType::kInt8, {1000}));
  EXPECT_THAT(std::set(drawn.begin(), drawn.end()), ElementsAre(-2, -1, 0, 1));
}

TEST(UnexportedTensors, RepeatedRowsAreMergedWhereTheyAreNeighbours) {
  EXPECT_THAT(integers_of(
                  [](Value x) {
                    return aten("aten::unique_dim_consecutive", {x, 0, false, false});
                  },
                  Tensor::of<int64_t>({1, 2, 1, 2, 3, 4, 1, 2}, {4, 2})),
              ElementsAre(1, 2, 3, 4, 1, 2));
}

}  // namespace
}  // namespace taper
