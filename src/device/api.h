// What a compiled model's generated source calls. It includes little, so that the source compiles at once.
#pragma once

#include "device/c_types.h"

namespace taper {

class Context;
struct KernelArg;
struct Status;

Status copy_step(Context& context, const KernelArg* args);    // NOLINT(readability-redundant-declaration)
Status chain_step(Context& context, const KernelArg* args);   // NOLINT(readability-redundant-declaration)
Status number_step(Context& context, const KernelArg* args);  // NOLINT(readability-redundant-declaration)

namespace device {

class Model;
struct SizeRules;

inline constexpr int kPlannerSteps = 3;

struct Description {
  const uint8_t* image;  // see device/image.h
  int64_t image_words;
  int64_t model_bytes;
  const SizeRules* size_rules;  // one of the two below
  const void* const* symbols;   // the Kernels, then the Loops, and then the WeightFormats

  // The first kernels: the three steps above, or null for one that no plan has.
  Status (*steps[kPlannerSteps])(Context& context, const KernelArg* args);
};

extern const SizeRules kAllSizeRules;
extern const SizeRules kPlainSizeRules;

// `shape` has room for the highest rank that any plan gives it.
struct Output {
  void* data;
  int64_t* shape;
  int rank;
};

taper_compiled_status open(const Description& description, Model** model, void* memory, size_t bytes,
                           const void* weights, size_t weight_bytes, const taper_compiled_options* options);
taper_compiled_status arena_bytes(Model* model, int program, const int64_t* sizes, size_t* bytes);
taper_compiled_status run(Model* model, int program, const int64_t* sizes, const void* const* inputs,
                          Output* outputs, void* arena, size_t bytes);
void reset(Model* model);
void* state(Model* model, size_t* bytes);
const char* message(const Model* model);

// Only the runner links the rest.

// In the order of the program's inputs or outputs. An output that is None has no name.
struct PortInfo {
  const char* name;
  uint8_t dtype;
  uint8_t rank;
};

// Where one of a program's `sizes` is found. A `dim` of -1 is the number that the input is.
struct SizeInfo {
  int port;
  int dim;
};

// An argument that the export fixed, which a file of inputs may still hold.
struct FixedInfo {
  const char* name;
  bool is_real;
  int64_t bits;
};

struct ProgramInfo {
  const char* name;
  const PortInfo* ports;
  const SizeInfo* sizes;
  const FixedInfo* fixed;
  int input_count;
  int output_count;
  int size_count;
  int fixed_count;
};

struct RunnerInfo {
  const Description* description;
  const ProgramInfo* programs;
  int program_count;
  const unsigned char* weights;  // if they are linked in
  size_t weight_bytes;
};
extern const RunnerInfo kRunnerInfo;

}  // namespace device
}  // namespace taper
