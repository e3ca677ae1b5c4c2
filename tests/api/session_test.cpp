// What a session does that PyTorch cannot be the oracle for: seeds, cancelling and int8.
#include <atomic>
#include <thread>

#include "api/session_impl.h"
#include "model_fixtures.h"

namespace taper {
namespace {

std::vector<float> all_floats(const std::vector<Tensor>& outputs) {
  std::vector<float> values;
  for (const Tensor& output : outputs)
    values.insert(values.end(), output.values<float>().begin(), output.values<float>().end());
  return values;
}

TEST(RandomOperators, DependOnTheSeedAndTheCallAlone) {
  const Model model = Model::load(model_fixture("random"));
  const auto draw = [&](Session& session) { return all_floats(session.run(model.sample_inputs())); };
  Session session(model, {.threads = 1, .pool = nullptr, .seed = 7});
  Session threaded(model, {.threads = 3, .pool = nullptr, .seed = 7});
  Session other(model, {.threads = 1, .pool = nullptr, .seed = 8});
  const std::vector<float> first = draw(session);
  EXPECT_TRUE(draw(threaded) == first);
  EXPECT_FALSE(draw(other) == first);

  other.impl().workspace.context.random = session.impl().workspace.context.random;
  const std::vector<float> second = draw(session);
  EXPECT_FALSE(second == first);
  EXPECT_TRUE(draw(other) == second);
}

TEST(Cancel, StopsAnEndlessLoopAndLeavesTheSessionUsable) {
  const Model model = Model::load(model_fixture("control_flow"));
  Session session(model, {.threads = 1, .pool = nullptr});
  const std::vector<Tensor> endless = {model.sample_inputs()[0], Tensor::empty(DType::kInt64, {})};
  *static_cast<int64_t*>(endless[1].data()) = INT64_MAX;
  std::atomic<bool> stopped = false;
  // A cancel before the call has begun does nothing, so it is repeated.
  std::thread canceller([&] {
    for (; !stopped; std::this_thread::sleep_for(std::chrono::milliseconds(1))) session.cancel();
  });
  EXPECT_THAT([&] { session.run(endless); },
              testing::ThrowsMessage<Cancelled>(testing::HasSubstr("cancelled")));
  stopped = true;
  canceller.join();
  expect_close(session.run_named(fixture_tensors("control_flow", "in_0")),
               fixture_tensors("control_flow", "out_0"));
}

TEST(Int8, ChangesResultsOnlyALittleAndAlikeOnAnyThreads) {
  for (const char* name : {"recurrent", "transformer", "control_flow"}) {
    SCOPED_TRACE(name);
    const auto run = [&](bool int8, int threads) {
      LoadOptions options;
      options.int8 = int8;
      const Model model = Model::load(model_fixture(name), options);
      return all_floats(Session(model, {.threads = threads, .pool = nullptr}).run(model.sample_inputs()));
    };
    const std::vector<float> exact = run(false, 1);
    const std::vector<float> quantized = run(true, 1);
    EXPECT_FALSE(quantized == exact);
    EXPECT_THAT(quantized, testing::Pointwise(testing::FloatNear(0.04F), exact));
    EXPECT_TRUE(run(true, 3) == quantized);
  }
}

}  // namespace
}  // namespace taper
