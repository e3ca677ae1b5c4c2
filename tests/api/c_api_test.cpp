#include <thread>

#include "api/dlpack.h"
#include "model_fixtures.h"

namespace taper {
namespace {

class CApi : public testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(taper_options_create(&options), TAPER_OK); }

  void TearDown() override {
    taper_model_free(model);
    taper_session_free(session);
    taper_options_free(options);
    for (DLManagedTensor* output : outputs) taper_tensor_free(output);
  }

  void open(const std::string& name) {
    ASSERT_EQ(taper_model_load(model_fixture(name).c_str(), options, &model), TAPER_OK) << taper_last_error();
    ASSERT_EQ(taper_session_create(model, options, &session), TAPER_OK) << taper_last_error();
    outputs.resize(taper_model_output_count(model));
    for (size_t at = 0; at < taper_model_input_count(model); ++at) {
      for (const NamedTensor& input : fixture_tensors(name, "in_0")) {
        if (input.name == taper_model_input(model, at)->name) inputs.push_back(lend(input.tensor));
      }
    }
  }

  DLTensor lend(const Tensor& tensor) { return lent.emplace_back(to_dlpack(tensor))->dl_tensor; }

  TaperStatus run() {
    for (DLManagedTensor* output : outputs) taper_tensor_free(output);
    return taper_session_run(session, inputs.data(), inputs.size(), outputs.data(), outputs.size());
  }

  TaperStatus run_into(const DLTensor& output) {
    return taper_session_run_into(session, inputs.data(), inputs.size(), &output, 1);
  }

  std::vector<Tensor> results() const {
    std::vector<Tensor> tensors(outputs.size());
    for (size_t at = 0; at < outputs.size(); ++at) {
      if (outputs[at] != nullptr) tensors[at] = from_dlpack(outputs[at]->dl_tensor);
    }
    return tensors;
  }

  static void expect_failure(TaperStatus got, TaperStatus want, const char* message) {
    EXPECT_EQ(got, want);
    EXPECT_THAT(taper_last_error(), testing::HasSubstr(message));
  }

  TaperOptions* options = nullptr;
  TaperModel* model = nullptr;
  TaperSession* session = nullptr;
  std::vector<ManagedTensor> lent;
  std::vector<DLTensor> inputs;
  std::vector<DLManagedTensor*> outputs;
};

TEST_F(CApi, OutputsOutliveTheModelAndTheSessionAndNoneIsNull) {
  open("nested");
  taper_model_free(std::exchange(model, nullptr));
  ASSERT_EQ(run(), TAPER_OK);
  taper_session_free(std::exchange(session, nullptr));
  EXPECT_EQ(outputs[1], nullptr);
  expect_close(results(), fixture_tensors("nested", "out_0"));
}

TEST_F(CApi, DescribesPorts) {
  open("cnn");
  const TaperPort& image = *taper_model_input(model, 0);
  EXPECT_STREQ(image.name, "image");
  EXPECT_EQ(from_dlpack(image.dtype), DType::kFloat32);
  EXPECT_THAT(std::vector(image.shape, image.shape + image.rank), testing::ElementsAre(-1, 3, 6, 6));
  EXPECT_STREQ(taper_model_output(model, 0)->name, "output_0");
  EXPECT_EQ(taper_model_input(model, 1), nullptr);
}

TEST_F(CApi, ReadsATensorWithAnOffsetAndNoStrides) {
  open("cnn");
  inputs[0].strides = nullptr;
  inputs[0].data = std::bit_cast<void*>(std::bit_cast<uintptr_t>(inputs[0].data) - 4);
  inputs[0].byte_offset = 4;
  ASSERT_EQ(run(), TAPER_OK);
  expect_close(results(), fixture_tensors("cnn", "out_0"));
}

TEST_F(CApi, WritesIntoTheCallersTensorsOnlyIfTheyFit) {
  open("cnn");
  const Tensor room = Tensor::empty(DType::kFloat32, {2, 5});
  expect_failure(run_into(lend(Tensor::empty(DType::kFloat32, {1, 5}))), TAPER_ERROR,
                 "output_0 is float32[2, 5], but the tensor for it is float32[1, 5]");
  expect_failure(run_into(lend(Tensor::empty(DType::kInt8, {2, 5}))), TAPER_ERROR, "int8[2, 5]");
  expect_failure(run_into(lend(Tensor::wrap(room.data(), DType::kFloat32, {2, 5}, {1, 2}))), TAPER_ERROR,
                 "contiguous");
  expect_failure(run_into(lend(Tensor::wrap(inputs[0].data, DType::kFloat32, {2, 5}))), TAPER_ERROR,
                 "overlap");
  ASSERT_EQ(run_into(lend(room)), TAPER_OK);
  expect_close(std::vector{room}, fixture_tensors("cnn", "out_0"));
}

TEST_F(CApi, RefusesBadTensorsAndStaysUsable) {
  open("cnn");
  const DLTensor good = inputs[0];
  const auto refuses = [&](const char* message) {
    expect_failure(run(), TAPER_ERROR, message);
    EXPECT_EQ(outputs[0], nullptr);
    inputs[0] = good;
  };
  inputs[0].device.device_type = kDLCUDA;
  refuses("the tensor for 'image': it is not in the CPU's memory");
  inputs[0].dtype.lanes = 4;
  refuses("4 lanes");
  inputs[0].data = nullptr;
  refuses("null");
  inputs[0].shape = nullptr;
  refuses("no shape");
  inputs[0].ndim = 17;
  refuses("limit");
  inputs[0].ndim = 3;
  refuses("the model takes float32[image.0, 3, 6, 6]");
  EXPECT_EQ(run(), TAPER_OK);
}

class CApiVersioned : public CApi {
 protected:
  void TearDown() override {
    for (TaperVersionedTensor* tensor : samples) taper_tensor_free_versioned(tensor);
    for (TaperVersionedTensor* tensor : given) taper_tensor_free_versioned(tensor);
    CApi::TearDown();
  }

  void open_with_samples(const std::string& name) {
    open(name);
    samples.resize(inputs.size());
    given.resize(outputs.size());
    ASSERT_EQ(taper_model_sample_inputs_versioned(model, samples.data(), samples.size()), TAPER_OK);
  }

  TaperStatus run_versioned() {
    for (TaperVersionedTensor* tensor : given) taper_tensor_free_versioned(tensor);
    return taper_session_run_versioned(session, samples.data(), samples.size(), given.data(), given.size());
  }

  TaperStatus run_into_given() {
    return taper_session_run_into_versioned(session, samples.data(), samples.size(), given.data(),
                                            given.size());
  }

  std::vector<TaperVersionedTensor*> samples;
  std::vector<TaperVersionedTensor*> given;
};

TEST_F(CApiVersioned, GivesWhatThePlainCallsDo) {
  open_with_samples("cnn");
  inputs[0] = samples[0]->dl_tensor;
  ASSERT_EQ(run(), TAPER_OK);
  samples[0]->flags = TAPER_DL_READ_ONLY;
  samples[0]->version.minor = 99;
  ASSERT_EQ(run_versioned(), TAPER_OK);
  EXPECT_EQ(given[0]->version.major, 1);
  EXPECT_EQ(given[0]->flags, 0);
  const Tensor got = from_dlpack(given[0]->dl_tensor);
  EXPECT_TRUE(std::ranges::equal(got.values<float>(), results()[0].values<float>()));
  std::ranges::fill(got.values<float>(), 0);
  ASSERT_EQ(run_into_given(), TAPER_OK);
  EXPECT_TRUE(std::ranges::equal(got.values<float>(), results()[0].values<float>()));
  given[0]->flags = TAPER_DL_READ_ONLY;
  expect_failure(run_into_given(), TAPER_ERROR, "'output_0': it is read-only");
}

TEST_F(CApiVersioned, RefusesAnotherMajorVersionAndANullTensor) {
  open_with_samples("cnn");
  samples[0]->version.major = 2;
  expect_failure(run_versioned(), TAPER_ERROR, "DLPack 2.1");
  EXPECT_EQ(given[0], nullptr);
  taper_tensor_free_versioned(std::exchange(samples[0], nullptr));
  expect_failure(run_versioned(), TAPER_MISUSE, "is null");
}

TEST_F(CApiVersioned, RefusesAReadOnlyInputThatTheModelWrites) {
  open_with_samples("writes");
  ASSERT_EQ(run_versioned(), TAPER_OK);
  for (TaperVersionedTensor* sample : samples) sample->flags = TAPER_DL_READ_ONLY;
  expect_failure(run_versioned(), TAPER_ERROR, "read-only");
}

TEST_F(CApi, NamesMisuse) {
  expect_failure(taper_model_load(nullptr, nullptr, &model), TAPER_MISUSE, "'path' is null");
  expect_failure(taper_model_load("a", nullptr, nullptr), TAPER_MISUSE, "'model' is null");
  expect_failure(taper_session_create(nullptr, nullptr, &session), TAPER_MISUSE, "'model' is null");
  expect_failure(run(), TAPER_MISUSE, "'session' is null");
  taper_session_cancel(nullptr);
  open("cnn");
  expect_failure(taper_session_run(session, nullptr, 1, outputs.data(), 1), TAPER_MISUSE, "'inputs' is null");
  outputs.resize(2);
  expect_failure(run(), TAPER_MISUSE, "'outputs' has 2 items, but the model has 1");
}

TEST_F(CApi, LoadsAProgramByNameFromBytesWithItsExtraFiles) {
  const MappedFile file(model_fixture("programs"));
  const auto load = [&](size_t size) {
    return taper_model_load_bytes(file.bytes().data(), size, options, &model);
  };
  expect_failure(load(100), TAPER_ERROR, "truncated");
  taper_options_set_program(options, "double");
  ASSERT_EQ(load(file.bytes().size()), TAPER_OK);
  EXPECT_STREQ(taper_model_input(model, 0)->name, "y");
  ASSERT_EQ(taper_model_extra_file(model, "labels.txt", &outputs.emplace_back()), TAPER_OK);
  EXPECT_EQ(chars_of(std::as_bytes(results()[0].values<uint8_t>())), "cat\ndog\n");
}

TEST_F(CApi, TellsTheMemoryLimitFromOtherErrors) {
  taper_options_set_max_memory(options, 1000);
  expect_failure(taper_model_load(model_fixture("cnn").c_str(), options, &model), TAPER_OUT_OF_MEMORY,
                 "limit is 1000");
  expect_failure(taper_model_load("absent", options, &model), TAPER_ERROR, "cannot open absent");
}

TEST_F(CApi, TellsACancelledCallFromOtherErrors) {
  open("control_flow");
  const DLTensor few = std::exchange(inputs[1], lend(Tensor::scalar(INT64_MAX)));
  {
    const std::jthread canceller([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(1)))
        taper_session_cancel(session);
    });
    expect_failure(run(), TAPER_CANCELLED, "cancelled");
  }
  inputs[1].dtype.lanes = 2;
  EXPECT_EQ(run(), TAPER_ERROR);
  inputs[1] = few;
  ASSERT_EQ(run(), TAPER_OK);
  expect_close(results(), fixture_tensors("control_flow", "out_0"));
}

}  // namespace
}  // namespace taper
