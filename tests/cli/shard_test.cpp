#include <rapidjson/document.h>

#include <map>

#include "cli/tool.h"

namespace taper {
namespace {

// The fixture has no weights: planning needs none.
class ShardCommand : public Tool {
 protected:
  static std::string on_llama(const std::string& options) {
    return "taper shard " TAPER_FIXTURES "/llama/model.pt2 " + options;
  }

  rapidjson::Document report(const std::string& options) const {
    rapidjson::Document document;
    document.Parse(output_of(on_llama(options + " --json")).c_str());
    return document;
  }

  void write(const std::string& name, const std::string& text) const { std::ofstream(path(name)) << text; }

  // The placements, joined by spaces, of the one name that ends so.
  static std::string placement(const rapidjson::Document& report, const std::string& end) {
    std::string words;
    for (const auto& source : report["placements"].GetArray()) {
      if (!std::string(source["name"].GetString()).ends_with(end)) continue;
      for (const auto& word : source["placement"].GetArray())
        words += (words.empty() ? "" : " ") + std::string(word.GetString());
    }
    return words;
  }
};

TEST_F(ShardCommand, CutsLlamaByHeadsAndByColumnThenRowWithTwoAllReducesInALayer) {
  const rapidjson::Document plan = report("--ranks 2");
  for (int layer = 0; layer < 6; ++layer) {
    const std::string prefix = "layers." + std::to_string(layer) + ".";
    for (const char* name : {"self_attn.q", "self_attn.k", "self_attn.v", "mlp.gate", "mlp.up"})
      EXPECT_EQ(placement(plan, prefix + name + "_proj.weight"), "Shard(0)") << prefix << name;
    for (const char* name : {"self_attn.o", "mlp.down"})
      EXPECT_EQ(placement(plan, prefix + name + "_proj.weight"), "Shard(1)") << prefix << name;
    std::vector<std::string> kinds;
    for (const auto& collective : plan["collectives"].GetArray()) {
      if (strstr(collective["module"].GetString(), prefix.c_str()) != nullptr)
        kinds.emplace_back(collective["kind"].GetString());
    }
    EXPECT_THAT(kinds, testing::ElementsAre("all-reduce", "all-reduce")) << prefix;
  }
  EXPECT_EQ(placement(plan, "embed_tokens.weight"), "Shard(0)");
  EXPECT_EQ(plan["collectives"].Size(), 1 + 2 * 6 + 1);
  const double whole = report("--ranks 1")["ranks"][0]["weight_bytes"].GetDouble();
  for (const auto& rank : plan["ranks"].GetArray())
    EXPECT_NEAR(rank["weight_bytes"].GetDouble() / whole, 0.5, 0.01);
}

TEST_F(ShardCommand, CutsALargeBatchBySample) {
  const Tensor ids = Tensor::of(std::vector<int64_t>(256 * 64, 1), {256, 64});
  write_safetensors(path("in.safetensors"), {{{"ids", ids}, {"mask", ids}}});
  const rapidjson::Document plan = report("--ranks 4 -i in.safetensors");
  EXPECT_EQ(placement(plan, "ids"), "Shard(0)");
  EXPECT_EQ(placement(plan, "layers.0.mlp.up_proj.weight"), "Replicate");
  EXPECT_EQ(plan["collectives"].Size(), 1);
}

TEST_F(ShardCommand, CutsACacheByHeadsAndReadsThatPlanBack) {
  const std::string shard = "taper shard " TAPER_FIXTURES "/caches/static/model.pt2 --json ";
  const std::string automatic = output_of(shard + "--ranks 2 -o plan.yaml");
  EXPECT_EQ(output_of(shard + "--shard plan.yaml"), automatic);
  rapidjson::Document plan;
  plan.Parse(automatic.c_str());
  EXPECT_EQ(placement(plan, "key_cache_0"), "Shard(1)");
  constexpr int64_t kHeadBytes = 4 * 8192 * 4 * 4;  // in the four caches together
  EXPECT_EQ(plan["ranks"][0]["state_bytes"].GetInt64() / kHeadBytes, 2);
  EXPECT_EQ(plan["ranks"][1]["state_bytes"].GetInt64() / kHeadBytes, 1);
}

TEST_F(ShardCommand, ReportsEachOfManyRanks) {
  write("plan.yaml", "version: 1\nplacements:\n  net.lm_head.weight: Shard(0)\n");
  const rapidjson::Document plan = report("--ranks 512 --shard plan.yaml");
  ASSERT_EQ(plan["ranks"].Size(), 512);
  // 8000 rows make 500 shares of 16.
  EXPECT_GE(plan["ranks"][499]["weight_bytes"].GetInt64() - plan["ranks"][500]["weight_bytes"].GetInt64(),
            16 * 288 * 4);
  EXPECT_THAT(output_of(on_llama("--ranks 512 --shard plan.yaml")), mentions("all-gather", "500-511"));
}

TEST_F(ShardCommand, FollowsPatternsAndReadsBackWhatItWrites) {
  write("plan.yaml",
        "\xEF\xBB\xBFversion: 1\r\nmesh: [2, 2]\r\nplacements:\r\n  ids: [Shard(0), Replicate]\r\n"
        "  \"*.0.mlp.*\": [Replicate, Replicate]\r\n  \"*.up_proj.weight\": [Replicate, Shard(1)]\r\n");
  const rapidjson::Document plan = report("--shard plan.yaml -o full.yaml");
  EXPECT_EQ(placement(plan, "ids"), "Shard(0) Replicate");
  EXPECT_EQ(placement(plan, "0.mlp.up_proj.weight"), "Replicate Replicate");
  EXPECT_EQ(placement(plan, "1.mlp.up_proj.weight"), "Replicate Shard(1)");
  EXPECT_TRUE(report("--shard full.yaml")["placements"] == plan["placements"]);
  const rapidjson::Document automatic = report("--ranks 2 -o auto.yaml");
  const rapidjson::Document again = report("--shard auto.yaml");
  for (const char* key : {"placements", "ranks"}) EXPECT_TRUE(again[key] == automatic[key]) << key;
}

TEST_F(ShardCommand, RefusesABadPlanAndWritesNothing) {
  const std::map<std::string, std::string> complaints = {
      {"", "version: 1"},
      {"version: 2", "version 1"},
      {"{version: 1, mesh: [2, 2]}", "4 ranks, but there are 2"},
      {"{version: 1, mesh: [2, 1, 1]}", "one or two dimensions"},
      {"{version: 1, mesh: [-2, -1]}", "from 1 to"},
      {"{version: 1, placement: {}}", "'placement' is not"},
      {"version: 1\nplacements:\n  *.weight: Shard(0)", "needs quotes"},
      {"{version: 1, placements: {net.lm_head.wieght: Shard(0)}}", "did you mean net.lm_head.weight?"},
      {"{version: 1, placements: {ids: Shard(0), ids: Replicate}}", "twice"},
      {"version: 1\nplacements:\n  ids: Partial", "line 3: 'Partial' is not"},
      {"{version: 1, placements: {ids: [Shard(0), Replicate]}}", "one for each dimension"},
      {"{version: 1, placements: {net.lm_head.weight: Shard(2)}}", "which is float32[8000, 288]"},
      {"{version: 1, placements: {net.lm_head.weight: 'Shard(0, 7)'}}", "Shard(0, 7)"},
  };
  for (const auto& [plan, complaint] : complaints) {
    write("plan.yaml", plan);
    EXPECT_THAT(error_of(on_llama("--ranks 2 --shard plan.yaml -o out.yaml")), mentions(complaint)) << plan;
  }
  write("plan.yaml", "version: 1\nplacements: {'*.weight': [");
  EXPECT_THAT(error_of(on_llama("--ranks 2 --shard plan.yaml")), testing::Not(mentions("quotes")));
  write("plan.yaml", "{version: 1, placements: {lstm.weight_hh_l0: Shard(0)}}");
  EXPECT_THAT(error_of("taper shard models/recurrent/model.pt2 --ranks 2 --shard plan.yaml -o out.yaml"),
              mentions("cannot take it so"));
  EXPECT_FALSE(std::filesystem::exists(path("out.yaml")));
}

}  // namespace
}  // namespace taper
