// One Model on many threads, and in the child of a fork.
#include <sys/wait.h>
#include <unistd.h>

#include <barrier>
#include <thread>

#include "model_fixtures.h"

namespace taper {
namespace {

void expect_answers(Session& session, const std::string& name, int set) {
  expect_close(session.run_named(fixture_tensors(name, "in_" + std::to_string(set))),
               fixture_tensors(name, "out_" + std::to_string(set)));
}

class Sharing : public testing::TestWithParam<RunnableFixture> {};

TEST_P(Sharing, EightThreadsOnOneModelGetPyTorchsAnswers) {
  constexpr int kThreads = 8;
  const RunnableFixture fixture = GetParam();
  const Model model = Model::load(model_fixture(fixture.name));
  std::barrier start(kThreads);
  std::vector<std::jthread> threads(kThreads);
  for (int thread = 0; thread < kThreads; ++thread) {
    threads[thread] = std::jthread([&, thread] {
      start.arrive_and_wait();
      Session session(model, {.threads = 1 + thread % 3, .pool = nullptr});
      EXPECT_EQ(model.sample_inputs().size(), model.inputs().size());
      for (int call = thread; call < thread + 6; ++call) {
        expect_answers(session, fixture.name, call % fixture.input_sets);
        session.reset();
      }
    });
  }
  threads.clear();
}

// "norm" is lowered again for its second inputs.
INSTANTIATE_TEST_SUITE_P(Fixtures, Sharing, testing::ValuesIn(kRunnableFixtures));
INSTANTIATE_TEST_SUITE_P(TwoPlans, Sharing, testing::Values(RunnableFixture{"norm", 2}));

// A child that hangs is ended by the alarm.
template <class Action>
int status_of_child(const Action& action) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    action();
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

std::vector<float> first_draw(Session& session, const Model& model) {
  const Tensor drawn = session.run(model.sample_inputs())[0];
  return {drawn.values<float>().begin(), drawn.values<float>().end()};
}

TEST(Fork, LeavesASessionWithSleepingThreadsUsable) {
  const Model model = Model::load(model_fixture("random"));
  Session alone(model, {.threads = 1, .pool = nullptr});
  first_draw(alone, model);
  const std::vector<float> second = first_draw(alone, model);

  auto used = std::make_unique<Session>(model, SessionOptions{.threads = 3, .pool = nullptr});
  first_draw(*used, model);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  EXPECT_EQ(status_of_child([&] { used.reset(); }), 0);
  EXPECT_EQ(status_of_child([&] {
              EXPECT_TRUE(first_draw(*used, model) == second);
              used.reset();
            }),
            0);
  EXPECT_TRUE(first_draw(*used, model) == second);
}

TEST(Fork, LeavesAModelUsableThatAnotherThreadWasPreparing) {
#ifdef TAPER_ASAN
  GTEST_SKIP() << "the child would inherit a lock of AddressSanitizer's allocator";
#endif
  for (int round = 0; round < 20; ++round) {
    const Model model = Model::load(model_fixture("transformer"));
    const auto use = [&] {
      Session session(model, {.threads = 1, .pool = nullptr});
      expect_answers(session, "transformer", 1);
    };
    // It keeps out of GoogleTest, whose lock the child could inherit.
    const std::jthread other([&] {
      Session(model, {.threads = 1, .pool = nullptr}).run_named(fixture_tensors("transformer", "in_1"));
    });
    std::this_thread::sleep_for(std::chrono::microseconds(10 * round));
    EXPECT_EQ(status_of_child(use), 0);
  }
}

}  // namespace
}  // namespace taper
