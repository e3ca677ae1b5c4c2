#include "cli/tool.h"

namespace taper {
namespace {

class RunCommand : public Tool {
 protected:
  void expect_answers(const std::string& fixture, const std::string& arguments, const std::string& answers) {
    SCOPED_TRACE(arguments);
    EXPECT_EQ(output_of("taper run " + arguments + " models/" + fixture + "/model.pt2 -o out"), "");
    expect_close(read_tensors(path("out")), fixture_tensors(fixture, answers));
    std::filesystem::remove(path("out"));
  }

  // All inputs of set 1 but `steps`.
  const std::string nested_tensors =
      "-i batch_x=models/nested/batch_x_1.npy -i batch_pair_0=models/nested/batch_pair_0_1.npy "
      "-i batch_pair_1=models/nested/batch_pair_1_1.npy -i scale=models/nested/scale_1.npy";
};

TEST_F(RunCommand, WritesPyTorchsAnswers) {
  for (const RunnableFixture& fixture : kRunnableFixtures) {
    const std::string set = std::to_string(fixture.input_sets - 1);
    const std::string inputs = "models/" + std::string(fixture.name) + "/in_" + set + ".safetensors";
    expect_answers(fixture.name, "--threads 2 -i " + inputs, "out_" + set);
  }
}

TEST_F(RunCommand, UsesTheSampleInputsWhenGivenNone) { expect_answers("nested", "", "out_0"); }

TEST_F(RunCommand, FindsSampleInputsInsideTheCachesOfTransformers) {
  for (const std::string name : {"listed", "described"}) {
    const std::string folder = TAPER_FIXTURES "/caches/" + name;
    EXPECT_THAT(output_of("taper check " + folder + "/model.pt2"), mentions("No problems"));
    output_of("taper run -o out " + folder + "/model.pt2");
    expect_close(read_tensors(path("out")), read_tensors(folder + "/out_0.safetensors"));
  }
}

TEST_F(RunCommand, ReadsNpyInFortranOrderWithOrWithoutAName) {
  expect_answers("cnn", "-i image=models/cnn/image_1.npy", "out_1");
  expect_answers("cnn", "-i models/cnn/image_1.npy", "out_1");
}

TEST_F(RunCommand, TakesAPathWithAnEqualsSignAsAPath) {
  output_of(
      "mkdir 'é lr=1' && cp models/cnn/image_1.npy 'é lr=1' && cp models/cnn/in_1.safetensors "
      "a=b.safetensors");
  expect_answers("cnn", "-i './é lr=1/image_1.npy'", "out_1");
  expect_answers("cnn", "-i 'é lr=1/image_1.npy'", "out_1");
  expect_answers("cnn", "-i 'image=é lr=1/image_1.npy'", "out_1");
  expect_answers("cnn", "-i a=b.safetensors", "out_1");
}

TEST_F(RunCommand, MixesFilesAndNumbers) {
  expect_answers("nested", nested_tensors + " -i steps=8", "out_1");

  std::vector<NamedTensor> some;
  std::ostringstream scale;
  for (const NamedTensor& input : fixture_tensors("nested", "in_1")) {
    if (input.name.starts_with("batch")) some.push_back(input);
    if (input.name == "scale") scale << std::hexfloat << input.tensor.values<float>()[0];
  }
  write_safetensors(path("some"), some);
  expect_answers("nested", "-i steps=8 -i some -i scale=" + scale.str(), "out_1");
}

TEST_F(RunCommand, ChoosesAProgram) {
  expect_answers("programs", "--program double", "double/out_0");
  EXPECT_THAT(error_of("taper run models/programs/model.pt2 --program triple"), mentions("triple", "double"));
}

TEST_F(RunCommand, SummarisesTheOutputsWhenGivenNoFile) {
  const std::vector<NamedTensor> floats = {{"x", Tensor::of<float>({0, NAN, 2}, {3})}};
  write_safetensors(path("floats"), floats);
  EXPECT_EQ(output_of("taper run models/programs/model.pt2 -i floats"),
            "output_0: float32 [3]\n  min 1  max 3  mean 2  std 1.41421  (1 NaN)\n  [1, nan, 3]\n");

  const std::vector<NamedTensor> integers = {{"y", Tensor::of<int64_t>({-1, (int64_t{1} << 61) + 1}, {2})}};
  write_safetensors(path("integers"), integers);
  EXPECT_THAT(output_of("taper run models/programs/model.pt2 --program double -i integers"),
              mentions("min -2  max 4611686018427387906", "[-2, 4611686018427387906]"));

  EXPECT_THAT(output_of("taper run models/nested/model.pt2"),
              mentions("output_1 ['rest'][0]: None\n", "output_2 ['rest'][1]: int64 []\n  6\n"));
  EXPECT_THAT(output_of("taper run models/transformer/model.pt2"), testing::EndsWith(", ...]\n"));
}

TEST_F(RunCommand, RefusesInputsThatDoNotFit) {
  const std::string run = "taper run models/nested/model.pt2 ";
  EXPECT_THAT(error_of(run + nested_tensors), mentions("steps"));
  EXPECT_THAT(error_of(run + "-i step=3"), mentions("no input 'step'", "steps, scale"));
  EXPECT_THAT(error_of(run + "-i steps=2.5"), mentions("steps", "int64", "2.5"));
  EXPECT_THAT(error_of(run + "-i steps=9223372036854775808"), mentions("cannot hold"));
  EXPECT_THAT(error_of(run + "-i steps="), mentions("needs"));
  EXPECT_THAT(error_of(run + "-i steps=3 -i models/nested/in_0.safetensors"), mentions("steps", "twice"));
  EXPECT_THAT(error_of(run + "-i models/nested/scale_1.npy"), mentions("-i NAME="));
  EXPECT_THAT(error_of(run + "-i scale=absent.npy"), mentions("absent.npy"));
  EXPECT_THAT(error_of(run + "-i models/nested/model.pt2"), mentions("model.pt2"));
}

// The tool has a build of the parser of its own, which must refuse what a runner's does.
TEST_F(RunCommand, RefusesAControlCharacterInAJsonString) {
  const std::string header = R"({"__metadata__": {"note": ")" + std::string(32, 'a') + "\x1b\"}}";
  std::ofstream(path("in.safetensors")) << static_cast<char>(header.size()) << std::string(7, '\0') << header;
  EXPECT_THAT(error_of("taper run models/cnn/model.pt2 -i in.safetensors"), mentions("malformed"));
}

TEST_F(RunCommand, LeavesTheOutputFileAloneWhenItFails) {
  output_of("printf precious >out && printf precious >out.pt2");
  error_of("taper run models/cnn/model.pt2 -i models/guards/in_0.safetensors -o out");
  EXPECT_THAT(error_of("taper run models/cnn/model.pt2 -o out.pt2"), mentions("safetensors"));
  EXPECT_THAT(error_of("taper run models/cnn/model.pt2 -o absent/out"), mentions("absent/out"));
  EXPECT_EQ(shell("ulimit -f 0; taper run models/cnn/model.pt2 -o out").status, 1);
  EXPECT_EQ(contents("out"), "precious");
  EXPECT_EQ(contents("out.pt2"), "precious");
}

TEST_F(RunCommand, SaysHowToExportWhenTheFileIsNoModel) {
  EXPECT_THAT(error_of("taper run models/cnn/in_0.safetensors"), mentions("torch.export"));
}

}  // namespace
}  // namespace taper
