#include <optional>

#include "api/heap.h"
#include "model_fixtures.h"
#include "taper/c_api.h"

namespace taper {
namespace {

int64_t allocations_to_make(const std::vector<Tensor>& outputs) {
  const int64_t before = heap.allocations;
  std::vector<Tensor> copies(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].defined()) copies[i] = Tensor::empty(outputs[i].dtype(), outputs[i].shape());
  }
  return heap.allocations - before;
}

class Allocation : public testing::TestWithParam<RunnableFixture> {};

TEST_P(Allocation, OfASecondCallIsItsOutputsAlone) {
  const Model model = Model::load(model_fixture(GetParam().name));
  const std::vector<Tensor> inputs = model.sample_inputs();
  for (const int threads : {1, 3}) {
    Session session(model, {.threads = threads, .pool = nullptr});
    const int64_t allowed = allocations_to_make(session.run(inputs));
    ASSERT_GT(allowed, 0) << "allocations are not being counted";

    const int64_t before = heap.allocations;
    session.run(inputs);
    const int64_t made = heap.allocations - before;
    EXPECT_LE(made, allowed) << "threads: " << threads;
  }
}

TEST_P(Allocation, OfASecondCallIntoTheCallersTensorsIsNone) {
  const Model model = Model::load(model_fixture(GetParam().name));
  const std::vector<Tensor> inputs = model.sample_inputs();
  Session session(model);
  std::vector<Tensor> outputs = session.run(inputs);
  const int64_t before = heap.allocations;
  session.run_into(inputs, outputs);
  EXPECT_EQ(heap.allocations, before);
}

// Runs `action` once for each of its allocations, with that one failing. `after` is told whether one did.
template <class Action, class After>
void fail_each_allocation(const Action& action, const After& after) {
  int64_t turn = 0;
  for (bool failed = true; failed && !testing::Test::HasFailure();) {
    heap.failing = heap.allocations + ++turn;
    action();
    failed = heap.failing.exchange(0) <= heap.allocations;
    after(failed);
  }
  EXPECT_GT(turn, 2) << "allocations are not being counted";
  EXPECT_FALSE(testing::Test::HasFailure()) << "at allocation " << turn;
}

TaperStatus load_and_run(const std::string& path) {
  TaperOptions* options = nullptr;
  TaperModel* model = nullptr;
  TaperSession* session = nullptr;
  std::array<DLManagedTensor*, 16> owned{};
  std::array<DLTensor, 8> inputs{};
  TaperStatus status = taper_options_create(&options);
  if (status == TAPER_OK) status = taper_options_set_threads(options, 2);
  if (status == TAPER_OK) status = taper_model_load(path.c_str(), options, &model);
  if (status == TAPER_OK) status = taper_session_create(model, options, &session);
  const size_t count = taper_model_input_count(model);
  if (status == TAPER_OK) status = taper_model_sample_inputs(model, owned.data(), count);
  for (size_t at = 0; at < count && status == TAPER_OK; ++at) inputs[at] = owned[at]->dl_tensor;
  if (status == TAPER_OK)
    status = taper_session_run(session, inputs.data(), count, &owned[count], taper_model_output_count(model));
  for (DLManagedTensor* tensor : owned) taper_tensor_free(tensor);
  taper_model_free(model);
  taper_session_free(session);
  taper_options_free(options);
  return status;
}

TEST_P(Allocation, ThatFailsInALoadOrARunIsAnErrorAndLeaksNothing) {
  const std::string path = model_fixture(GetParam().name);
  load_and_run(std::string(400, '?'));  // the thread keeps its last error
  const int64_t blocks = heap.blocks;
  TaperStatus status = TAPER_OK;
  fail_each_allocation([&] { status = load_and_run(path); },
                       [&](bool failed) {
                         EXPECT_EQ(heap.blocks, blocks);
                         EXPECT_EQ(status, failed ? TAPER_OUT_OF_MEMORY : TAPER_OK) << taper_last_error();
                       });
}

INSTANTIATE_TEST_SUITE_P(Fixtures, Allocation, testing::ValuesIn(kRunnableFixtures));

// The second inputs of "norm" need a plan of their own, and the others have weights to pack.
TEST(FailedAllocation, LeavesTheModelAndTheSessionUsable) {
  for (const char* name : {"norm", "cnn", "control_flow"}) {
    SCOPED_TRACE(name);
    const std::vector<NamedTensor> inputs = fixture_tensors(name, "in_1");
    Model model = Model::load(model_fixture(name));
    std::optional<Session> session;
    const auto run = [&] {
      if (!session) session.emplace(model, SessionOptions{.threads = 1, .pool = nullptr});
      return session->run_named(inputs);
    };
    bool threw = false;
    const auto attempt = [&] {
      threw = true;
      try {
        run();
        threw = false;
      } catch (const std::exception&) {
        return;
      }
    };
    fail_each_allocation(attempt, [&](bool failed) {
      EXPECT_EQ(threw, failed);
      expect_close(run(), fixture_tensors(name, "out_1"));
      session.reset();
      model = Model::load(model_fixture(name));
    });
  }
}

TEST(HeldMemory, IsFlatOver100000CallsAtChangingShapes) {
  constexpr int64_t kMostRows = 500;
  const Model model = Model::load(model_fixture("norm"));
  Session session(model);
  std::vector<float> values(kMostRows * 3, 1);
  const auto blocks_and_bytes_after = [&](int64_t calls) {
    for (int64_t call = 0; call < calls; ++call)
      session.run({Tensor::wrap(values.data(), DType::kFloat32, {call * 37 % kMostRows + 1, 3})});
    return std::pair(heap.blocks.load(), heap.bytes.load());
  };
  const auto warm = blocks_and_bytes_after(kMostRows);
  EXPECT_EQ(blocks_and_bytes_after(100000), warm);
}

}  // namespace
}  // namespace taper
