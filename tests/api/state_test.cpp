// A session's buffers, forks and saved state, and several programs on them.
#include <unistd.h>

#include <fstream>
#include <set>

#include "api/session_state.h"
#include "formats/pt2_writer.h"
#include "generation_fixtures.h"

namespace taper {
namespace {

std::string state_path() {
  return testing::TempDir() + "taper-state-" + std::to_string(getpid()) + ".safetensors";
}

class KeptState : public testing::Test {
 protected:
  void TearDown() override { unlink(path.c_str()); }

  void change_file(const std::string& name, const Tensor& value) const {
    std::vector<NamedTensor> tensors = read_tensors(path);
    std::ranges::find(tensors, name, &NamedTensor::name)->tensor = value;
    write_safetensors(path, tensors);
  }

  const std::string path = state_path();
  const Ids prompt = answer_ids("prompt");
};

std::vector<float> floats_in(const Tensor& tensor) {
  return {tensor.values<float>().begin(), tensor.values<float>().end()};
}

std::vector<Tensor> fill_slot(Session& session, int64_t slot) {
  return session.run({Tensor::of<int64_t>({slot}, {1}), Tensor::of(std::vector<float>(256, 1), {1, 256})});
}

// By the kernel's own account, in which pages that were only read are absent.
int64_t resident_pages(const Session& session) {
  std::ifstream map;
  map.rdbuf()->pubsetbuf(nullptr, 0);  // it can be read only in whole entries
  map.open("/proc/self/pagemap", std::ios::binary);
  const int64_t page = sysconf(_SC_PAGESIZE);
  int64_t count = 0;
  for (const StateBuffer& buffer : session.impl().state->buffers) {
    if (!buffer.memory.is_sparse()) continue;
    map.seekg(reinterpret_cast<intptr_t>(buffer.memory.bytes().data()) / page * 8);
    for (int64_t at = 0; at < std::ssize(buffer.memory.bytes()); at += page) {
      constexpr int kExclusivelyMapped = 56;
      uint64_t entry = 0;
      map.read(reinterpret_cast<char*>(&entry), sizeof(entry));
      count += static_cast<int64_t>(entry >> kExclusivelyMapped & 1);
    }
  }
  return map ? count : -1;
}

TEST_F(KeptState, BuffersAreListedReadAndWrittenByName) {
  Session session(generation_model("recurrent"));
  ASSERT_EQ(session.buffers().size(), 1U);
  EXPECT_EQ(session.buffers()[0].name, "total");
  EXPECT_EQ(session.buffers()[0].shape.at(0).text, "16");
  const Tensor first = session.read_buffer("total");
  const Tensor ids = Tensor::of(prompt, {std::ssize(prompt)});
  const Tensor logits = session.run({ids})[0];
  EXPECT_THAT(floats_in(first), testing::Each(0.5F));
  EXPECT_NE(bits_of(session.read_buffer("total")), bits_of(first));

  float half = 0.5;
  session.write_buffer("total", Tensor::wrap(&half, DType::kFloat32, {16}, {0}));
  EXPECT_EQ(bits_of(session.run({ids})[0]), bits_of(logits));
  EXPECT_THAT([&] { session.read_buffer("head.weight"); }, refuses_with("no buffer named 'head.weight'"));
  EXPECT_THAT([&] { session.write_buffer("total", ids); },
              refuses_with("'total' is float32[16], but the value for it is int64[11]"));
  EXPECT_THAT([&] { session.write_buffer("total", {}); }, refuses_with("missing"));
}

TEST_F(KeptState, AWriteReachesTheBuffersOnTheSameStorage) {
  Session session(generation_model("slots"));
  session.write_buffer("table", Tensor::of<float>({10, 11, 12, 13, 14, 15}, {6}));
  EXPECT_THAT(floats_in(fill_slot(session, 0)[1]), testing::ElementsAre(13, 14));
  session.write_buffer("rows", Tensor::of<float>({0, 1}, {2}));
  EXPECT_THAT(floats_in(session.read_buffer("table")), testing::ElementsAre(11, 12, 0, 1, 15, 16));
}

TEST_F(KeptState, UntouchedSlotsTakeNoMemory) {
  // As PyTorch stores them, and deflated.
  const std::string stored = path + ".pt2";
  write_pt2(stored, MappedFile(generation_fixture("slots.pt2")).bytes(), "", {}, nullptr);
  const std::array models = {Model::load(stored), generation_model("slots")};
  unlink(stored.c_str());
  for (const Model& model : models) {
    Session session(model);
    if (resident_pages(session) < 0) GTEST_SKIP() << "the system has no /proc/self/pagemap";
    EXPECT_EQ(resident_pages(session), 0);
    fill_slot(session, 200);
    EXPECT_EQ(resident_pages(session), 2);
    const Session fork = session.fork();
    session.save_state(path);
    EXPECT_EQ(resident_pages(session), 2);
    EXPECT_EQ(resident_pages(fork), 2);
    fill_slot(session, 7);
    session.restore_state(path);
    EXPECT_EQ(resident_pages(session), 2);
    EXPECT_EQ(bits_of_buffers(session), bits_of_buffers(fork));
    session.reset();
    EXPECT_EQ(resident_pages(session), 0);
    EXPECT_THAT(floats_in(session.read_buffer("values")), testing::Each(0));
  }
}

TEST_F(KeptState, ALargeBufferThatIsNotAllZerosStartsAsInTheFile) {
  const Model zeros = generation_model("slots");
  std::vector<float> values(size_t{256} * 256);
  values.back() = 3;
  const std::array weights = {NewWeight{zeros.impl()->written[0], Tensor::of(values, {256, 256})}};
  write_pt2(path, zeros.impl()->archive_bytes, "", weights, nullptr);
  Session session(Model::load(path));
  fill_slot(session, 255);
  session.reset();
  EXPECT_TRUE(floats_in(session.read_buffer("keys")) == values);
  EXPECT_THAT(floats_in(session.read_buffer("values")), testing::Each(0));
}

TEST_F(KeptState, AForkAndARestoredSessionGoOnBitForBit) {
  // The logits of "noisy" have random numbers in them.
  for (const char* name : {"llama", "noisy", "stateless"}) {
    SCOPED_TRACE(name);
    const GenerateOptions options = {.max_tokens = 8, .temperature = 2, .seed = 5};
    Session session(generation_model(name), {.threads = 1, .pool = nullptr, .seed = 3});
    session.generate(prompt, options);
    Session fork = session.fork();
    session.save_state(path);
    Session restored(generation_model(name), {.threads = 2, .pool = nullptr});
    restored.generate(Ids{1, 2}, options);
    restored.restore_state(path);
    const Ids next = session.generate({}, options);
    for (Session* other : {&fork, &restored}) {
      EXPECT_EQ(other->generate({}, options), next);
      EXPECT_EQ(other->ids(), session.ids());
      EXPECT_EQ(bits_of_buffers(*other), bits_of_buffers(session));
    }
  }
}

TEST_F(KeptState, ThatOfAnotherModelIsRefusedByName) {
  Session session(generation_model("recurrent"));
  session.generate(prompt, {.max_tokens = 1});
  const std::vector<std::string> before = bits_of_buffers(session);
  const auto restore = [&] { session.restore_state(path); };
  Session(generation_model("ring")).save_state(path);
  EXPECT_THAT(restore, refuses_with("it is the state of ring.pt2 (model), another model than recurrent.pt2 "
                                    "(model): it lacks the buffer 'total'"));
  Session(generation_model("noisy")).save_state(path);
  EXPECT_THAT(restore,
              refuses_with("noisy.pt2 (model), another model than recurrent.pt2 (model): the graph or"));

  // The same graph, as after training.
  const Model::Impl& own = *session.impl().model;
  const std::array weights = {NewWeight{0, Tensor::of(std::vector<float>(size_t{48} * 16, 1), {48, 16})}};
  write_pt2(path, own.archive_bytes, "", weights, nullptr);
  Session(Model::load(path)).save_state(path);
  EXPECT_THAT(restore, refuses_with("the graph or the weights differ"));
  EXPECT_EQ(bits_of_buffers(session), before);
  EXPECT_EQ(session.ids().size(), prompt.size() + 1);

  // A copy under another name and packed otherwise is the same model.
  write_pt2(path, own.archive_bytes, "", {}, nullptr);
  Session(Model::load(path)).save_state(path);
  restore();
  EXPECT_TRUE(session.ids().empty());
}

TEST_F(KeptState, AFileThatIsDamagedOrNewerOrNoStateIsRefused) {
  Session session(generation_model("recurrent"));
  const auto restore = [&] { session.restore_state(path); };
  session.save_state(path);
  change_file("total", Tensor::of(std::vector<float>(16, 0), {16}));
  EXPECT_THAT(restore, refuses_with("it is damaged"));
  change_file("taper/state_version", Tensor::scalar<int64_t>(2));
  EXPECT_THAT(restore, refuses_with("version 2, and this taper reads version 1"));
  ASSERT_EQ(truncate(path.c_str(), 600), 0);
  EXPECT_THAT(restore, refuses_with("truncated"));
  EXPECT_THAT([&] { session.restore_state(generation_fixture("answers.safetensors")); },
              refuses_with("not the state of a session"));
  EXPECT_THAT(floats_in(session.read_buffer("total")), testing::Each(0.5F));
}

// It was saved after the prompt and four greedy ids. Never write it or its model again.
TEST_F(KeptState, AFileOfVersion1GoesOnAsPyTorchDoes) {
  Session session(Model::load(TAPER_FIXTURES "/state/llama.pt2"));
  session.restore_state(TAPER_FIXTURES "/state/version_1.safetensors");
  session.generate({}, {.max_tokens = 8});
  EXPECT_THAT(session.ids(), testing::ElementsAre(5, 17, 3, 40, 22, 9, 31, 12, 44, 7, 28, 18, 32, 6, 16, 28,
                                                  5, 43, 9, 35, 26, 2, 1));
}

std::set<const void*> large_constants(const Model& model) {
  std::set<const void*> addresses;
  for (const Tensor& constant : model.impl()->plan_for(model.impl()->first_sizes(), nullptr)->constants) {
    if (constant.numel() * element_size(constant.dtype()) >= 2048) addresses.insert(constant.data());
  }
  return addresses;
}

TEST(Programs, HoldAndPackTheirCommonWeightsOnce) {
  const Model prefill = generation_model("stages", "prefill");
  const Model decode = prefill.program("decode");
  EXPECT_GE(large_constants(prefill).size(), 16U);
  EXPECT_EQ(large_constants(decode), large_constants(prefill));
  EXPECT_EQ(decode.program("prefill").impl(), prefill.impl());
  EXPECT_EQ(prefill.program("decode").impl(), decode.impl());
  EXPECT_THAT([&] { prefill.program("verify"); }, refuses_with("no program named 'verify'"));
}

TEST(Programs, OutliveTheOneThatWasLoadedAndHaveSessionsOfTheirOwn) {
  Session session(generation_model("stages", "prefill").program("decode"));
  EXPECT_EQ(session.generate(answer_ids("prompt"), {.max_tokens = 12}), answer_ids("llama"));
  EXPECT_THAT([&] { session.program("prefill"); }, refuses_with("not opened for a program named 'prefill'"));
}

TEST_F(KeptState, AProgramReadsTheBuffersThatAnotherWrites) {
  const Model model = generation_model("whisper", "decoder");
  for (const auto& names : {std::vector<std::string>{"encoder", "decoder"}, {"decoder", "encoder"}}) {
    const Session both = Session::for_programs(model, names);
    EXPECT_EQ(both.buffers().size(), 4U);
    both.program("encoder").run({generation_answer("sound")});
    both.save_state(path);
    Session restored = Session::for_programs(model, {"decoder", "encoder"});
    restored.restore_state(path);
    EXPECT_EQ(restored.generate(prompt, {.max_tokens = 12}), answer_ids("whisper"));
    EXPECT_EQ(both.fork().program("decoder").generate(prompt, {.max_tokens = 12}), answer_ids("whisper"));
    EXPECT_EQ(both.program("decoder").generate(prompt, {.max_tokens = 12}), answer_ids("whisper"));
  }
  // Alone, the decoder has the zeros of the file.
  Session alone(model);
  EXPECT_NE(alone.generate(prompt, {.max_tokens = 12}), answer_ids("whisper"));
  EXPECT_THAT([&] { alone.restore_state(path); }, refuses_with("a further buffer, 'sound_keys_0'"));
  EXPECT_THAT([&] { Session::for_programs(model, {"decoder", "decoder"}); }, refuses_with("named twice"));
  EXPECT_THAT([&] { Session::for_programs(model, {}); }, refuses_with("at least one"));
}

TEST(Programs, CannotShareBuffersOfDifferentShapes) {
  EXPECT_THAT(
      [] {
        Session::for_programs(generation_model("slots", "model"), {"model", "narrow"});
      },
      refuses_with(
          "cannot share 'keys': it is float32[256, 256] in 'model', and float32[4, 256] in 'narrow'"));
}

}  // namespace
}  // namespace taper
