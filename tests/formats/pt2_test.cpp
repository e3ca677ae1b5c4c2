#include "formats/pt2.h"

#include <cmath>

#include "formats/support.h"

namespace taper {
namespace {

using testing::ElementsAre;
using Role = ExportedInput::Role;
using Kind = ExportedArg::Kind;

constexpr const char* kModel = "models/model.json";
constexpr const char* kWeightsConfig = "data/weights/model_weights_config.json";

// The inputs of weighted.pt2.
enum WeightedInput : uint8_t { kMatrix, kColumn, kCalls, kMask, kNothing, kScale, kX };

struct Opened {
  explicit Opened(std::string file, const char* name = "")
      : bytes(std::move(file)), pt2(bytes_of(bytes), "m.pt2", name) {}
  std::string bytes;
  Pt2 pt2;
  const Program& program = pt2.program();
};

Files weighted() { return unpack(fixture("weighted.pt2")); }

std::string edited(const char* entry, const std::string& from, const std::string& to,
                   const char* file = "weighted.pt2") {
  Files files = unpack(fixture(file));
  files[entry] = replaced(files.at(entry), from, to);
  return pack(files);
}

std::string with_entry(const char* entry, const std::string& data) {
  Files files = weighted();
  files[entry] = data;
  return pack(files);
}

void expect_weighted_values(const Pt2& pt2) {
  EXPECT_THAT(elements<float>(pt2.weight(kMatrix)), ElementsAre(0, 1, 2, 3, 4, 5));
  EXPECT_THAT(elements<float>(pt2.weight(kColumn)), ElementsAre(1, 4));
  EXPECT_THAT(listed(pt2.weight(kColumn).strides()), ElementsAre(3));
  EXPECT_THAT(elements<int64_t>(pt2.weight(kCalls)), ElementsAre(7));
  EXPECT_THAT(elements<bool>(pt2.weight(kMask)), ElementsAre(true, false));
  EXPECT_THAT(listed(pt2.weight(kNothing).shape()), ElementsAre(0, 2));
  EXPECT_THAT(elements<double>(pt2.weight(kScale)), ElementsAre(0.5, 2));
  EXPECT_EQ(pt2.storage_id(kMatrix), pt2.storage_id(kColumn));
  EXPECT_NE(pt2.storage_id(kMatrix), pt2.storage_id(kCalls));
  EXPECT_THAT(elements<float>(pt2.sample_inputs().at(0)), ElementsAre(0, 2, 4, 1, 3, 5));
}

TEST(Pt2, ReadsTheSignature) {
  const Opened opened(fixture("weighted.pt2"));
  const Program& program = opened.program;
  ASSERT_EQ(program.inputs.size(), 7);
  EXPECT_EQ(program.inputs[kMatrix].name, "fc.weight");
  EXPECT_EQ(program.inputs[kMatrix].role, Role::kParameter);
  EXPECT_EQ(program.inputs[kMask].role, Role::kBuffer);
  EXPECT_EQ(program.inputs[kScale].role, Role::kConstant);
  EXPECT_EQ(program.inputs[kX].path, "L['x']");
  ASSERT_EQ(program.outputs.size(), 3);
  EXPECT_EQ(program.outputs[0].written_input, kCalls);
  EXPECT_EQ(program.outputs[1].written_input, kX);
  EXPECT_EQ(program.outputs[2].written_input, -1);
  const RecordedSize batch = program.graph.values[program.graph.inputs[kX].integer].sizes[0];
  EXPECT_EQ(batch.value, 2);
  ASSERT_EQ(program.ranges.size(), 1);
  EXPECT_THAT(std::string(batch.expression), testing::HasSubstr(std::string(program.ranges[0].expression)));
  EXPECT_EQ(program.ranges[0].max, 9);
}

TEST(Pt2, ReadsNodesWithTheUsersSourceLine) {
  const Opened opened(fixture("weighted.pt2"));
  const std::span<const ExportedNode> nodes = opened.program.graph.nodes;
  EXPECT_EQ(nodes[2].target, "aten::mm");
  EXPECT_EQ(nodes[2].module, "fc");
  EXPECT_TRUE(nodes[2].source.starts_with("make_format_fixtures.py:")) << nodes[2].source;
  EXPECT_EQ(nodes[2].source, nodes[3].source);
  EXPECT_EQ(nodes[4].inputs[0].real, -INFINITY);
  EXPECT_EQ(nodes[6].target, "aten::mul.Tensor");
  EXPECT_EQ(nodes[6].inputs[1].name, "other");
  EXPECT_EQ(nodes[6].inputs[1].real, 0.1);
  EXPECT_EQ(nodes[7].inputs[0].items.size(), 2);
}

TEST(Pt2, GivesTheSameValuesHoweverItIsPacked) {
  for (const char* root : {"", "my model/", "outer/inner/", "windows\\"}) {
    for (int variant = 0; variant < 8; ++variant) {
      SCOPED_TRACE(root + std::to_string(variant));
      Files files = weighted();
      files["extra/"] = files["extra/.DS_Store"] = files["__MACOSX/models/._model.json"] = "";
      const Opened opened(pack(files, {root, (variant & 1) != 0, (variant & 2) != 0, variant < 4 ? 0U : 1U}));
      expect_weighted_values(opened.pt2);
      EXPECT_THAT(opened.pt2.programs(), ElementsAre("model"));
      EXPECT_THAT(opened.pt2.extra_files(), ElementsAre("labels.txt"));
      EXPECT_EQ(opened.pt2.extra_file("labels.txt"), "cat\ndog\n");
    }
  }
}

TEST(Pt2, UsesStoredWeightsInPlaceAndCopiesSampleInputs) {
  const Opened opened(pack(weighted()));
  const auto inside = [&](const Tensor& tensor) {
    return reinterpret_cast<uintptr_t>(tensor.data()) - reinterpret_cast<uintptr_t>(opened.bytes.data()) <
           opened.bytes.size();
  };
  EXPECT_TRUE(inside(opened.pt2.weight(kColumn)));
  EXPECT_FALSE(inside(opened.pt2.sample_inputs()[0]));
}

TEST(Pt2, ReadsPickledStateDictsWhoseWeightsOutliveIt) {
  Files files = weighted();
  files.erase(kWeightsConfig);
  files["data/weights/model.pt"] = fixture("state_dict.pt");
  for (const bool deflate : {false, true}) {
    const std::string archive = pack(files, {"a/", deflate});
    expect_weighted_values(Pt2(bytes_of(archive), "", ""));
    const Tensor column = Pt2(bytes_of(archive), "", "").weight(kColumn);
    EXPECT_THAT(elements<float>(column), ElementsAre(1, 4));
  }
  files["data/weights/model.pt"] = pack(unpack(fixture("state_dict.pt")), {"a/", true});
  EXPECT_REFUSED(Opened(pack(files, {"a/", true})), "deflated twice");
}

TEST(Pt2, ReadsAPickledPayloadUnlessItIsASubclassWithElementsOfItsOwn) {
  Files files = weighted();
  files[kWeightsConfig] =
      replaced(files[kWeightsConfig], R"("weight_0", "is_param": true, "use_pickle": false)",
               R"("pickled", "is_param": true, "use_pickle": true)");
  files["data/weights/pickled"] = fixture("parameter.pt");
  EXPECT_THAT(elements<float>(Opened(pack(files)).pt2.weight(kMatrix)), ElementsAre(0, 1, 2, 3, 4, 5));
  files["data/weights/pickled"] = fixture("subclass.pt");
  EXPECT_REFUSED(Opened(pack(files)), "'fc.weight' is saved as __main__.Tagged");
}

TEST(Pt2, LoadsWhatWasSavedFromAGpu) {
  Files files = weighted();
  for (const char* entry : {kModel, kWeightsConfig}) {
    files[entry] = replaced(files[entry], R"("cpu", "index": null)", R"("cuda", "index": 1)");
  }
  const Opened opened(pack(files));
  expect_weighted_values(opened.pt2);
  EXPECT_EQ(opened.program.graph.values[0].device, (Device{"cuda", 1}));
}

TEST(Pt2, NormalisesBools) {
  const Opened opened(with_entry("data/constants/tensor_1", le(0x00FE, 2)));
  EXPECT_EQ(std::string(static_cast<const char*>(opened.pt2.weight(kMask).data()), 2), le(1, 2));
}

TEST(Pt2, SpellsGuardsAndPathsAlikeForBothTracers) {
  const std::vector<std::string> paths = {"L['items'][0]", "L['pair'].a",          "L['pair'].b",
                                          "L['box'].item", "L['table'][\"it's\"]", "L['table'][3]",
                                          "L['rest_0']",   "L['early']",           "L['late']"};
  for (const char* name : {"nested", "strict"}) {
    const Opened opened(fixture("several.pt2"), name);
    const std::vector<Tensor> samples = opened.pt2.sample_inputs();
    ASSERT_EQ(samples.size(), paths.size());
    for (size_t input = 0; input < paths.size(); ++input) {
      EXPECT_EQ(opened.program.inputs[input].path, paths[input]);
      EXPECT_EQ(elements<float>(samples[input])[0], input);
    }
    std::vector<std::string> guards;
    for (const int input : {0, 2, 3, 4, 5, 6, 8, 7})
      guards.push_back("(" + paths[input] + ".size()[0] % 2) == 0");
    EXPECT_EQ(std::vector<std::string>(opened.program.guards.begin(), opened.program.guards.end()), guards);

    std::vector<std::string_view> results;
    for (const ExportedOutput& output : opened.program.outputs) results.push_back(output.path);
    EXPECT_THAT(results, ElementsAre("['total']", "['more'][0].a", "['more'][0].b", "['more'][1]"));
    EXPECT_EQ(opened.program.graph.outputs[2].kind, Kind::kNone);
    EXPECT_EQ(opened.program.graph.outputs[3].integer, 3);
  }
}

TEST(Pt2, RespellsOtherWaysToAnInput) {
  const auto guard = [](const char* from, const char* to, int place) {
    return std::string(
        Opened(edited("models/nested.json", from, to, "several.pt2"), "nested").program.guards[place]);
  };
  EXPECT_THAT(guard("L['pair'].b", "L['pair'][1]", 1), testing::StartsWith("(L['pair'].b.size()"));
  EXPECT_THAT(guard("L['box'].item", "L['box']['item']", 2), testing::StartsWith("(L['box'].item.size()"));
  EXPECT_THAT(guard("L['late']", "L['kwargs']['late']", 6), testing::StartsWith("(L['late'].size()"));
  EXPECT_THAT(guard("L['late']", "L['unknown'][0]", 6), testing::StartsWith("(L['unknown'][0].size()"));
}

TEST(Pt2, TakesNumbersAsValuesAndSkipsFixedInputs) {
  const Opened opened(fixture("several.pt2"), "keywords");
  const ExportedGraph& graph = opened.program.graph;
  EXPECT_EQ(graph.values[graph.inputs[0].integer].kind, ExportedValue::Kind::kInt);
  EXPECT_EQ(graph.inputs[1].text, "fast");
  EXPECT_EQ(opened.program.inputs[1].name, "mode");
  const std::vector<Tensor> samples = opened.pt2.sample_inputs();
  ASSERT_EQ(samples.size(), 2);
  EXPECT_THAT(elements<int64_t>(samples[0]), ElementsAre(70000));
  EXPECT_THAT(elements<float>(samples[1]), ElementsAre(1, 1, 1, 1));
}

TEST(Pt2, DropsEffectTokensAndReadsSubgraphs) {
  const Opened opened(fixture("several.pt2"), "branching");
  const ExportedGraph& graph = opened.program.graph;
  EXPECT_EQ(graph.inputs.size(), 1);
  EXPECT_EQ(graph.outputs.size(), 1);
  EXPECT_EQ(graph.nodes[0].target, "aten::_print");
  EXPECT_EQ(graph.nodes[0].inputs[0].text, "hello");
  ASSERT_EQ(graph.nodes.back().target, "higher_order::cond");
  const ExportedGraph& otherwise = *graph.nodes.back().inputs[2].graph;
  EXPECT_EQ(otherwise.nodes[0].target, "aten::cos");
  EXPECT_EQ(otherwise.values.size(), 2);
}

TEST(Pt2, ListsTheChoicesForANameThatItLacks) {
  EXPECT_REFUSED(Opened(fixture("several.pt2")), "has: nested, strict, keywords, branching");
  const Opened opened(fixture("weighted.pt2"));
  EXPECT_REFUSED(opened.pt2.extra_file("vocab"), "has: labels.txt");
  EXPECT_REFUSED(opened.pt2.weight(kX), "not a weight");
}

TEST(Pt2, RefusesWhatTaperLacksByName) {
  EXPECT_REFUSED(Opened(edited(kModel, R"("dtype": 8)", R"("dtype": 9)")),
                 "m.pt2: 'c_scale' has a dtype that taper lacks: complex32");
  EXPECT_REFUSED(Opened(edited(kModel, R"("dtype": 8)", R"("dtype": 35)")), "uint64");
  EXPECT_REFUSED(Opened(edited(kModel, R"("layout": 7)", R"("layout": 1)")), "sparse");
  EXPECT_REFUSED(Opened(edited(kModel, R"("major": 8)", R"("major": 9)")), "schema version 9");
  EXPECT_REFUSED(Opened(edited(kModel, "tensor_constant", "custom_obj")), "'scale' is a custom object");
  EXPECT_REFUSED(Opened(with_entry("byteorder", "big")), "big-endian");
  EXPECT_REFUSED(Opened(pack(weighted(), {"a/", false, false, 0, 1})), "encrypted");
  EXPECT_REFUSED(Opened(with_entry("data/sample_inputs/model.pt", "")).pt2.sample_inputs(),
                 "none were saved");
}

TEST(Pt2, RefusesAGraphThatIsNotWellFormed) {
  const auto output = [](const char* name) {
    return R"("outputs": [{"as_tensor": {"name": ")" + std::string(name) + "\"}}]";
  };
  EXPECT_REFUSED(Opened(edited(kModel, output("add"), output("x"))), "defines 'x' twice");
  EXPECT_REFUSED(Opened(edited(kModel, output("add"), output("y"))), "does not describe its value 'y'");
  EXPECT_REFUSED(Opened(edited(kModel, output("add"), R"("outputs": [])")), "uses 'add' before");
  EXPECT_REFUSED(Opened(edited(kModel, R"("user_input_name": "x")", R"("user_input_name": "calls")")),
                 "signature");
}

TEST(Pt2, RefusesWeightsThatDisagreeWithTheGraphOrTheirStorage) {
  const auto column = [](const char* from, const char* to) {
    Opened(edited(kWeightsConfig, from, to)).pt2.weight(kColumn);
  };
  EXPECT_REFUSED(column(R"("dtype": 7)", R"("dtype": 4)"),
                 "saved as int32 [2, 3], but the graph takes float32");
  EXPECT_REFUSED(column(R"("sizes": [{"as_int": 2}])", R"("sizes": [{"as_int": 1}])"),
                 "graph takes float32 [2]");
  EXPECT_REFUSED(column(R"("column")", R"("other")"), "lacks the weight 'column'");
  for (const char* stride : {R"([{"as_int": 5}])", R"([{"as_int": -1}])", "[]"}) {
    EXPECT_REFUSED(column(R"([{"as_int": 3}])", stride), "does not lie in its 24 bytes");
  }
  EXPECT_REFUSED(column(R"([{"as_int": 3}])", R"([{"as_int": 9223372036854775807}])"), "too large");
  EXPECT_REFUSED(column(R"(_offset": {"as_int": 1})", R"(_offset": {"as_int": 3})"), "does not lie");
  EXPECT_REFUSED(Opened(with_entry("data/weights/weight_0", "")).pt2.weight(kMatrix), "fake or meta");
}

TEST(Pt2, RefusesEveryTruncationEvenJustAfterAnInnerArchive) {
  const std::string whole = pack(weighted());
  const size_t inner_end = whole.find("PK\5\6") + 22;
  for (const size_t size : {size_t{4}, size_t{100}, inner_end, inner_end + 100, whole.size() - 30}) {
    EXPECT_REFUSED(Opened(whole.substr(0, size)), "truncated") << size;
  }
}

TEST(Pt2, NamesForeignFiles) {
  const std::vector<std::pair<std::string, const char*>> files = {
      {"", "it is empty"},
      {fixture("state_dict.pt"), "torch.save checkpoint"},
      {fixture("legacy.pt"), "torch.save checkpoint"},
      {fixture("dtypes.safetensors"), "safetensors"},
      {fixture("fortran.npy"), "NumPy"},
      {pack({{"data.pkl", ""}, {"constants.pkl", ""}}), "TorchScript"},
      {pack({{"archive_format", "pt2"}, {"data/aotinductor/model/a.so", ""}}), "AOTInductor"},
      {pack({{"serialized_exported_program.json", ""}}), "before 2.8"},
      {"\x08\x0a\x12\x07pytorch", "ONNX"},
      {le(32, 4) + "ET12eh00", "ExecuTorch"},
      {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
      {"\n<!DOCTYPE html>\n", "HTML"},
      {"some other text", "unknown kind"},
  };
  for (const auto& file : files) {
    EXPECT_REFUSED(Opened(file.first), file.second);
    EXPECT_REFUSED(Opened(file.first), "torch.export.save(program");
  }
}

}  // namespace
}  // namespace taper
