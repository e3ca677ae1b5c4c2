// Reads handwritten digits in int8 on a microcontroller. The weights stay in flash.

#include "digits.h"

#include "board.h"

enum { kPixels = 8 * 8, kClasses = 10 };

static unsigned char memory[DIGITS_MODEL_BYTES];
static unsigned char arena[DIGITS_ARENA_BYTES];

// Gives -1 at the end of the file.
static int read_number(void) {
  int number = -1;
  for (int byte = read_byte(); byte >= '0' || (byte >= 0 && number < 0); byte = read_byte()) {
    if (byte >= '0') number = (number < 0 ? 0 : 10 * number) + byte - '0';
  }
  return number;
}

static void print_with(unsigned number, const char* text) {
  print_number(number);
  print_text(text);
}

int main(void) {
  digits_model* model = NULL;
  taper_compiled_status status =
      digits_open(&model, memory, sizeof(memory), digits_weights, DIGITS_WEIGHT_BYTES, NULL);
  float pixels[kPixels];
  const digits_inputs inputs = {.pixels = pixels};
  digits_outputs outputs;
  unsigned count = 0;
  unsigned correct = 0;
  // Each line has a label, and then the pixels from 0 to 16.
  for (int label = 0; status == TAPER_COMPILED_OK && (label = read_number()) >= 0; ++count) {
    for (int at = 0; at < kPixels; ++at) pixels[at] = (float)read_number();
    status = digits_run(model, &inputs, &outputs, arena, sizeof(arena));
    if (status != TAPER_COMPILED_OK) break;
    int best = 0;
    for (int digit = 1; digit < kClasses; ++digit) {
      if (outputs.output_0[digit] > outputs.output_0[best]) best = digit;
    }
    print_with(best, ", at ");
    print_with((unsigned)(outputs.output_0[best] * 1e6F), " in a million\n");
    correct += best == label;
  }
  if (status != TAPER_COMPILED_OK) {
    print_text(digits_message(model));
    return 1;
  }
  print_with(correct, " of ");
  print_with(count, " held-out digits read correctly, with ");
  print_with(stack_bytes(), " bytes of stack\n");
  return 0;
}
