// Reads handwritten digits, one at a time: taper's C API from load to answer.

#include <stdio.h>
#include <taper/c_api.h>

enum { kSide = 8, kClasses = 10 };

// Each line has a label, and then 64 pixels from 0 to 16.
static int read_digit(FILE* file, int* label, float* pixels) {
  int count = fscanf(file, "%d", label);
  for (int i = 0; i < kSide * kSide; ++i) count += fscanf(file, "%f", &pixels[i]);
  return count == 1 + kSide * kSide;
}

static TaperStatus classify(TaperSession* session, FILE* file) {
  float pixels[kSide * kSide];
  float chances[kClasses];
  int64_t image_shape[] = {1, kSide, kSide};
  int64_t chances_shape[] = {1, kClasses};
  const DLDevice cpu = {kDLCPU, 0};
  const DLDataType float32 = {kDLFloat, 32, 1};
  const DLTensor input = {.data = pixels, .device = cpu, .ndim = 3, .dtype = float32, .shape = image_shape};
  const DLTensor output = {
      .data = chances, .device = cpu, .ndim = 2, .dtype = float32, .shape = chances_shape};

  int count = 0;
  int correct = 0;
  for (int label = 0; read_digit(file, &label, pixels); ++count) {
    const TaperStatus status = taper_session_run_into(session, &input, 1, &output, 1);
    if (status != TAPER_OK) return status;
    int best = 0;
    for (int digit = 1; digit < kClasses; ++digit) {
      if (chances[digit] > chances[best]) best = digit;
    }
    correct += best == label;
  }
  printf("%d of %d held-out digits read correctly\n", correct, count);
  return TAPER_OK;
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: digits_c digits.pt2 held_out.txt\n");
    return 2;
  }
  FILE* file = fopen(argv[2], "r");
  if (file == NULL) {
    perror(argv[2]);
    return 1;
  }
  TaperModel* model = NULL;
  TaperSession* session = NULL;
  TaperStatus status = taper_model_load(argv[1], NULL, &model);
  if (status == TAPER_OK) status = taper_session_create(model, NULL, &session);
  if (status == TAPER_OK) status = classify(session, file);
  if (status != TAPER_OK) fprintf(stderr, "error: %s\n", taper_last_error());
  taper_session_free(session);
  taper_model_free(model);
  fclose(file);
  return status == TAPER_OK ? 0 : 1;
}
