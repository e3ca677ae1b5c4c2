#include <cmath>

#include "model_fixtures.h"

namespace taper {
namespace {

using testing::AllOf;
using testing::HasSubstr;

template <class... Words>
auto refuses_with(const Words&... words) {
  return testing::ThrowsMessage<Error>(AllOf(testing::_, HasSubstr(words)...));
}

Tensor zeros(Extents shape, DType dtype = DType::kFloat32) {
  Tensor tensor = Tensor::empty(dtype, shape);
  std::memset(tensor.data(), 0, tensor.numel() * element_size(dtype));
  return tensor;
}

// The same values at other strides, with NaN in every gap.
Tensor with_strides(const Tensor& dense, Extents strides) {
  const auto memory = std::make_shared<std::vector<float>>(dense.shape()[0] * strides[0], NAN);
  for (int64_t i = 0; i < dense.numel(); ++i) {
    int64_t offset = 0;
    int64_t rest = i;
    for (auto dim = std::ssize(strides) - 1; dim >= 0; --dim) {
      offset += rest % dense.shape()[dim] * strides[dim];
      rest /= dense.shape()[dim];
    }
    memory->at(offset) = dense.values<float>()[i];
  }
  return Tensor::wrap(memory->data(), DType::kFloat32, dense.shape(), strides, memory);
}

Session open_session(const std::string& fixture) { return Session(Model::load(model_fixture(fixture))); }

TEST(Inputs, MayBeChannelsLastOrHaveGaps) {
  Session session = open_session("cnn");
  const Tensor image = fixture_tensors("cnn", "in_0")[0].tensor;
  expect_close(session.run({with_strides(image, {108, 1, 18, 3})}), fixture_tensors("cnn", "out_0"));
  expect_close(session.run({with_strides(image, {400, 100, 2, 15})}), fixture_tensors("cnn", "out_0"));
  expect_close(session.run({image}), fixture_tensors("cnn", "out_0"));
}

TEST(Inputs, ByNameMayComeInAnyOrder) {
  std::vector<NamedTensor> inputs = fixture_tensors("nested", "in_1");
  std::reverse(inputs.begin(), inputs.end());
  expect_close(open_session("nested").run_named(inputs), fixture_tensors("nested", "out_1"));
}

TEST(Inputs, ThatTheModelWritesChangeInPlace) {
  const Tensor dense = fixture_tensors("writes", "in_0")[0].tensor;
  for (const Tensor& x : {with_strides(dense, {7, 2}), dense}) {
    expect_close(open_session("writes").run({x}), fixture_tensors("writes", "out_0"));
    expect_close(x, fixture_tensors("writes", "written_0")[0].tensor);
  }
}

TEST(State, CarriesOverUntilResetAndBelongsToOneSession) {
  const Model model = Model::load(model_fixture("writes"));
  const auto expect_call = [](Session& session, const std::string& answers) {
    expect_close(session.run_named(fixture_tensors("writes", "in_0")), fixture_tensors("writes", answers));
  };
  Session one(model);
  expect_call(one, "out_0");
  Session other(model);
  expect_call(other, "out_0");
  expect_call(one, "again_0");
  one.reset();
  expect_call(one, "out_0");
  expect_call(other, "again_0");
}

TEST(State, IsUntouchedByARefusedCall) {
  Session session = open_session("writes");
  EXPECT_THROW(session.run({zeros({3, 3})}), Error);
  expect_close(session.run_named(fixture_tensors("writes", "in_0")), fixture_tensors("writes", "out_0"));
}

TEST(Refusals, OfAWrongDTypeRankOrSizeSayWhatTheModelTakes) {
  Session session = open_session("cnn");
  EXPECT_THAT(
      [&] {
        session.run({zeros({2, 3, 6, 6}, DType::kFloat64)});
      },
      refuses_with("image", "float64", "float32"));
  EXPECT_THAT([&] { session.run({zeros({3, 6, 6})}); }, refuses_with("image", "[3, 6, 6]", ", 3, 6, 6]"));
  EXPECT_THAT(
      [&] {
        session.run({zeros({2, 3, 6, 7})});
      },
      refuses_with("image", "[2, 3, 6, 7]", ", 3, 6, 6]"));
  EXPECT_THAT([&] { session.run({zeros({65, 3, 6, 6})}); }, refuses_with("image", "65", "64"));
}

TEST(Refusals, OfWrongNamesOrCountsNameTheInputs) {
  Session session = open_session("cnn");
  const Tensor image = zeros({2, 3, 6, 6});
  const std::vector<NamedTensor> misnamed = {{"picture", image}};
  const std::vector<NamedTensor> twice = {{"image", image}, {"image", image}};
  EXPECT_THAT([&] { session.run_named(misnamed); }, refuses_with("picture", "image"));
  EXPECT_THAT([&] { session.run_named(twice); }, refuses_with("image"));
  EXPECT_THAT([&] { session.run_named({}); }, refuses_with("image"));
  EXPECT_THROW(session.run({image, image}), Error);
  EXPECT_THROW(session.run({Tensor()}), Error);
}

TEST(Refusals, OfABrokenGuardQuoteIt) {
  Session session = open_session("guards");
  EXPECT_THAT([&] { session.run({zeros({5, 2}), zeros({5, 2})}); }, refuses_with("% 2"));
  EXPECT_THAT([&] { session.run({zeros({4, 2}), zeros({6, 2})}); }, refuses_with("4", "6"));
}

TEST(Refusals, OfAnIndexOutOfRangeNameTheSourceLineAndLeaveTheSessionUsable) {
  Session session = open_session("lookup");
  const Tensor ids = Tensor::of<int64_t>({0, 77, 1}, {3});
  EXPECT_THAT([&] { session.run({ids}); }, refuses_with("77", "aten::embedding", "generate.py:"));
  expect_close(session.run_named(fixture_tensors("lookup", "in_0")), fixture_tensors("lookup", "out_0"));
}

TEST(Refusals, OfUnsupportedOperatorsListThemAll) {
  EXPECT_THAT([] { open_session("custom_ops"); }, refuses_with("acme::blur", "acme::sharpen"));
}

TEST(Refusals, OfAMissingFileProgramOrExtraFileNameIt) {
  const std::string path = model_fixture("programs");
  EXPECT_THAT([] { open_session("absent"); }, refuses_with("absent/model.pt2"));
  EXPECT_THAT([&] { Model::load(path, {.program = "triple"}); }, refuses_with("triple", "double"));
  EXPECT_THAT([&] { Model::load(path).extra_file("vocab.txt"); }, refuses_with("vocab.txt"));
}

}  // namespace
}  // namespace taper
