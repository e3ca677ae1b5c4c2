// Teaches a compiled model other names for the digits, by training its last layer: no loader and no heap.

#include <stdio.h>

#include "learner.h"

enum { kPixels = 8 * 8, kClasses = 10, kBatch = 10, kImages = 200, kTaught = 150, kEpochs = 20 };

static unsigned char memory[LEARNER_MODEL_BYTES];
static unsigned char
    arena[LEARNER_STEP_ARENA_BYTES > LEARNER_ARENA_BYTES ? LEARNER_STEP_ARENA_BYTES : LEARNER_ARENA_BYTES];
static float pixels[kImages][kPixels];
static int64_t labels[kImages];

static learner_model* model;

static int fail(void) {
  fprintf(stderr, "error: %s\n", learner_message(model));
  return 1;
}

// Of the images that are not taught.
static int report(const char* when) {
  int correct = 0;
  for (int first = kTaught; first < kImages; first += kBatch) {
    const learner_inputs inputs = {.pixels = pixels[first]};
    learner_outputs outputs;
    if (learner_run(model, &inputs, &outputs, arena, sizeof(arena)) != TAPER_COMPILED_OK) return fail();
    for (int row = 0; row < kBatch; ++row)
      correct += outputs.output_0[row * kClasses + labels[first + row]] > 0.5F;
  }
  printf("%s: %d of %d\n", when, correct, kImages - kTaught);
  return 0;
}

int main(void) {
  // Each line has a label, and then the pixels from 0 to 16. A digit's new name is the next one.
  for (int image = 0, label = 0; image < kImages; ++image) {
    if (scanf("%d", &label) != 1) return 1;
    labels[image] = (label + 1) % kClasses;
    for (int at = 0; at < kPixels; ++at) {
      if (scanf("%f", &pixels[image][at]) != 1) return 1;
    }
  }
  if (learner_open(&model, memory, sizeof(memory), learner_weights, LEARNER_WEIGHT_BYTES, NULL) !=
      TAPER_COMPILED_OK)
    return fail();
  if (report("before") != 0) return 1;
  for (int first = 0; first < kEpochs * kTaught; first += kBatch) {
    const learner_step_inputs batch = {
        .pixels = pixels[first % kTaught], .target = &labels[first % kTaught], .learning_rate = 0.003F};
    learner_step_outputs step;
    if (learner_step_run(model, &batch, &step, arena, sizeof(arena)) != TAPER_COMPILED_OK) return fail();
  }
  // learner_state() now has what to store for the next start.
  return report("after");
}
