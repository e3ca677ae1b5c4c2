// `taper grad` and `taper train` as a user meets them. tests/parity holds their numbers against PyTorch's.
#include <fstream>

#include "api/model_impl.h"
#include "cli/tool.h"

namespace taper {
namespace {

const std::string kDigitsFolder = TAPER_FIXTURES "/../../examples/digits/";

class TrainCommand : public Tool {
 protected:
  void SetUp() override {
    Tool::SetUp();
    for (const char* name : {"untrained.pt2", "digits.pt2", "seen.safetensors", "held_out.safetensors"})
      std::filesystem::copy_file(kDigitsFolder + name, path(name));
  }

  // The network has dropout and batch norm, and an epoch has 7 steps.
  static std::string train(const std::string& options) {
    return "taper train untrained.pt2 --eval-model digits.pt2 --data held_out.safetensors --probabilities " +
           options;
  }

  std::vector<NamedTensor> held_out() const { return read_tensors(path("held_out.safetensors")); }
};

TEST_F(TrainCommand, LearnsTheDigitsFromRandomWeights) {
  const std::string log = output_of(
      "taper train untrained.pt2 --eval-model digits.pt2 --data seen.safetensors --validation "
      "held_out.safetensors --probabilities --epochs 15 --threads 1 -o out.pt2 | tail -1");
  const std::string key = R"("validation_accuracy":)";
  ASSERT_THAT(log, mentions(R"({"event":"epoch","epoch":15,)", key));
  const double accuracy = std::stod(log.substr(log.find(key) + key.size()));
  EXPECT_GE(accuracy, 0.97);

  const Model trained = Model::load(path("out.pt2"));
  Batches batches(trained, held_out());
  TrainerOptions options;
  options.probabilities = true;
  EXPECT_NEAR(Trainer(trained, options).evaluate(batches).accuracy.value_or(0), accuracy, 1e-6);
  EXPECT_NE(contents("out.pt2"), contents("digits.pt2"));
}

TEST_F(TrainCommand, ResumesBitForBitOnAnyNumberOfThreads) {
  output_of(train("--steps 17 --lr 0.01 --threads 1 -o whole.pt2"));
  output_of(train("--steps 9 --lr 0.01 --threads 2 -o parts.pt2"));
  EXPECT_NE(contents("parts.pt2"), contents("whole.pt2"));
  output_of(train("--steps 17 --resume -o parts.pt2"));
  EXPECT_EQ(contents("parts.pt2"), contents("whole.pt2"));
  EXPECT_EQ(contents("parts.pt2.checkpoint"), contents("whole.pt2.checkpoint"));
  output_of(train("--steps 17 --lr 0.01 --seed 1 -o other.pt2"));
  EXPECT_NE(contents("other.pt2"), contents("whole.pt2"));
}

TEST_F(TrainCommand, SavesACheckpointOnCtrlC) {
  const Outcome stopped =
      shell(train("--epochs 1000000 -o out.pt2 >log & while [ ! -s log ] && kill -0 $!; "
                  "do sleep 0.01; done; kill -INT $!; wait $!"));
  EXPECT_EQ(stopped.status, 1);
  EXPECT_THAT(stopped.err, mentions("stopped after step", "--resume"));
  const std::string last = std::to_string(std::stoi(stopped.err.substr(stopped.err.find("step") + 4)) + 1);
  output_of(train("--resume -o out.pt2 --steps " + last));
  output_of(train("-o whole.pt2 --steps " + last));
  EXPECT_EQ(contents("out.pt2"), contents("whole.pt2"));
}

TEST_F(TrainCommand, EndsWithTheSameBitsAfterBeingKilled) {
  const std::string line = train(
      "--validation held_out.safetensors --keep-best --patience 50 --accumulate 3 --warmup 4 --decay cosine "
      "--label-smoothing 0.1 --class-weights 1,2,1,2,1,2,1,2,1,2 --lora 2 --train-only '*lora*' --train-only "
      "'layers.[0-4]' --train-only layers.9 "
      "--steps 150 --checkpoint-every 1 ");
  output_of(line + "-o whole.pt2");
  // With its pipe full and unread, it cannot finish first.
  shell("mkfifo pipe; exec 3<>pipe; head -c 60000 /dev/zero >&3; " + line +
        "--log-every 1 -o out.pt2 >pipe & while [ ! -e out.pt2.checkpoint ] && kill -0 $!; do sleep 0.01; "
        "done; kill -KILL $!; wait $!");
  ASSERT_FALSE(std::filesystem::exists(path("out.pt2")));
  output_of(line + "--resume -o out.pt2");
  EXPECT_EQ(contents("out.pt2"), contents("whole.pt2"));
  EXPECT_EQ(contents("out.pt2.adapter/adapter_model.safetensors"),
            contents("whole.pt2.adapter/adapter_model.safetensors"));
}

TEST_F(TrainCommand, StopsEarlyAndKeepsTheBest) {
  // It is validated on labels that it learns to contradict.
  std::vector<NamedTensor> data = held_out();
  for (uint8_t& label : std::ranges::find(data, "target", &NamedTensor::name)->tensor.values<uint8_t>())
    label = (label + 1) % 10;
  write_safetensors(path("wrong.safetensors"), data);
  EXPECT_THAT(
      output_of(
          train("--validation wrong.safetensors --epochs 50 --patience 2 --keep-best -o best.pt2 | tail -1")),
      mentions(R"("epoch":3,)"));
  output_of(train("-o first.pt2"));
  EXPECT_EQ(contents("best.pt2"), contents("first.pt2"));
}

TEST_F(TrainCommand, WarnsOfLiveDropoutAndOfStatisticsThatMove) {
  EXPECT_THAT(shell("taper train untrained.pt2 --data held_out.safetensors -o out.pt2").err,
              mentions("warning: ", "aten::dropout", "--eval-model"));
  const auto first_mean = [&] {
    const Model model = Model::load(path("out.pt2"));
    const auto inputs = model.impl()->archive.program().inputs;
    return model.impl()
        ->archive
        .weight(std::ranges::find(inputs, "layers.1.running_mean", &ExportedInput::name) - inputs.begin())
        .values<float>()[0];
  };
  const std::string frozen =
      "taper train untrained.pt2 --data held_out.safetensors --freeze layers.1 -o out.pt2";
  EXPECT_THAT(shell(frozen).err, mentions("layers.1.running_mean", "--hold-statistics"));
  EXPECT_NE(first_mean(), 0);
  EXPECT_THAT(shell(frozen + " --hold-statistics").err, testing::Not(mentions("running_mean")));
  EXPECT_EQ(first_mean(), 0);
}

TEST_F(TrainCommand, KeepsTheLastGoodWeightsWhenTheLossIsNotFinite) {
  std::vector<NamedTensor> data = {{"pixels", Tensor::of(std::vector<double>(6 * 64L, 1), {6, 8, 8})},
                                   {"target", Tensor::of<int32_t>({0, 1, 2, 3, 4, 5}, {6})}};
  data[0].tensor.values<double>().back() = NAN;
  write_safetensors(path("bad.safetensors"), data);
  const std::string line =
      "taper train untrained.pt2 --eval-model digits.pt2 --data bad.safetensors --no-shuffle --batch-size 2 ";
  EXPECT_THAT(error_of(line + "-o out.pt2 >log"), mentions("nan at step 3", "out.pt2"));
  output_of(line + "--steps 2 -o good.pt2");
  EXPECT_EQ(contents("out.pt2"), contents("good.pt2"));
}

TEST_F(TrainCommand, AFullDiskDamagesNothing) {
  output_of(train("--steps 2 -o out.pt2"));
  const std::string before = contents("out.pt2") + contents("out.pt2.checkpoint");
  EXPECT_THAT(error_of("ulimit -f 20; " + train("--steps 4 --resume -o out.pt2 >log")),
              mentions("cannot write"));
  EXPECT_EQ(contents("out.pt2") + contents("out.pt2.checkpoint"), before);
  EXPECT_THAT(output_of("ls -a"), testing::Not(mentions(".taper")));
}

TEST_F(TrainCommand, ChangesOnlyWhatIsNotFrozen) {
  output_of("taper train digits.pt2 --data held_out.safetensors --freeze 'layers.[0-4]' -o out.pt2");
  const std::vector<NamedTensor> before = Trainer(Model::load(path("digits.pt2"))).weights();
  const std::vector<NamedTensor> after = Trainer(Model::load(path("out.pt2"))).weights();
  ASSERT_EQ(after.size(), 10);
  for (size_t at = 0; at < after.size(); ++at) {
    EXPECT_EQ(std::ranges::equal(before[at].tensor.values<float>(), after[at].tensor.values<float>()),
              !after[at].name.starts_with("layers.9"))
        << after[at].name;
  }
}

TEST_F(TrainCommand, DrawsABarOnATerminal) {
  EXPECT_THAT(output_of("script -qec '" + train("-o out.pt2") + "' /dev/null </dev/null"),
              testing::AllOf(mentions("] step 1/7", "epoch 1  loss"), testing::Not(mentions("{"))));
}

TEST_F(TrainCommand, NamesWhatIsWrong) {
  output_of(train("--steps 1 -o out.pt2"));
  std::string damaged = contents("out.pt2.checkpoint");
  damaged[damaged.size() / 2] ^= 1;
  std::ofstream(path("damaged")) << damaged;
  std::vector<NamedTensor> future = read_tensors(path("out.pt2.checkpoint"));
  std::ranges::find(future, "taper/checkpoint_version", &NamedTensor::name)->tensor =
      Tensor::scalar<int64_t>(3);
  write_safetensors(path("future"), future);

  const std::vector<std::array<const char*, 2>> cases = {
      {"-o ./untrained.pt2", "would replace untrained.pt2"},
      {"-o x --checkpoint held_out.safetensors", "would replace held_out"},
      {"-o nowhere/out.pt2", "cannot write nowhere"},
      {"-o x --freeze head", "matches no parameter"},
      {"-o x --freeze '*'", "nothing to train"},
      {"-o x --lr -1", "learning rate"},
      {"-o x --loss hinge", "choices are"},
      {"-o x --loss mse", "the target has the shape [32]"},
      {"-o x --loss model", "takes no target"},
      {"-o x --loss-output 1", "the model has 1"},
      {"-o x --data seen.safetensors", "examples"},
      {"-o x --validation models/cnn/in_0.safetensors", "lacks the input 'pixels'"},
      {"-o x --eval-model models/cnn/model.pt2", "models differ"},
      {"-o x --train-only head", "matches no parameter"},
      {"-o x --keep-best", "need --validation"},
      {"-o x --class-weights 1,2", "2 class weights, but the output has 10"},
      {"-o x --label-smoothing 2", "at most 1"},
      {"-o x --lora 2 --lora-layers q_proj", "matches no linear layer"},
      {"-o out.pt2 --resume --accumulate 2", "2 batches to a step"},
      {"-o x --resume", "x.checkpoint"},
      {"-o out.pt2 --resume --optimizer sgd", "made with optimiser AdamW"},
      {"-o out.pt2 --resume --batch-size 8", "made with batch size 32"},
      {"-o out.pt2 --resume --freeze layers.0", "differ in weights that are not trained"},
      {"-o x --resume --checkpoint damaged", "damaged: it is damaged"},
      {"-o x --resume --checkpoint future", "version 3"},
      {"-o x --resume --checkpoint seen.safetensors", "not a checkpoint"},
  };
  for (const auto& [options, message] : cases) EXPECT_THAT(error_of(train(options)), mentions(message));
  EXPECT_FALSE(std::filesystem::exists(path("x")));
}

TEST_F(TrainCommand, GradRefusesCotangentsThatDoNotFit) {
  const std::string line =
      "taper grad models/cnn/model.pt2 -i models/cnn/in_0.safetensors --cotangents models/cnn/";
  EXPECT_THAT(output_of(line + "out_0.safetensors"), mentions("image", "head.weight"));
  EXPECT_THAT(error_of(line + "out_1.safetensors"), mentions("cotangent of output_0", "[1, 5]", "[2, 5]"));
  EXPECT_THAT(error_of(line + "in_0.safetensors"), mentions("'image' names none"));
}

}  // namespace
}  // namespace taper
