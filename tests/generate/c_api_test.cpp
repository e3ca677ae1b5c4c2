// State, programs and generation through the C API.
#include <unistd.h>

#include "api/dlpack.h"
#include "generation_fixtures.h"

namespace taper {
namespace {

#define ASSERT_OK(call) ASSERT_EQ(call, TAPER_OK) << taper_last_error()

class CGeneration : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_OK(taper_options_create(&options));
    ASSERT_OK(taper_options_set_max_tokens(options, 12));
  }

  void TearDown() override {
    for (TaperModel* model : models) taper_model_free(model);
    for (TaperSession* session : sessions) taper_session_free(session);
    taper_options_free(options);
  }

  void load(const std::string& name, const char* program) {
    ASSERT_OK(taper_options_set_program(options, program));
    ASSERT_OK(taper_model_load(generation_fixture(name + ".pt2").c_str(), options, models.data()));
  }

  Ids generate(TaperSession* session, const Ids& given, TaperStatus status = TAPER_OK) {
    Ids ids;
    const TaperOnId collect = [](int64_t id, void* all) {
      static_cast<Ids*>(all)->push_back(id);
      return 1;
    };
    EXPECT_EQ(taper_session_generate(session, given.data(), given.size(), options, collect, &ids), status)
        << taper_last_error();
    return ids;
  }

  const Ids prompt = answer_ids("prompt");
  TaperOptions* options = nullptr;
  std::array<TaperModel*, 2> models{};
  std::array<TaperSession*, 3> sessions{};
};

TEST_F(CGeneration, SamplesAsCppDoesAndStopsWhereItIsTold) {
  load("llama", "");
  ASSERT_OK(taper_session_create(models[0], options, sessions.data()));
  ASSERT_OK(taper_options_set_sampling(options, 4, 20, 0.9));
  ASSERT_OK(taper_options_set_seed(options, 9));
  ASSERT_OK(taper_options_set_piece(options, 3));
  const Ids want =
      Session(generation_model("llama"))
          .generate(prompt,
                    {.max_tokens = 12, .temperature = 4, .top_k = 20, .top_p = 0.9, .seed = 9, .piece = 3});
  EXPECT_EQ(generate(sessions[0], prompt), want);
  EXPECT_EQ(generate(sessions[0], {}, TAPER_CACHE_FULL).size(), 10U);

  ASSERT_OK(taper_session_reset(sessions[0]));
  ASSERT_OK(taper_options_set_stop_ids(options, want.data(), 1));
  EXPECT_EQ(generate(sessions[0], prompt), Ids{want[0]});
  ASSERT_OK(taper_session_generate(
      sessions[0], nullptr, 0, nullptr, [](int64_t, void*) { return 0; }, nullptr));
  const TaperOnId cancel = [](int64_t, void* session) {
    taper_session_cancel(static_cast<TaperSession*>(session));
    return 1;
  };
  EXPECT_EQ(taper_session_generate(sessions[0], nullptr, 0, nullptr, cancel, sessions[0]), TAPER_CANCELLED);
  DLManagedTensor* ids = nullptr;
  ASSERT_OK(taper_session_ids(sessions[0], &ids));
  EXPECT_EQ(ManagedTensor(ids)->dl_tensor.shape[0], std::ssize(prompt) + 3);
  EXPECT_EQ(taper_session_generate(sessions[0], nullptr, 1, nullptr, nullptr, nullptr), TAPER_MISUSE);
}

TEST_F(CGeneration, TakesAnEncodersStates) {
  load("t5", "encoder");
  ASSERT_OK(taper_model_program(models[0], "decoder", &models[1]));
  ASSERT_OK(taper_session_create(models[0], options, sessions.data()));
  ASSERT_OK(taper_session_create(models[1], options, &sessions[1]));
  const ManagedTensor text = to_dlpack(Tensor::of(prompt, {1, 11}));
  DLManagedTensor* states = nullptr;
  ASSERT_OK(taper_session_run(sessions[0], &text->dl_tensor, 1, &states, 1));
  ASSERT_OK(taper_options_set_input(options, "encoder_hidden_states", &text->dl_tensor));
  ASSERT_OK(taper_options_set_input(options, "encoder_hidden_states", &ManagedTensor(states)->dl_tensor));
  EXPECT_EQ(generate(sessions[1], {prompt[0]}), answer_ids("t5"));
}

TEST_F(CGeneration, SharesForksSavesAndRestoresBuffers) {
  load("stages", "prefill");
  const std::array names = {"prefill", "decode"};
  ASSERT_OK(taper_session_create_for_programs(models[0], names.data(), 2, options, sessions.data()));
  ASSERT_OK(taper_session_program(sessions[0], "decode", &sessions[1]));
  ASSERT_OK(taper_options_set_prompt_program(options, "prefill"));
  ASSERT_OK(taper_options_set_max_tokens(options, 0));
  generate(sessions[1], prompt);
  const std::string path = testing::TempDir() + "taper-c-state-" + std::to_string(getpid());
  ASSERT_OK(taper_session_save_state(sessions[0], path.c_str()));
  ASSERT_OK(taper_session_fork(sessions[1], &sessions[2]));

  ASSERT_EQ(taper_session_buffer_count(sessions[0]), 6U);
  EXPECT_EQ(taper_session_buffer(sessions[0], 6), nullptr);
  const TaperPort& port = *taper_session_buffer(sessions[0], 5);
  EXPECT_THAT(std::span(port.shape, port.rank), testing::ElementsAre(1, 2, 32, 8));
  DLManagedTensor* value = nullptr;
  ASSERT_OK(taper_session_read_buffer(sessions[0], port.name, &value));
  std::ranges::fill(from_dlpack(value->dl_tensor).values<float>(), NAN);
  ASSERT_OK(taper_session_write_buffer(sessions[0], port.name, &ManagedTensor(value)->dl_tensor));
  ASSERT_OK(taper_options_set_max_tokens(options, 12));
  generate(sessions[1], {}, TAPER_ERROR);
  EXPECT_THAT(taper_last_error(), testing::HasSubstr("NaN"));

  ASSERT_OK(taper_session_restore_state(sessions[0], path.c_str()));
  unlink(path.c_str());
  EXPECT_EQ(generate(sessions[1], {}), answer_ids("llama"));
  EXPECT_EQ(generate(sessions[2], {}), answer_ids("llama"));
  EXPECT_EQ(taper_session_read_buffer(sessions[0], "absent", &value), TAPER_ERROR);
  EXPECT_EQ(value, nullptr);
  EXPECT_EQ(taper_session_save_state(sessions[0], nullptr), TAPER_MISUSE);
}

}  // namespace
}  // namespace taper
