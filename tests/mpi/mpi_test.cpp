#include "cli/tool.h"

namespace taper {
namespace {

class Mpi : public Tool {
 protected:
  // One word list for each group of ranks, such as "2 run model.pt2". A hang ends as status 124.
  Outcome mpirun(const std::vector<std::string>& groups) const {
    // Two mpiruns that share a temporary folder can remove it under each other.
    std::string line =
        "TMPDIR=$PWD timeout 100 mpirun --oversubscribe --allow-run-as-root --mca btl self,vader --mca "
        "oob_tcp_if_include lo";
    for (const std::string& group : groups) {
      line += (&group == groups.data() ? " -n " : " : -n ") + group.substr(0, 2);
      line += group[2] == '/' ? group.substr(2) : TAPER_MPI_TOOL " " + group.substr(2);
    }
    return shell(line);
  }

  void write_plan(const std::string& text) const {
    std::ofstream(path("plan.yaml")) << "version: 1\n" << text;
  }

  void expect_failure(const std::vector<std::string>& groups, const std::string& message) const {
    const Outcome outcome = mpirun(groups);
    EXPECT_THAT(outcome.status, testing::Not(testing::AnyOf(0, 124))) << groups[0];
    EXPECT_THAT(outcome.err, mentions(message));
    EXPECT_FALSE(std::filesystem::exists(path("out")));
  }
};

TEST_F(Mpi, RunsOnAMeshOfTwoDimensionsWithEveryCollective) {
  write_plan(
      "mesh: [2, 2]\nplacements:\n  src: [Shard(1), Replicate]\n  linear1.weight: [Shard(1), Shard(0)]\n"
      "  linear2.weight: [Replicate, Shard(1)]\n  norm2.weight: [Replicate, Shard(0)]\n");
  const std::string call =
      " models/transformer/model.pt2 -i models/transformer/in_1.safetensors --shard plan.yaml";
  EXPECT_THAT(output_of("taper shard" + call),
              mentions("all-gather", "all-reduce", "reduce-scatter", "all-to-all"));
  const Outcome outcome = mpirun({"4 run" + call + " -o out"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  expect_close(read_tensors(path("out")), fixture_tensors("transformer", "out_1"));
}

TEST_F(Mpi, ALanguageModelKeepsItsCacheFromCallToCall) {
  const std::string folder = TAPER_FIXTURES "/caches/static/";
  std::string run = " run " + folder + "model.pt2 -o out -i " + folder + "in_0.safetensors";
  expect_failure({"2" + run + " --then models/cnn/in_1.safetensors"}, "image");
  expect_failure({"1" + run, "1" + run + " --then " + folder + "in_1.safetensors"},
                 "different numbers of calls");
  for (const char call : {'1', '2', '3', '4'}) run += " --then " + folder + "in_" + call + ".safetensors";
  for (const char* ranks : {"2", "3", "4"}) {
    const Outcome outcome = mpirun({ranks + run});
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    expect_close(read_tensors(path("out")), read_tensors(folder + "out_4.safetensors"));
  }
}

TEST_F(Mpi, OnlyTheFirstRankReports) {
  write_plan("placements: {head.weight: Shard(1)}");
  const Outcome outcome = mpirun({"2 bench models/cnn/model.pt2 --shard plan.yaml --json --seconds 0.05"});
  EXPECT_THAT(outcome.out, testing::MatchesRegex("[{]\"median_ms\":[^\n]*\"ranks\":2[}]\n")) << outcome.err;
}

std::vector<double> losses_in(const std::string& log) {
  const std::string key = "\"loss\":";
  std::vector<double> losses;
  for (size_t at = log.find(key); at != std::string::npos; at = log.find(key, at + 1))
    losses.push_back(std::stod(log.substr(at + key.size(), 20)));
  return losses;
}

// Batches of 9 are shared unevenly, the last one has a single example, and some targets do not count.
TEST_F(Mpi, TrainingFollowsTheLossesOfOneProcess) {
  std::vector<float> pixels(28 * 3 * 6 * 6);
  std::vector<int64_t> classes(28);
  for (size_t at = 0; at < pixels.size(); ++at) pixels[at] = std::sin(static_cast<float>(at * at % 997));
  for (int64_t at = 0; at < 28; ++at) classes[at] = at % 6 == 5 ? -100 : at % 6;
  write_safetensors(path("data"),
                    {{{"image", Tensor::of(pixels, {28, 3, 6, 6})}, {"target", Tensor::of(classes, {28})}}});
  const std::string train =
      "train models/cnn/model.pt2 --data data --batch-size 9 --epochs 5 --no-shuffle --optimizer sgd --lr "
      "0.002 "
      "--log-every 1 -o ";
  const std::vector<double> alone = losses_in(output_of("taper " + train + "alone.pt2"));
  const Outcome together = mpirun({"2 " + train + "together.pt2"});
  ASSERT_EQ(alone.size(), 5 * (4 + 1));
  EXPECT_LT(alone.back(), alone[4]);
  EXPECT_THAT(losses_in(together.out), testing::Pointwise(testing::DoubleNear(1e-4), alone)) << together.err;
  output_of("taper run alone.pt2 -o want && taper run together.pt2 -o got");
  expect_close(read_tensors(path("got")), read_tensors(path("want")));
  expect_failure({"1 " + train + "out", "1 " + train + "out --seed 1"}, "different data, options");
}

TEST_F(Mpi, RefusesRanksThatDisagreeAndABadPlan) {
  const std::string run = "1 run models/cnn/model.pt2 -o out";
  expect_failure({run, "1 run models/lookup/model.pt2"},
                 "rank 1: this rank and rank 0 have different models");
  expect_failure({run, run + " -i models/cnn/in_1.safetensors"}, "different inputs");
  write_plan("placements: {head.weight: Shard(1)}");
  expect_failure({run, run + " --shard plan.yaml"}, "different plans");
  write_plan("placements: {head.weight: Shard(5)}");
  expect_failure({"2 run models/cnn/model.pt2 -o out --shard plan.yaml"},
                 "error: the plan asks for Shard(5)");
}

TEST_F(Mpi, AnErrorOnOneRankEndsTheJob) {
  expect_failure({"1 run models/cnn/model.pt2 -o out", "1 run absent.pt2"}, "rank 1: cannot open");
  // Only the second rank gets the index that is out of range, and the first then waits for its rows.
  write_plan("placements: {ids: Shard(0)}");
  write_safetensors(path("in"), {{{"ids", Tensor::of<int64_t>({0, 1, 6}, {3})}}});
  expect_failure({"2 run models/lookup/model.pt2 -i in -o out --shard plan.yaml"}, "error: rank 1: index 6");
}

TEST_F(Mpi, ADeathOnOneRankEndsTheJob) {
  const std::string bench = "bench models/cnn/model.pt2 --seconds 1000";
  expect_failure({"1 " + bench, "1 /usr/bin/timeout --signal KILL 1.5 " TAPER_MPI_TOOL " " + bench},
                 "mpirun");
}

}  // namespace
}  // namespace taper
