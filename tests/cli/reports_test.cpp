#include <rapidjson/document.h>
#include <rapidjson/pointer.h>
#include <rapidjson/stringbuffer.h>
#include <rapidjson/writer.h>

#include "cli/tool.h"

namespace taper {
namespace {

using testing::Not;

// The part of a JSON text at `pointer`, as compact JSON.
std::string part(const std::string& json, const char* pointer) {
  rapidjson::Document document;
  if (document.Parse<rapidjson::kParseValidateEncodingFlag>(json.c_str()).HasParseError()) return "not JSON";
  const rapidjson::Value* value = rapidjson::Pointer(pointer).Get(document);
  if (value == nullptr) return "absent";
  rapidjson::StringBuffer buffer;
  rapidjson::Writer<rapidjson::StringBuffer> writer(buffer);
  value->Accept(writer);
  return buffer.GetString();
}

using InfoCommand = Tool;
using BenchCommand = Tool;
using OpsCommand = Tool;

TEST_F(InfoCommand, ShowsPortsRangesGuardsWeightsAndOperators) {
  EXPECT_THAT(output_of("taper info models/cnn/model.pt2"),
              mentions("image  float32 [image.0, 3, 6, 6]", "output_0  float32 [image.0, 5]", " to 64",
                       "head.weight", "aten::conv2d"));
  EXPECT_THAT(output_of("taper info models/guards/model.pt2"), mentions("Guards", "% 2"));
}

TEST_F(InfoCommand, GivesTheSameAsJson) {
  const std::string json = output_of("taper info models/cnn/model.pt2 --json");
  EXPECT_EQ(part(json, "/refusal"), "null");
  EXPECT_EQ(part(json, "/inputs"),
            R"([{"name":"image","path":"image","dtype":"float32","shape":["image.0",3,6,6]}])");
  EXPECT_EQ(part(json, "/ranges/0/max"), "64");
  EXPECT_THAT(part(json, "/weights"),
              mentions(R"({"name":"head.weight","role":"parameter","dtype":"float32","shape":[5,36]})"));
  EXPECT_EQ(part(json, "/weight_bytes"), std::to_string(4 * (108 + 4 + 4 * 4 + 180 + 5) + 8));
  EXPECT_THAT(part(json, "/operators"), mentions(R"({"name":"aten::conv2d","count":1,"supported":true})"));
}

TEST_F(InfoCommand, MarksUnsupportedOperatorsAndStillShowsThePorts) {
  EXPECT_THAT(output_of("taper info models/custom_ops/model.pt2"),
              testing::ContainsRegex("acme::blur +2 +unsupported"));
  const std::string json = output_of("taper info models/custom_ops/model.pt2 --json");
  EXPECT_THAT(part(json, "/refusal"), mentions("acme::sharpen"));
  EXPECT_THAT(part(json, "/operators"), mentions(R"("acme::blur","count":2,"supported":false)",
                                                 R"("aten::relu","count":1,"supported":true)"));
  EXPECT_EQ(part(json, "/inputs"), R"([{"name":"x","path":"x","dtype":"float32","shape":["x.0",3]}])");
  EXPECT_EQ(part(json, "/outputs/0/shape"), R"(["x.0",3])");
  EXPECT_EQ(part(json, "/ranges"), R"([{"size":"x.0","min":0,"max":64}])");
}

TEST_F(InfoCommand, ListsProgramsAndPrintsExtraFiles) {
  EXPECT_THAT(output_of("taper info models/programs/model.pt2"), mentions("  double\n", "  labels.txt\n"));
  EXPECT_EQ(output_of("taper info models/programs/model.pt2 --extra labels.txt"), "cat\ndog\n");
  EXPECT_EQ(output_of("taper info models/programs/model.pt2 --extra 'notes\x1b[31m\u009b.txt'"),
            "\x1b[2Jcleared\n");
  EXPECT_THAT(error_of("taper info models/programs/model.pt2 --extra absent"), mentions("absent"));
}

TEST_F(InfoCommand, EscapesControlCharactersInAModelsNames) {
  EXPECT_THAT(output_of("taper info models/programs/model.pt2"), mentions(R"(notes\u001b[31m\u009b.txt)"));
  const std::string json = output_of("taper info models/programs/model.pt2 --json");
  EXPECT_THAT(json, Not(testing::AnyOf(mentions("\x1b"), mentions("\u009b"))));
  EXPECT_THAT(part(json, "/extra_files"), mentions("notes\\u001B[31m\u009b.txt"));
}

TEST_F(BenchCommand, ReportsItsTimesAndSettings) {
  const std::string json = output_of(
      "TAPER_SIMD=baseline taper bench models/nested/model.pt2 -i models/nested/in_1.safetensors "
      "--json --threads 3 --seconds 0.01");
  EXPECT_GT(std::stod(part(json, "/min_ms")), 0);
  EXPECT_GE(std::stod(part(json, "/median_ms")), std::stod(part(json, "/min_ms")));
  EXPECT_GE(std::stod(part(json, "/p90_ms")), std::stod(part(json, "/median_ms")));
  EXPECT_GE(std::stoi(part(json, "/calls")), 3);
  EXPECT_EQ(part(json, "/threads"), "3");
  EXPECT_EQ(part(json, "/simd"), R"("baseline")");
  EXPECT_THAT(output_of("taper bench models/cnn/model.pt2 --seconds 0"), mentions("median", " ms"));
}

TEST_F(BenchCommand, RefusesInputsThatDoNotFit) {
  EXPECT_THAT(error_of("taper bench models/cnn/model.pt2 -i models/guards/in_0.safetensors"),
              mentions("image"));
}

TEST_F(OpsCommand, HasARowForEachOverload) {
  EXPECT_THAT(output_of("taper ops"), mentions("aten::add.Tensor ", "aten::conv2d "));
  const std::string json = output_of("taper ops --json");
  EXPECT_THAT(part(json, ""), mentions(R"({"name":"aten::add.Tensor","kind":")"));
  EXPECT_THAT(json, mentions(R"("aten::relu","kind":"composite","gradient":"own")",
                             R"("aten::linear","kind":"composite","gradient":"derived")",
                             R"("taper::iota","kind":"primitive","gradient":null)",
                             R"("taper::max_pool_gradient","kind":"gradient-only")"));
  EXPECT_THAT(json, mentions(R"("sharding":"own","schema":"taper::matmul()",
                             R"("sharding":"derived","schema":"aten::linear()",
                             R"("sharding":null,"schema":"taper::iota()"));
}

TEST_F(OpsCommand, SaysDerivedOnlyWhereEveryPrimitiveUnderneathHasTheRule) {
  EXPECT_THAT(
      output_of("taper ops --json"),
      mentions(R"("aten::geqrf","kind":"composite","gradient":null,"sharding":"derived")",
               R"("aten::unique_dim","kind":"composite","gradient":"derived","sharding":null)",
               R"("aten::rnn_tanh.input","kind":"composite","gradient":"derived","sharding":"derived")",
               R"("aten::fft_rfft","kind":"composite","gradient":"derived","sharding":"derived")"));
}

}  // namespace
}  // namespace taper
