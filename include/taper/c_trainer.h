// Training from C. See trainer.h for what each function does.
#pragma once

#include "taper/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using, readability-identifier-naming): this is C

typedef struct TaperTrainer TaperTrainer;  // one thread at a time may use it

typedef struct TaperEvaluation {
  double loss;
  double accuracy;  // NaN unless the loss is a cross-entropy
  double count;     // what the loss is a mean over
} TaperEvaluation;

// NOLINTEND(modernize-use-using, readability-identifier-naming)

// One of the options of `taper train` that concern the trainer, as ("lr", "0.01") or ("keep-best", "true").
// Patterns add up, and any other option replaces its earlier value.
TaperStatus taper_options_set_training(TaperOptions* options, const char* name, const char* value);

// An `alpha` of 0 stands for the rank, and no layers for all but the last. The options give the seed.
TaperStatus taper_model_add_lora(const TaperModel* model, int64_t rank, double alpha,
                                 const char* const* layers, size_t layer_count, const TaperOptions* options,
                                 TaperModel** adapted);

// `eval_model` may be null. Both models may be freed before the trainer.
TaperStatus taper_trainer_create(const TaperModel* model, const TaperModel* eval_model,
                                 const TaperOptions* options, TaperTrainer** trainer);
void taper_trainer_free(TaperTrainer* trainer);

// Null past the last. It belongs to the trainer.
const char* taper_trainer_warning(const TaperTrainer* trainer, size_t index);

// `target` is null for a model that computes its own loss, and `loss` may be.
TaperStatus taper_trainer_step(TaperTrainer* trainer, const DLTensor* inputs, size_t input_count,
                               const DLTensor* target, double* loss);
TaperStatus taper_trainer_backward(TaperTrainer* trainer, const DLTensor* inputs, size_t input_count,
                                   const DLTensor* target, double* loss);
TaperStatus taper_trainer_update(TaperTrainer* trainer);
int64_t taper_trainer_steps(const TaperTrainer* trainer);

TaperStatus taper_trainer_evaluate(TaperTrainer* trainer, const DLTensor* inputs, size_t input_count,
                                   const DLTensor* target, TaperEvaluation* evaluation);
TaperStatus taper_trainer_record(TaperTrainer* trainer, double validation_loss, int* go_on);

double taper_trainer_learning_rate(const TaperTrainer* trainer);
double taper_trainer_scheduled_learning_rate(const TaperTrainer* trainer);
TaperStatus taper_trainer_set_learning_rate(TaperTrainer* trainer, double learning_rate);

// Of the trained parameters, and the buffers that the model writes. Null past the last.
const char* taper_trainer_weight_name(const TaperTrainer* trainer, size_t index);

// These share their elements with the trainer, and may be written. Free them with taper_tensor_free.
TaperStatus taper_trainer_weight(const TaperTrainer* trainer, const char* name, DLManagedTensor** value);
TaperStatus taper_trainer_gradient(TaperTrainer* trainer, const char* name, DLManagedTensor** value);

// On a copy of the weights as they are now.
TaperStatus taper_trainer_session(const TaperTrainer* trainer, const TaperOptions* options,
                                  TaperSession** session);

TaperStatus taper_trainer_save_model(const TaperTrainer* trainer, const char* path);
TaperStatus taper_trainer_save_adapter(const TaperTrainer* trainer, const char* folder);
TaperStatus taper_trainer_save_checkpoint(const TaperTrainer* trainer, const char* path);
TaperStatus taper_trainer_load_checkpoint(TaperTrainer* trainer, const char* path);

#ifdef __cplusplus
}
#endif
