#include <cstring>

#include "model_fixtures.h"
#include "runtime/host_cpu.h"

namespace taper {
namespace {

using kernels::SimdLevel;

class Answers : public testing::TestWithParam<RunnableFixture> {
 protected:
  ~Answers() override { limit_cpu_features(features_); }

  static Model load() { return Model::load(model_fixture(GetParam().name)); }

  static std::vector<NamedTensor> tensors(const std::string& kind, int set) {
    return fixture_tensors(GetParam().name, kind + "_" + std::to_string(set));
  }

  // One session goes through all the sets, which differ in their sizes, and back to the first.
  static void expect_pytorchs_answers(Session session) {
    for (int call = 0; call <= GetParam().input_sets; ++call) {
      const int set = call % GetParam().input_sets;
      SCOPED_TRACE("call " + std::to_string(call));
      session.reset();
      expect_close(session.run_named(tensors("in", set)), tensors("out", set));
    }
  }

 private:
  kernels::CpuFeatures features_ = host_cpu().features();
};

// Runs the tasks in reverse, on the calling thread, under changing worker numbers.
class BackwardPool : public ThreadPool {
 public:
  int size() const override { return 3; }
  void run(int64_t count, Task task, void* context) override {
    ++jobs;
    for (int64_t index = count - 1; index >= 0; --index)
      task(context, index, static_cast<int>(index % size()));
  }

  int jobs = 0;
};

TEST_P(Answers, ArePyTorchsAtEachSimdLevelAndThreadCount) {
  for (const SimdLevel* level : kernels::kCompiledLevels) {
    limit_cpu_features(level->needs | level->extras);
    if (&host_cpu().level() != level) continue;
    const Model model = load();
    for (const int threads : {1, 3}) {
      SCOPED_TRACE(testing::Message() << level->name << ", threads: " << threads);
      expect_pytorchs_answers(Session(model, {.threads = threads, .pool = nullptr}));
    }
  }
}

TEST_P(Answers, ArePyTorchsFromMemoryAtAnyAlignment) {
  const MappedFile file(model_fixture(GetParam().name));
  std::vector<std::byte> memory(file.bytes().size() + 1);
  for (const size_t offset : {0, 1}) {
    std::memcpy(&memory[offset], file.bytes().data(), file.bytes().size());
    expect_pytorchs_answers(Session(Model::load(Bytes(memory).subspan(offset, file.bytes().size()))));
  }
}

TEST_P(Answers, ArePyTorchsForTheSampleInputs) {
  const Model model = load();
  expect_close(Session(model).run(model.sample_inputs()), tensors("out", 0));
}

TEST_P(Answers, OutliveTheSessionAndItsLaterCalls) {
  std::vector<Tensor> first;
  {
    Session session(load());
    first = session.run_named(tensors("in", 0));
    session.run_named(tensors("in", GetParam().input_sets - 1));
  }
  expect_close(first, tensors("out", 0));
}

INSTANTIATE_TEST_SUITE_P(Fixtures, Answers, testing::ValuesIn(kRunnableFixtures));

// The inputs of set 0, repeated along the batch until there is work to share out.
Tensor large_batch(const Model& model) {
  constexpr int64_t kCopies = 300;
  const Tensor sample = model.sample_inputs()[0];
  std::vector<float> values;
  for (int64_t copy = 0; copy < kCopies; ++copy) {
    values.insert(values.end(), sample.values<float>().begin(), sample.values<float>().end());
  }
  std::vector<int64_t> shape = shape_of(sample);
  shape[0] *= kCopies;
  return Tensor::of(values, shape);
}

TEST(Threads, OfAnyNumberOrOfTheHostGiveTheSameBits) {
  const Model model = Model::load(model_fixture("transformer"));
  const Tensor input = large_batch(model);
  const auto run = [&](const SessionOptions& options) {
    const Tensor output = Session(model, options).run({input})[0].contiguous();
    return std::vector(output.values<float>().begin(), output.values<float>().end());
  };
  const auto pool = std::make_shared<BackwardPool>();
  const std::vector<float> alone = run({.threads = 1, .pool = nullptr});
  EXPECT_EQ(run({.threads = 3, .pool = nullptr}), alone);
  EXPECT_EQ(run({.pool = pool}), alone);
  EXPECT_GT(pool->jobs, 0);

  const Tensor want = fixture_tensors("transformer", "out_0")[0].tensor;
  expect_close(Tensor::of(std::vector(alone.end() - want.numel(), alone.end()), want.shape()), want);
}

}  // namespace
}  // namespace taper
