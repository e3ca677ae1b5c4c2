#include "model_fixtures.h"

namespace taper {
namespace {

using testing::ElementsAre;

std::vector<std::string> fields(const std::vector<Port>& ports, std::string Port::*field) {
  std::vector<std::string> values(ports.size());
  std::transform(ports.begin(), ports.end(), values.begin(), [&](const Port& port) { return port.*field; });
  return values;
}

TEST(Ports, GiveFixedSizesAndTheRangesOfDynamicOnes) {
  const Model model = Model::load(model_fixture("cnn"));
  ASSERT_THAT(fields(model.inputs(), &Port::name), ElementsAre("image"));
  const std::vector<Dimension>& in = model.inputs()[0].shape;
  const std::vector<Dimension>& out = model.outputs().at(0).shape;
  ASSERT_EQ(in.size(), 4);
  ASSERT_EQ(out.size(), 2);
  EXPECT_FALSE(in[0].fixed());
  EXPECT_EQ(in[0].max, 64);
  EXPECT_TRUE(in[1].fixed());
  EXPECT_EQ(in[1].text, "3");
  EXPECT_EQ(out[0].text, in[0].text);
  EXPECT_EQ(out[1].text, "5");
}

TEST(Ports, SayWhereTheyStandInANestedCall) {
  const Model model = Model::load(model_fixture("nested"));
  EXPECT_THAT(fields(model.inputs(), &Port::name),
              ElementsAre("batch_x", "batch_pair_0", "batch_pair_1", "steps", "scale"));
  EXPECT_THAT(fields(model.inputs(), &Port::path),
              ElementsAre("batch['x']", "batch['pair'][0]", "batch['pair'][1]", "steps", "scale"));
  EXPECT_THAT(fields(model.outputs(), &Port::name), ElementsAre("output_0", "output_1", "output_2"));
  EXPECT_THAT(fields(model.outputs(), &Port::path), ElementsAre("['total']", "['rest'][0]", "['rest'][1]"));
}

TEST(Archive, RunsEachProgramByName) {
  const std::string path = model_fixture("programs");
  EXPECT_THAT(Model::load(path).programs(), testing::UnorderedElementsAre("model", "double"));
  for (const std::string program : {"", "model", "double"}) {
    const std::string folder = "programs/" + (program.empty() ? "model" : program);
    Session session(Model::load(path, {.program = program}));
    expect_close(session.run_named(fixture_tensors(folder, "in_0")), fixture_tensors(folder, "out_0"));
  }
}

TEST(Archive, GivesItsExtraFiles) {
  const Model model = Model::load(model_fixture("programs"));
  EXPECT_THAT(model.extra_files(), testing::AllOf(testing::SizeIs(2), testing::Contains("labels.txt")));
  EXPECT_EQ(model.extra_file("labels.txt"), "cat\ndog\n");
}

}  // namespace
}  // namespace taper
