// Runs one call of a compiled model on a Cortex-M, with files by semihosting. Its status is qemu's.
//   run WEIGHTS PROGRAM IN OUT
#include <malloc.h>

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "core/sizes/dims.h"
#include "device/model.h"
#include "device/runner/files.h"
#include "device/runner/tensors.h"

namespace taper::device {

void quit(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("error: ", stderr);
  vfprintf(stderr, format, arguments);
  exit(1);
}

void* allocate(size_t bytes) {
  void* const block = memalign(kAlignment, bytes + 1);
  if (block == nullptr) quit("out of memory");
  return memset(block, 0, bytes);
}

std::span<const char> map_whole_file(const char* path, bool /*reads_all*/) {
  FILE* const file = fopen(path, "rb");
  if (file == nullptr || fseek(file, 0, SEEK_END) != 0) quit("cannot open %s", path);
  const size_t size = ftell(file);
  rewind(file);
  char* const block = allocate_array<char>(size);
  return {block, fread(block, 1, size, file)};
}

void write_whole_file(const char* path, std::span<const std::span<const char>> parts) {
  FILE* const file = fopen(path, "wb");
  for (const std::span<const char> part : parts) fwrite(part.data(), 1, part.size(), file);
  fclose(file);
}

namespace {

void run_program(std::span<const char> weights, const char* name, const char* in, const char* out) {
  taper_compiled_options options{};
  options.more_memory = [](void* /*user*/, size_t bytes) { return allocate(bytes); };
  const Description& description = *kRunnerInfo.description;
  Model* model = nullptr;
  const auto require = [&](taper_compiled_status status) {
    if (status != TAPER_COMPILED_OK) quit("%s", message(model));
  };
  require(open(description, &model, allocate(description.model_bytes), description.model_bytes,
               weights.data(), weights.size(), &options));
  int program = 0;
  while (strcmp(kRunnerInfo.programs[program].name, name) != 0) ++program;
  static const ProgramInfo* info = nullptr;
  info = &kRunnerInfo.programs[program];
  auto* const given = allocate_array<FileTensor>(info->input_count);
  const auto take = [](void* all, const FileTensor& tensor) {
    for (int at = 0; at < info->input_count; ++at) {
      if (tensor.name == info->ports[at].name) static_cast<FileTensor*>(all)[at] = tensor;
    }
  };
  read_tensors(in, take, given);
  auto* const inputs = allocate_array<const void*>(info->input_count);
  for (int at = 0; at < info->input_count; ++at) inputs[at] = given[at].data;
  auto* const sizes = allocate_array<int64_t>(info->size_count);
  for (int at = 0; at < info->size_count; ++at) {
    const auto [port, dim] = info->sizes[at];
    sizes[at] = dim < 0 ? *static_cast<const int64_t*>(inputs[port]) : given[port].shape[dim];
  }
  auto* const outputs = allocate_array<Output>(info->output_count);
  for (int at = 0; at < info->output_count; ++at) outputs[at].shape = allocate_array<int64_t>(kMaxRank);
  size_t bytes = 0;
  require(arena_bytes(model, program, sizes, &bytes));
  require(run(model, program, sizes, inputs, outputs, allocate(bytes), bytes));
  write_tensors(out, {info->ports + info->input_count, static_cast<size_t>(info->output_count)}, outputs);
}

}  // namespace
}  // namespace taper::device

extern "C" {
void _start();  // NOLINT: the C library's

struct Vectors {
  uintptr_t stack = 0x22000000;
  void (*reset)() = [] {
    *reinterpret_cast<volatile uint32_t*>(0xE000ED88) = 0xF << 20;  // turns the floating-point unit on
    _start();
  };
  void (*faults[2])() = {[] { _Exit(3); }, [] { _Exit(3); }};
};
[[gnu::section(".vectors")]] extern constexpr Vectors kVectors{};
}

int main(int /*argc*/, char** argv) {
  taper::device::run_program(taper::device::map_whole_file(argv[1], true), argv[2], argv[3], argv[4]);
}
