#include <set>
#include <thread>

#include "api/programs.h"
#include "generate/cache_use.h"
#include "generate/logits_cut.h"
#include "generation_fixtures.h"

namespace taper {
namespace {

const GenerateOptions kTwelve = {.max_tokens = 12};

Ids joined_ids(Ids first, const Ids& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

class Generate : public testing::Test {
 protected:
  const Ids prompt = answer_ids("prompt");
  const Ids expected = answer_ids("llama");
  const Model llama = generation_model("llama");
};

TEST_F(Generate, GreedyIdsArePyTorchsInPiecesOfAnySize) {
  for (const char* name : {"llama", "recurrent", "stateless", "ring"}) {
    Session session(generation_model(name));
    for (const int64_t piece : {1, 4, 5, 512}) {
      SCOPED_TRACE(testing::Message() << name << " in pieces of " << piece);
      session.reset();
      EXPECT_EQ(session.generate(prompt, {.max_tokens = 12, .piece = piece}), answer_ids(name));
      EXPECT_EQ(session.ids(), joined_ids(prompt, answer_ids(name)));
    }
  }
}

TEST_F(Generate, GivesADecoderTheEncodersStates) {
  const Model encoder = generation_model("t5", "encoder");
  const Tensor states = Session(encoder).run({Tensor::of(prompt, {1, std::ssize(prompt)})})[0];
  Session decoder(encoder.program("decoder"));
  const Ids start = {prompt[0]};
  GenerateOptions options = kTwelve;
  EXPECT_THAT([&] { decoder.generate(start, options); }, refuses_with("encoder_hidden_states float32["));
  options.inputs = {{"encoder_hidden_states", Tensor::scalar(1.0F)}};
  EXPECT_THAT([&] { decoder.generate(start, options); },
              refuses_with("'encoder_hidden_states' is float32[]"));
  options.inputs = {{"encoder_hidden_states", states}, {"mask", states}};
  EXPECT_THAT([&] { decoder.generate(start, options); }, refuses_with("no input 'mask'"));
  options.inputs.pop_back();
  EXPECT_EQ(decoder.generate(start, options), answer_ids("t5"));
}

TEST_F(Generate, HasAnotherProgramReadThePrompt) {
  Session session = Session::for_programs(generation_model("stages", "decode"), {"decode", "prefill"});
  const auto count_steps = [&](const std::string& program) {
    static int64_t polls;
    polls = 0;
    session.reset();
    session.impl().workspace.context.poll = [](Context&) noexcept { ++polls; };
    session.generate(prompt, {.max_tokens = 0, .prompt_program = program});
    const int64_t steps = polls;
    EXPECT_EQ(session.generate({}, kTwelve), expected);
    return steps;
  };
  // Two calls of four ids and two of one, against ten of one.
  EXPECT_LT(count_steps("prefill") * 3, count_steps("") * 2);

  Session whisper = Session::for_programs(generation_model("whisper", "decoder"), {"decoder", "encoder"});
  const GenerateOptions by_encoder = {.prompt_program = "encoder"};
  EXPECT_THAT([&] { whisper.generate(prompt, by_encoder); }, refuses_with("The program 'encoder' takes"));
}

TEST_F(Generate, GoesOnAsIfItHadNotStopped) {
  Session session(llama);
  const std::span<const int64_t> all(prompt);
  EXPECT_TRUE(session.generate(all.first(6), {.max_tokens = 0}).empty());
  Ids ids = session.generate(all.subspan(6), {.max_tokens = 3});
  // The next turn of a chat, which happens to be what the model would have said.
  ids.push_back(expected[3]);
  ids = joined_ids(ids, session.generate(Ids{expected[3]}, {.max_tokens = 8}));
  EXPECT_EQ(ids, expected);

  const GenerateOptions sampled = {.max_tokens = 6, .temperature = 5, .seed = 1};
  Session once(llama);
  Session twice(llama);
  twice.generate(prompt, sampled);
  twice.generate({}, sampled);
  once.generate(prompt, {.max_tokens = 12, .temperature = 5, .seed = 1});
  EXPECT_EQ(once.ids(), twice.ids());
  EXPECT_NE(
      joined_ids(prompt, Session(llama).generate(prompt, {.max_tokens = 12, .temperature = 5, .seed = 2})),
      once.ids());
}

TEST_F(Generate, StreamsIdsAndEndsAtAStopIdOrWhenAsked) {
  const auto stop = std::ranges::find(expected, expected[5]) + 1;
  Session session(llama);
  Ids streamed;
  const auto collect = [&](int64_t id) {
    streamed.push_back(id);
    EXPECT_EQ(session.ids(), joined_ids(prompt, streamed));
    return streamed.size() < 9;
  };
  EXPECT_EQ(session.generate(prompt, {.stop_ids = {1000, expected[5]}}, collect),
            Ids(expected.begin(), stop));
  session.generate({}, {}, collect);
  EXPECT_EQ(streamed, Ids(expected.begin(), expected.begin() + 9));
}

TEST_F(Generate, AFullCacheIsAnErrorThatLosesNothing) {
  for (const Model& model : {llama, generation_model("stages", "prefill").program("decode"),
                             generation_model("whisper", "decoder"), generation_model("stateless")}) {
    Session session(model);
    EXPECT_THAT([&] { session.generate(Ids(33, 1)); },
                refuses_with<CacheFull>("room for 32 ids, and there are 33"));
    EXPECT_TRUE(session.ids().empty());
    EXPECT_THROW(session.generate(prompt), CacheFull);
    EXPECT_EQ(session.ids().size(), 33U);
    session.reset();
    EXPECT_EQ(session.generate(Ids(32, 1), {.max_tokens = 1}).size(), 1U);
  }
  EXPECT_EQ(Session(generation_model("ring")).generate(prompt, {.max_tokens = 100}).size(), 100U);
}

TEST(CacheUse, IsReadFromTheGraph) {
  const auto use_of = [](const Model& model) {
    const Signature& signature = model.impl()->signature;
    const CacheUse use = cache_use_of(
        *model.impl(), signature.ports().size() > 1 ? signature.position(signature.ports().size() - 1) : -1);
    return std::pair(use.slots, use.is_repeatable);
  };
  for (const Model& model :
       {generation_model("llama"), generation_model("stages", "prefill"), generation_model("t5", "decoder")})
    EXPECT_THAT(use_of(model), testing::Pair(32, true));
  EXPECT_THAT(use_of(generation_model("counter")), testing::Pair(32, false));
  EXPECT_THAT(use_of(generation_model("ring")), testing::Pair(INT64_MAX, false));
  EXPECT_THAT(use_of(generation_model("recurrent")), testing::Pair(INT64_MAX, false));
}

TEST_F(Generate, RefusesBadOptionsAndPromptsAndStaysAsItWas) {
  Session session(llama);
  EXPECT_THAT([&] { session.generate({}); }, refuses_with("give a prompt"));
  session.generate(prompt, {.max_tokens = 0});
  const std::vector<std::pair<GenerateOptions, const char*>> refused = {
      {{.max_tokens = -1}, "max_tokens"},
      {{.temperature = -1}, "temperature"},
      {{.temperature = NAN}, "temperature"},
      {{.top_k = -1}, "top_k"},
      {{.top_p = 0}, "top_p"},
      {{.top_p = NAN}, "top_p"},
      {{.piece = 0}, "piece"},
      {{.prompt_program = "prefill"}, "'prefill'"}};
  for (const auto& one : refused)
    EXPECT_THAT([&] { session.generate(prompt, one.first); }, refuses_with(one.second));
  EXPECT_THAT([&] { session.generate(Ids{-1}); }, refuses_with("negative"));
  EXPECT_THAT([&] { session.generate(Ids{1, 2, 3, 4, 48}, {.piece = 2}); }, refuses_with("48"));
  EXPECT_EQ(session.generate({}, kTwelve), expected);
  EXPECT_THAT([&] { Session(Model::load(model_fixture("cnn"))).generate(prompt); },
              refuses_with("one row of ids"));
}

TEST_F(Generate, DoesNotGoOnFromBuffersThatAFailureMayHaveTorn) {
  Session session(generation_model("recurrent"));
  EXPECT_THROW(session.generate(Ids{1, 48}), Error);
  EXPECT_THAT([&] { session.generate(prompt); }, refuses_with("reset or restore"));
  session.reset();
  EXPECT_EQ(session.generate(prompt, kTwelve), answer_ids("recurrent"));
}

TEST_F(Generate, CanBeCancelledAtAnyStepAndThenGoesOn) {
  static Session* cancelled;
  static int64_t polls_left;
  for (const char* name : {"llama", "recurrent", "counter"}) {
    Session session(generation_model(name), {.threads = 1, .pool = nullptr});
    cancelled = &session;
    session.impl().workspace.context.poll = [](Context&) noexcept {
      if (--polls_left == 0) cancelled->cancel();
    };
    const auto generate_to = [&](const Ids& given, int64_t count) {
      session.generate(given, {.max_tokens = count, .piece = 4});
    };
    int64_t cancels = 0;
    for (int64_t at = 1; polls_left <= 0 || at == 1; at += 1 + at / 16) {
      session.reset();
      polls_left = at;
      try {
        generate_to(prompt, 4);
      } catch (const Cancelled&) {
        ++cancels;
        generate_to({}, std::ssize(prompt) + 4 - std::ssize(session.ids()));
      }
      const Ids answer = answer_ids(name);
      ASSERT_EQ(session.ids(), joined_ids(prompt, {answer.begin(), answer.begin() + 4}))
          << name << " at " << at;
    }
    EXPECT_GE(cancels, 6) << name;
  }
}

TEST_F(Generate, WithoutEndIsCancelledFromAnotherThread) {
  Session session(generation_model("ring"));
  std::jthread canceller;
  const auto start_cancelling = [&](int64_t) {
    if (!canceller.joinable()) canceller = std::jthread([&] { session.cancel(); });
    return true;
  };
  EXPECT_THROW(session.generate(prompt, {}, start_cancelling), Cancelled);
  EXPECT_EQ(session.generate({}, kTwelve).size(), 12U);
}

// The rows of each view in the plan that is as wide as the vocabulary and is computed in a call.
std::set<int64_t> rows_of_logits(const Plan& plan) {
  std::set<int64_t> rows;
  for (const PlannedView& view : plan.views) {
    const SymInt* const sizes = &plan.numbers[view.numbers + 1];
    const Buffer::Kind kind = plan.buffers[view.buffer].kind;
    if (view.rank < 2 || (kind != Buffer::Kind::kArena && kind != Buffer::Kind::kOutput)) continue;
    if (sizes[view.rank - 1].is(48))
      rows.insert(sizes[view.rank - 2].is_constant() ? sizes[view.rank - 2].bits() : -1);
  }
  return rows;
}

TEST(LogitsCut, ComputesOneRowOrNoneWithThePlainPlansWeights) {
  for (const Model& model :
       {generation_model("llama"), generation_model("stateless"), generation_model("whisper", "decoder"),
        Model::load(generation_fixture("llama.pt2"), {.program = "", .int8 = true})}) {
    const auto plan_for = [&](const Variant* variant) {
      return model.impl()->plan_for(model.impl()->first_sizes(), nullptr, variant);
    };
    const std::shared_ptr<const HeapPlan> plain = plan_for(nullptr);
    const std::shared_ptr<const HeapPlan> last = plan_for(with_logits(Logits::kLast, nullptr).get());
    const std::shared_ptr<const HeapPlan> none = plan_for(with_logits(Logits::kNone, nullptr).get());
    EXPECT_THAT(rows_of_logits(*plain->plan), testing::Contains(-1));
    EXPECT_THAT(rows_of_logits(*last->plan), testing::ElementsAre(1));
    EXPECT_THAT(rows_of_logits(*none->plan), testing::IsEmpty());
    EXPECT_THAT(last->constant_ids, testing::IsSubsetOf(plain->constant_ids));
    EXPECT_THAT(none->constant_ids, testing::IsSubsetOf(plain->constant_ids));
  }
}

TEST_F(Generate, TheLastLogitsArePyTorchs) {
  const Session session(llama);
  const std::unique_ptr<Session::Impl> last = joined(llama.impl(), session.impl().state);
  last->variant = with_logits(Logits::kLast, nullptr);
  const std::array inputs = {Tensor::of(prompt, {1, 11}),
                             Tensor::of<int64_t>({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, {11})};
  const Tensor logits = last->run(inputs)[0];
  ASSERT_THAT(shape_of(logits), testing::ElementsAre(1, 1, 48));
  const Tensor answer = generation_answer("llama_logits");
  for (int64_t id = 0; id < 48; ++id)
    EXPECT_NEAR(logits.values<float>()[id], answer.values<float>()[id], 1e-3);
}

}  // namespace
}  // namespace taper
