#include "taper/c_trainer.h"

#include <cmath>

#include "api/dlpack.h"
#include "model_fixtures.h"
#include "taper/trainer.h"

namespace taper {
namespace {

class CTrainer : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(taper_options_create(&options), TAPER_OK);
    ASSERT_EQ(taper_model_load(model_fixture("cnn").c_str(), nullptr, &model), TAPER_OK);
  }

  void TearDown() override {
    taper_trainer_free(trainer);
    taper_model_free(model);
    taper_options_free(options);
  }

  double step() {
    double loss = NAN;
    EXPECT_EQ(taper_trainer_step(trainer, &image->dl_tensor, 1, &target->dl_tensor, &loss), TAPER_OK)
        << taper_last_error();
    return loss;
  }

  Batch batch = {{fixture_tensors("cnn", "in_0")[0].tensor}, Tensor::of<int64_t>({4, 1}, {2})};
  ManagedTensor image = to_dlpack(batch.inputs[0]);
  ManagedTensor target = to_dlpack(batch.target);
  TaperOptions* options = nullptr;
  TaperModel* model = nullptr;
  TaperTrainer* trainer = nullptr;
};

TEST_F(CTrainer, StepsAsTheOneInCppAndResumes) {
  ASSERT_EQ(taper_options_set_training(options, "lr", "0.05"), TAPER_OK);
  ASSERT_EQ(taper_options_set_training(options, "warmup", "2"), TAPER_OK);
  ASSERT_EQ(taper_trainer_create(model, nullptr, options, &trainer), TAPER_OK);
  TrainerOptions same;
  same.learning_rate = 0.05;
  same.warmup_steps = 2;
  Trainer twin(Model::load(model_fixture("cnn")), same);
  EXPECT_EQ(step(), twin.step(batch));
  EXPECT_EQ(taper_trainer_scheduled_learning_rate(trainer), 0.025);

  const std::string path = testing::TempDir() + "c_trainer.checkpoint";
  ASSERT_EQ(taper_trainer_save_checkpoint(trainer, path.c_str()), TAPER_OK);
  step();
  ASSERT_EQ(taper_trainer_load_checkpoint(trainer, path.c_str()), TAPER_OK);
  std::remove(path.c_str());
  for (int count = 0; count < 3; ++count) EXPECT_EQ(step(), twin.step(batch));
  EXPECT_EQ(taper_trainer_steps(trainer), 4);

  TaperEvaluation evaluation{};
  ASSERT_EQ(taper_trainer_evaluate(trainer, &image->dl_tensor, 1, &target->dl_tensor, &evaluation), TAPER_OK);
  EXPECT_EQ(evaluation.loss, twin.evaluate(batch).loss);
  TaperSession* session = nullptr;
  DLManagedTensor* scores = nullptr;
  ASSERT_EQ(taper_trainer_session(trainer, nullptr, &session), TAPER_OK);
  ASSERT_EQ(taper_session_run(session, &image->dl_tensor, 1, &scores, 1), TAPER_OK);
  taper_session_free(session);
  EXPECT_EQ(from_dlpack(ManagedTensor(scores)->dl_tensor).values<float>()[0],
            twin.session().run(batch.inputs)[0].values<float>()[0]);
}

TEST_F(CTrainer, SharesItsWeightsAndGradients) {
  TaperModel* adapted = nullptr;
  ASSERT_EQ(taper_model_add_lora(model, 2, 0, nullptr, 0, nullptr, &adapted), TAPER_OK) << taper_last_error();
  ASSERT_EQ(taper_options_set_training(options, "optimizer", "sgd"), TAPER_OK);
  ASSERT_EQ(taper_trainer_create(adapted, nullptr, options, &trainer), TAPER_OK) << taper_last_error();
  taper_model_free(adapted);
  const char* const name = taper_trainer_weight_name(trainer, 1);
  ASSERT_STREQ(name, "head.lora_B.weight");
  EXPECT_EQ(taper_trainer_weight_name(trainer, 2), nullptr);
  DLManagedTensor* lent = nullptr;
  ASSERT_EQ(taper_trainer_weight(trainer, name, &lent), TAPER_OK);
  const ManagedTensor weight(lent);
  ASSERT_EQ(taper_trainer_backward(trainer, &image->dl_tensor, 1, &target->dl_tensor, nullptr), TAPER_OK);
  ASSERT_EQ(taper_trainer_gradient(trainer, name, &lent), TAPER_OK);
  const float gradient = from_dlpack(ManagedTensor(lent)->dl_tensor).values<float>()[0];
  ASSERT_NE(gradient, 0);
  ASSERT_EQ(taper_trainer_set_learning_rate(trainer, 2), TAPER_OK);
  ASSERT_EQ(taper_trainer_update(trainer), TAPER_OK);
  EXPECT_EQ(from_dlpack(weight->dl_tensor).values<float>()[0], -2 * gradient);
}

TEST_F(CTrainer, RefusesAndGoesOn) {
  EXPECT_EQ(taper_options_set_training(options, "warmpu", "1"), TAPER_ERROR);
  EXPECT_THAT(taper_last_error(), testing::HasSubstr("did you mean warmup"));
  EXPECT_EQ(taper_trainer_create(nullptr, nullptr, options, &trainer), TAPER_MISUSE);
  ASSERT_EQ(taper_trainer_create(model, nullptr, options, &trainer), TAPER_OK);
  EXPECT_EQ(taper_trainer_step(trainer, nullptr, 0, nullptr, nullptr), TAPER_MISUSE);
  EXPECT_EQ(taper_trainer_step(trainer, &image->dl_tensor, 1, nullptr, nullptr), TAPER_ERROR);
  const float pixel = std::exchange(batch.inputs[0].values<float>()[0], NAN);
  EXPECT_EQ(taper_trainer_step(trainer, &image->dl_tensor, 1, &target->dl_tensor, nullptr), TAPER_NOT_FINITE);
  batch.inputs[0].values<float>()[0] = pixel;
  EXPECT_EQ(step(), Trainer(Model::load(model_fixture("cnn"))).step(batch));
}

}  // namespace
}  // namespace taper
