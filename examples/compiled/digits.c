// Reads handwritten digits with a compiled model: no loader, no heap, and no file but the images.

#include "digits.h"

#include <stdio.h>

enum { kPixels = 8 * 8, kClasses = 10 };

static unsigned char memory[DIGITS_MODEL_BYTES];
static unsigned char arena[DIGITS_ARENA_BYTES];

int main(void) {
  digits_model* model = NULL;
  taper_compiled_status status =
      digits_open(&model, memory, sizeof(memory), digits_weights, DIGITS_WEIGHT_BYTES, NULL);
  float pixels[kPixels];
  const digits_inputs inputs = {.pixels = pixels};
  digits_outputs outputs;
  int count = 0;
  int correct = 0;
  // Each line has a label, and then the pixels from 0 to 16.
  for (int label = 0; status == TAPER_COMPILED_OK && scanf("%d", &label) == 1; ++count) {
    for (int at = 0; at < kPixels; ++at) {
      if (scanf("%f", &pixels[at]) != 1) return 1;
    }
    status = digits_run(model, &inputs, &outputs, arena, sizeof(arena));
    int best = 0;
    for (int digit = 1; status == TAPER_COMPILED_OK && digit < kClasses; ++digit) {
      if (outputs.output_0[digit] > outputs.output_0[best]) best = digit;
    }
    correct += best == label;
  }
  if (status != TAPER_COMPILED_OK) {
    fprintf(stderr, "error: %s\n", digits_message(model));
    return 1;
  }
  printf("%d of %d held-out digits read correctly\n", correct, count);
  return 0;
}
