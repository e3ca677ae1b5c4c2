// A compiled model gives a Session's bits.
#include "compile/in_process.h"
#include "core/threads.h"
#include "runtime/host_cpu.h"

namespace taper::compile {
namespace {

using testing::HasSubstr;

class CompiledAnswers : public testing::TestWithParam<RunnableFixture> {
 protected:
  ~CompiledAnswers() override { limit_cpu_features(features_); }

  void expect_a_sessions_bits(InProcess& compiled) {
    compiled.allow_more_memory();
    ASSERT_EQ(compiled.open(), TAPER_COMPILED_OK) << compiled.message();
    Session session(Model::load(path), {.threads = 1, .pool = nullptr});
    for (int set = 0; set < 2 * GetParam().input_sets; ++set) {
      // Each has its own, since a model may write them.
      const auto inputs = [&] {
        return fixture_tensors(GetParam().name, text("in_{}", set % GetParam().input_sets));
      };
      ASSERT_EQ(compiled.run(inputs()), TAPER_COMPILED_OK) << compiled.message();
      expect_same_bits(compiled.outputs, session.run_named(inputs()));
    }
    const bool depends_on_data = std::string_view(GetParam().name) == "control_flow";
    EXPECT_TRUE(depends_on_data || compiled.more.empty());
  }

  const std::string path = model_fixture(GetParam().name);

 private:
  kernels::CpuFeatures features_ = host_cpu().features();
};

TEST_P(CompiledAnswers, AreTheSameAtEachLevelWhetherPackedAheadOrNot) {
  for (const kernels::SimdLevel* level : kernels::kCompiledLevels) {
    limit_cpu_features(up_to(*level));
    if (&host_cpu().level() != level) continue;
    SCOPED_TRACE(level->name);
    InProcess for_any(request_for(path));
    for_any.options.simd = level->name;
    expect_a_sessions_bits(for_any);
    InProcess for_one(request_for(path), level);
    EXPECT_TRUE(std::ranges::none_of(for_one.assembly.blocks,
                                     [](const device::Block& block) { return block.recipe >= 0; }));
    expect_a_sessions_bits(for_one);
  }
}

TEST_P(CompiledAnswers, AreTheSameOnTheHostsThreads) {
  static const std::shared_ptr<ThreadPool> kPool = make_thread_pool(3);
  InProcess compiled(request_for(path));
  compiled.options.threads = 3;
  compiled.options.run_tasks = [](void* /*user*/, int64_t count, taper_compiled_task task, void* job) {
    threads_of(kPool.get()).run(kPool.get(), count, task, job);
  };
  expect_a_sessions_bits(compiled);
}

INSTANTIATE_TEST_SUITE_P(Fixtures, CompiledAnswers, testing::ValuesIn(kRunnableFixtures),
                         testing::PrintToStringParamName());

std::vector<NamedTensor> samples_of(const Model& model) {
  std::vector<NamedTensor> named;
  for (const Tensor& sample : model.sample_inputs())
    named.push_back({model.inputs()[named.size()].name, sample.contiguous()});
  return named;
}

TEST(Compiled, DrawsTheSameRandomNumbersAndResetsThem) {
  const Model model = Model::load(model_fixture("random"));
  Session session(model, {.threads = 1, .pool = nullptr, .seed = 7});
  InProcess compiled(request_for(model_fixture("random")));
  compiled.options.seed = 7;
  compiled.allow_more_memory();
  ASSERT_EQ(compiled.open(), TAPER_COMPILED_OK);
  const std::vector<Tensor> first = session.run_named(samples_of(model));
  for (const std::vector<Tensor>& expected : {first, session.run_named(samples_of(model))}) {
    ASSERT_EQ(compiled.run(samples_of(model)), TAPER_COMPILED_OK);
    expect_same_bits(compiled.outputs, expected);
  }
  device::reset(compiled.model);
  ASSERT_EQ(compiled.run(samples_of(model)), TAPER_COMPILED_OK);
  expect_same_bits(compiled.outputs, first);
}

TEST(Compiled, StateCanBeCopiedOutAndBackAndReset) {
  InProcess compiled(request_for(model_fixture("writes")));
  ASSERT_EQ(compiled.open(), TAPER_COMPILED_OK);
  const auto expect_answer = [&](const char* name) {
    ASSERT_EQ(compiled.run(fixture_tensors("writes", "in_0")), TAPER_COMPILED_OK);
    expect_close(compiled.outputs, fixture_tensors("writes", name));
  };
  expect_answer("out_0");
  size_t bytes = 0;
  auto* const state = static_cast<char*>(device::state(compiled.model, &bytes));
  const std::string saved(state, bytes);
  expect_answer("again_0");
  saved.copy(state, bytes);
  expect_answer("again_0");
  device::reset(compiled.model);
  expect_answer("out_0");
}

TEST(Compiled, RunsEachProgramOfAnArchiveAsASessionOfAllDoes) {
  InProcess compiled(request_for(model_fixture("programs")));
  ASSERT_EQ(compiled.open(), TAPER_COMPILED_OK);
  ASSERT_GT(compiled.programs.size(), 1);
  const Model first = Model::load(model_fixture("programs"), {.program = compiled.programs[0].name});
  Session all = Session::for_programs(first, first.programs());
  for (int turn = 0; turn < 2 * std::ssize(compiled.programs); ++turn) {
    const int program = turn % static_cast<int>(compiled.programs.size());
    const Model own = first.program(compiled.programs[program].name);
    ASSERT_EQ(compiled.run(samples_of(own), program), TAPER_COMPILED_OK) << compiled.message();
    expect_same_bits(compiled.outputs,
                     all.program(compiled.programs[program].name).run_named(samples_of(own)));
  }
}

TEST(Compiled, KeepsALanguageModelsCacheInEachMode) {
  const std::string path = TAPER_FIXTURES "/generation/llama.pt2";
  for (const bool int8 : {false, true}) {
    Request request = request_for(path);
    request.int8 = int8;
    InProcess compiled(request);
    ASSERT_EQ(compiled.open(), TAPER_COMPILED_OK);
    const Model model = Model::load(path, {.program = "", .int8 = int8});
    Session session(model);
    for (int call = 0; call < 2; ++call) {
      ASSERT_EQ(compiled.run(samples_of(model)), TAPER_COMPILED_OK) << compiled.message();
      expect_same_bits(compiled.outputs, session.run_named(samples_of(model)));
    }
  }
}

TEST(Compiled, FixedSizesLeaveOnePlanAndAnArenaThatIsKnown) {
  const std::vector<NamedTensor> inputs = fixture_tensors("transformer", "in_1");
  Request request = request_for(model_fixture("transformer"));
  for (const NamedTensor& input : inputs)
    request.shapes[input.name].assign(input.tensor.shape().begin(), input.tensor.shape().end());
  InProcess compiled(request);
  EXPECT_EQ(compiled.programs[0].plans.size(), 1);
  EXPECT_TRUE(compiled.programs[0].sizes.empty());
  ASSERT_EQ(compiled.open(), TAPER_COMPILED_OK);
  ASSERT_EQ(compiled.run(inputs), TAPER_COMPILED_OK);
  expect_same_bits(compiled.outputs, Session(Model::load(model_fixture("transformer"))).run_named(inputs));
  const ArenaSizes& arena = compiled.image.arenas[0];
  EXPECT_TRUE(arena.is_constant);
  EXPECT_LE(std::ssize(compiled.arena), arena.all);
  EXPECT_GT(arena.lower_bound, 0);
  EXPECT_GE(arena.tensors, arena.lower_bound);
  EXPECT_LE(arena.tensors, arena.lower_bound * 11 / 10);
}

TEST(Compiled, RefusesShapesThatTheModelDoesNotTake) {
  const auto error_for = [](const Shapes& shapes) -> std::string {
    Request request = request_for(model_fixture("guards"));
    request.shapes = shapes;
    try {
      const InProcess compiled(request);
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  };
  EXPECT_THAT(error_for({{"z", {1, 2}}}), HasSubstr("there is no input 'z'"));
  EXPECT_THAT(error_for({{"x", {1}}}), HasSubstr("has 1 sizes"));
  EXPECT_THAT(error_for({{"x", {4, 3}}}), HasSubstr("has 3 where the export fixed 2"));
  EXPECT_THAT(error_for({{"x", {4, 2}}, {"y", {5, 2}}}), HasSubstr("x.0 must be at most 4"));
}

}  // namespace
}  // namespace taper::compile
