#include "cli/tool.h"

namespace taper {
namespace {

#define EXAMPLE TAPER_SOURCE "/examples/custom_op/"

TEST_F(Tool, CheckPrintsShapesConstraintsAndCosts) {
  EXPECT_THAT(output_of("taper check models/cnn/model.pt2 --nodes"),
              mentions("output_0  float32[image.0, 5]", "float32[image.0, 36]", "image.0 <= 64",
                       "8136*image.0", "1260 bytes", "No problems"));
  const auto at_one =
      mentions(R"("name":"output_0","dtype":"float32","shape":[1,5])", R"("flops":8136)", R"("problems":[])");
  for (const char* given :
       {"--shape image=1,3,6,6", "-i models/cnn/in_1.safetensors", "-i models/cnn/image_1.npy"})
    EXPECT_THAT(output_of(std::string("taper check models/cnn/model.pt2 --json ") + given), at_one);
}

TEST_F(Tool, CheckRefusesShapesThatARunWould) {
  EXPECT_THAT(error_of("taper check models/cnn/model.pt2 --shape image=65,3,6,6 >report"),
              mentions("at most 64"));
  EXPECT_THAT(error_of("taper check models/cnn/model.pt2 --shape image=2,3 >report"),
              mentions("[image.0, 3, 6, 6]"));
  EXPECT_THAT(error_of("taper check models/cnn/model.pt2 --shape image=2,x"), mentions("'x'"));
  EXPECT_THAT(error_of("taper check models/cnn/model.pt2 --shape img=2"), mentions("no input 'img'"));
}

TEST_F(Tool, CheckFindsADamagedWeightOnlyWhenAskedToVerify) {
  std::string bytes = contents("models/cnn/model.pt2");
  const size_t header = bytes.find("data/weights/weight_0");
  ASSERT_NE(header, std::string::npos);
  bytes[header + 200] ^= 1;
  std::ofstream(path("damaged.pt2")) << bytes;
  output_of("taper check models/cnn/model.pt2 --verify && taper check damaged.pt2");
  EXPECT_THAT(error_of("taper check damaged.pt2 --verify >report"),
              mentions("1 problem", "weight_0", "checksum"));
}

TEST_F(Tool, CheckSaysWhetherATailoredBuildHasAllThatAModelNeeds) {
  output_of("taper build models/cnn/model.pt2 --source-only -o small");
  EXPECT_THAT(output_of("taper check models/cnn/model.pt2 --against small"), mentions("No problems"));
  EXPECT_THAT(
      error_of("taper check models/recurrent/model.pt2 --against small >report"),
      mentions("aten::lstm.input", "aten::gru.input", "--ops-list small/selected_operators.yaml -o small"));
  EXPECT_THAT(error_of("taper check models/cnn/model.pt2 --against absent"),
              mentions("absent/selected_operators.yaml"));
}

TEST_F(Tool, ExplainShowsTheSchemaTheHandlersAndTheDecomposition) {
  EXPECT_THAT(
      output_of("taper explain torch.ops.aten.softplus.default"),
      mentions("aten::softplus(Tensor self", "no handler matches", "taper::log1p", "gradient", "sharding"));
  EXPECT_THAT(output_of("taper explain masked_select"), mentions("masked_select, which names this operator"));
  EXPECT_THAT(output_of("taper explain zeros_like"),
              mentions("like, whose predicate matches at priority -2"));
  EXPECT_THAT(output_of("taper explain aten::add_.Scalar"), mentions("By rule", "aten::add.Tensor("));
  EXPECT_THAT(error_of("taper explain nonzro"), mentions("did you mean aten::nonzero?"));
}

TEST_F(Tool, TheCustomOperatorExampleIsCheckedAndRun) {
  EXPECT_THAT(
      error_of("taper check " EXAMPLE "trend.pt2 >report"),
      mentions("2 problems", "acme::snake (node snake, export.py:", "acme::smooth (node smooth, export.py:"));
  const std::string library = " --library " TAPER_ACME;
  EXPECT_THAT(output_of("taper check " EXAMPLE "trend.pt2" + library), mentions("[signal.0, signal.1 - 1]"));
  EXPECT_THAT(output_of("taper explain acme::smooth" + library), mentions("primitive", "float32"));
  output_of("taper run " EXAMPLE "trend.pt2 -i " EXAMPLE "input.safetensors -o out" + library);
  expect_close(read_tensors(path("out")), read_tensors(EXAMPLE "expected.safetensors"));
  EXPECT_THAT(error_of("taper ops" + library + library), mentions("acme::smooth", "defined twice"));
  EXPECT_THAT(error_of("taper ops --library absent.so"), mentions("absent.so"));
}

TEST_F(Tool, TheCustomOperatorExampleHasAGradientAShardingRuleAndACost) {
  const std::string model = " " EXAMPLE "trend.pt2 -i " EXAMPLE "input.safetensors --library " TAPER_ACME;
  EXPECT_THAT(output_of("taper ops --json --library " TAPER_ACME),
              mentions(R"("acme::smooth","kind":"primitive","gradient":"own","sharding":"own")",
                       R"("acme::snake","kind":"composite","gradient":"derived","sharding":"derived")"));
  EXPECT_THAT(output_of("taper check --json" + model), mentions(R"("flops":180)"));

  std::ofstream(path("rows.yaml")) << "version: 1\nplacements: {signal: Shard(0)}\n";
  EXPECT_THAT(output_of("taper shard --ranks 3 --shard rows.yaml --json" + model),
              testing::AllOf(mentions("Shard(0)"), testing::Not(mentions(R"("node":"smooth")"))));

  // With the answer as its own cotangent, this is the gradient of half its square.
  output_of("taper grad --cotangents " EXAMPLE "expected.safetensors -o gradient" + model);
  const Tensor signal = read_tensors(EXAMPLE "input.safetensors")[0].tensor;
  const Tensor answer = read_tensors(EXAMPLE "expected.safetensors")[0].tensor;
  const Tensor want = Tensor::empty(DType::kFloat32, signal.shape());
  for (int64_t row = 0; row < 3; ++row) {
    const auto cotangent = [&](int64_t at) {
      return at < 0 || at == 19 ? 0 : answer.values<float>()[row * 19 + at];
    };
    double level = 0;
    for (int64_t at = 19; at >= 0; --at) {
      level = 0.9 * level + 0.1 * (cotangent(at - 1) - cotangent(at));
      want.values<float>()[row * 20 + at] =
          static_cast<float>(level * (1 + std::sin(2 * signal.values<float>()[row * 20 + at])));
    }
  }
  expect_close(read_tensors(path("gradient"))[0].tensor, want);
}

TEST_F(Tool, AFaultyLibraryDoesNotCompile) {
  const Outcome outcome =
      shell(TAPER_COMPILER " -std=c++20 -fsyntax-only -I" TAPER_SOURCE "/include -I" TAPER_SOURCE
                           "/src -x c++ " TAPER_FIXTURES "/check/faulty_library.txt");
  EXPECT_NE(outcome.status, 0);
  EXPECT_THAT(outcome.err,
              mentions("acme::a(int x)", "the results disagree with the schema",
                       "a kernel parameter's type disagrees", "the kernel has fewer parameters",
                       "an entry has no schema", "does not list an entry's operator",
                       "two operators have the same name", "write arguments with mutate", "kNoShapeRule"));
}

}  // namespace
}  // namespace taper
