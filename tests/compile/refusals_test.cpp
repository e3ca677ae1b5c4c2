// What a compiled model refuses, and that it works afterwards.
#include "compile/in_process.h"
#include "device/model.h"

namespace taper::compile {
namespace {

using testing::HasSubstr;

TEST(CompiledWeights, AreRefusedWithAnyByteChangedOrMissing) {
  InProcess compiled(request_for(model_fixture("lookup")));
  for (std::byte& byte : compiled.weights) {
    byte ^= std::byte{0x80};
    ASSERT_EQ(compiled.open(), TAPER_COMPILED_BAD_WEIGHTS) << &byte - compiled.weights.data();
    byte ^= std::byte{0x80};
  }
  const std::span<std::byte> whole = compiled.weights;
  for (size_t size = 0; size < whole.size(); ++size) {
    compiled.weights = whole.first(size);
    ASSERT_EQ(compiled.open(), TAPER_COMPILED_BAD_WEIGHTS) << size;
  }
  EXPECT_EQ(compiled.run(fixture_tensors("lookup", "in_0")), TAPER_COMPILED_BAD_ARGUMENT);
  EXPECT_THAT(compiled.message(), HasSubstr("damaged or truncated"));
  compiled.weights = whole;
  EXPECT_EQ(compiled.open(), TAPER_COMPILED_OK);
}

TEST(CompiledWeights, ThatAreTrustedStillCannotPointOutsideThemselves) {
  InProcess compiled(request_for(model_fixture("lookup")));
  compiled.options.trust_weights = true;
  compiled.weights.back() ^= std::byte{1};
  EXPECT_EQ(compiled.open(), TAPER_COMPILED_OK);
  compiled.weights[sizeof(device::WeightsHeader) + 1] = std::byte{0xFF};
  EXPECT_EQ(compiled.open(), TAPER_COMPILED_BAD_WEIGHTS);
}

TEST(CompiledWeights, OfAnotherGraphAreRefused) {
  InProcess compiled(request_for(model_fixture("cnn")));
  const InProcess other(request_for(model_fixture("lookup")));
  compiled.weights = other.weights;
  EXPECT_EQ(compiled.open(), TAPER_COMPILED_BAD_WEIGHTS);
  EXPECT_THAT(compiled.message(), HasSubstr("another graph"));
}

TEST(CompiledOptions, AreChecked) {
  InProcess compiled(request_for(model_fixture("cnn")), kernels::kCompiledLevels.back());
  compiled.options.simd = "sse9";
  EXPECT_EQ(compiled.open(), TAPER_COMPILED_BAD_ARGUMENT);
  compiled.options.simd = "baseline";
  EXPECT_EQ(compiled.open(),
            kernels::kCompiledLevels.size() > 1 ? TAPER_COMPILED_BAD_CPU : TAPER_COMPILED_OK);
  compiled.options.threads = 2;
  EXPECT_EQ(compiled.open(), TAPER_COMPILED_BAD_ARGUMENT);
  std::array<std::byte, 64> little{};
  EXPECT_EQ(device::open(compiled.image.description(), &compiled.model, little.data(), little.size(), nullptr,
                         0, nullptr),
            TAPER_COMPILED_NO_MEMORY);
  EXPECT_THAT(compiled.message(), HasSubstr("too little memory"));
}

TEST(CompiledRun, SaysHowMuchArenaItLacksOrAsksForMore) {
  const std::vector<NamedTensor> inputs = fixture_tensors("cnn", "in_0");
  InProcess compiled(request_for(model_fixture("cnn")));
  ASSERT_EQ(compiled.open(), TAPER_COMPILED_OK);
  for (const size_t missing : {size_t{2 * kAlignment}, SIZE_MAX}) {
    EXPECT_EQ(compiled.run(inputs, 0, missing), TAPER_COMPILED_NO_MEMORY);
    EXPECT_THAT(compiled.message(), testing::MatchesRegex("the arena needs at least [1-9][0-9]+ bytes"));
  }
  compiled.allow_more_memory();
  ASSERT_EQ(compiled.open(), TAPER_COMPILED_OK);
  ASSERT_EQ(compiled.run(inputs, 0, SIZE_MAX), TAPER_COMPILED_OK);
  expect_close(compiled.outputs, fixture_tensors("cnn", "out_0"));
}

TEST(CompiledRun, ChecksIndices) {
  InProcess compiled(request_for(model_fixture("lookup")));
  ASSERT_EQ(compiled.open(), TAPER_COMPILED_OK);
  std::vector<NamedTensor> inputs = fixture_tensors("lookup", "in_0");
  static_cast<int64_t*>(inputs[0].tensor.data())[1] = -12;
  EXPECT_EQ(compiled.run(inputs), TAPER_COMPILED_FAILED);
  EXPECT_EQ(compiled.message(), "index -12 is out of bounds for a dimension of size 6");
  ASSERT_EQ(compiled.run(fixture_tensors("lookup", "in_0")), TAPER_COMPILED_OK);
  expect_close(compiled.outputs, fixture_tensors("lookup", "out_0"));
}

TEST(CompiledRun, RefusesAnInputThatIsMissingOrLiesInTheArena) {
  InProcess compiled(request_for(model_fixture("lookup")));
  ASSERT_EQ(compiled.open(), TAPER_COMPILED_OK);
  std::vector<int64_t> arena(1024);
  for (const void* const input :
       {static_cast<const void*>(&arena.back()), static_cast<const void*>(nullptr)}) {
    EXPECT_EQ(device::run(compiled.model, 0, nullptr, &input, nullptr, arena.data(),
                          arena.size() * sizeof(int64_t)),
              TAPER_COMPILED_BAD_ARGUMENT);
  }
}

TEST(CompiledRun, TakesTheSizesThatASessionTakesAndNoOthers) {
  InProcess compiled(request_for(model_fixture("guards")));
  ASSERT_EQ(compiled.open(), TAPER_COMPILED_OK);
  Session session(Model::load(model_fixture("guards")));
  int refusals = 0;
  for (int64_t rows = 0; rows < 40; ++rows) {
    const Tensor x = Tensor::empty(DType::kFloat32, {rows, 2});
    std::fill_n(static_cast<float*>(x.data()), 2 * rows, 1.5F);
    const std::vector<NamedTensor> inputs = {{"x", x}, {"y", x}};
    if (compiled.run(inputs) == TAPER_COMPILED_OK) {
      expect_same_bits(compiled.outputs, session.run_named(inputs));
    } else {
      EXPECT_THROW(session.run_named(inputs), Error) << rows << ": " << compiled.message();
      ++refusals;
    }
  }
  EXPECT_GT(refusals, 0);
  size_t bytes = 0;
  for (const int64_t rows : {int64_t{-1}, INT64_MIN, INT64_MAX, int64_t{1} << 56})
    EXPECT_EQ(device::arena_bytes(compiled.model, 0, &rows, &bytes), TAPER_COMPILED_BAD_SIZES) << rows;
}

}  // namespace
}  // namespace taper::compile
