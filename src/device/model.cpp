#include "device/model.h"

#include <algorithm>
#include <cstring>

#include "graph/entry.h"
#include "kernels/products/weight_format.h"

namespace taper::device {
namespace {

constexpr int64_t kImageStart = round_up(sizeof(Model), kAlignment);

bool are_equal(const char* a, const char* b) {
  while (*a != '\0' && *a == *b) ++a, ++b;
  return *a == *b;
}

char* put_number(char* to, int64_t number) {
  if (number < 0) *to++ = '-';
  char* const first = to;
  for (uint64_t left = number < 0 ? 0 - static_cast<uint64_t>(number) : number; left > 0 || to == first;
       left /= 10)
    *to++ = static_cast<char>('0' + left % 10);
  std::reverse(first, to);
  return to;
}

}  // namespace

// In integers, since linked_bytes() has no memory to point into.
// NOLINTBEGIN(performance-no-int-to-ptr)
void Model::place(const Image& image, int64_t image_words) {
  uintptr_t free = reinterpret_cast<uintptr_t>(this) + kImageStart + image_words * sizeof(uint64_t);
  const auto take = [&]<class T>(T*& array, int64_t count) {
    array = reinterpret_cast<T*>(free);
    free += (count * sizeof(T) + 7) & ~size_t{7};  // NOLINT(bugprone-sizeof-expression)
  };
  take(kernels_, kPlannerSteps + image.kernels);
  take(loops_, image.loops);
  take(objects_, image.objects.size());
  take(constants_, image.blocks.size());
  take(plans_, image.plans);
  take(slots_, image.arena_slots);
  take(sizes_, image.gate_numbers);
  take(numbers_, image.gate_numbers);
  take(executor_state_, image.executor_bytes);
  blocks_ = reinterpret_cast<std::byte*>((free + kAlignment - 1) & ~uintptr_t{kAlignment - 1});
}

int64_t Model::linked_bytes(const Image& image, int64_t image_words) {
  alignas(kAlignment) Model model;
  model.place(image, image_words);
  return static_cast<int64_t>(reinterpret_cast<uintptr_t>(model.blocks_) -
                              reinterpret_cast<uintptr_t>(&model));
}

uint64_t* Model::image_words() {
  return reinterpret_cast<uint64_t*>(reinterpret_cast<uintptr_t>(this) + kImageStart);
}
// NOLINTEND(performance-no-int-to-ptr)

taper_compiled_status Model::open(const Description& description, const void* weights, size_t bytes,
                                  const taper_compiled_options* options, std::byte* end) {
  if (options != nullptr) options_ = *options;
  if (options_.threads > 1 && options_.run_tasks == nullptr)
    return refuse(TAPER_COMPILED_BAD_ARGUMENT, "threads need run_tasks");
  Image& image = unpack_image(description.image, image_words(), description.image_words);
  if (const taper_compiled_status status = choose_cpu(image.only_level)) return status;
  link(image, description);
  return load(weights, bytes, end);
}

taper_compiled_status Model::choose_cpu(int64_t only_level) {
  kernels::CpuFeatures usable = kernels::detect_cpu_features();
  bool is_named = options_.simd == nullptr;
  const kernels::SimdLevel* only = nullptr;
  for (const kernels::SimdLevel* const& level : kernels::kKnownLevels) {
    const bool is_wanted = !is_named && are_equal(options_.simd, level->name);
    if (&level - kernels::kKnownLevels.data() == only_level) only = level;
    if (is_wanted || level == only) usable &= up_to(*level);
    is_named = is_named || is_wanted;
  }
  if (!is_named) return refuse(TAPER_COMPILED_BAD_ARGUMENT, "no instruction set has that name");
  if (!cpu.choose(usable) || (only != nullptr && &cpu.level() != only))
    return refuse(TAPER_COMPILED_BAD_CPU, "this CPU lacks the model's instruction set");
  return TAPER_COMPILED_OK;
}

void Model::link(Image& image, const Description& description) {
  image_ = &image;
  place(image, description.image_words);
  const void* const* symbol = description.symbols;
  KernelFunction** kernel = std::copy_n(description.steps, kPlannerSteps, kernels_);
  for (ptrdiff_t at = 0; at < image.kernels; ++at) *kernel++ = static_cast<const Kernel*>(*symbol++)->run;
  for (kernels::AnyLoop& linked : std::span(loops_, image.loops)) {
    const auto& loop = *static_cast<const Loop*>(*symbol++);
    linked = {loop.function(cpu), loop.checked};
  }
  const void** linked = objects_;
  for (const Object& object : image.objects) {
    *linked++ = object.symbol == Object::kBody
                    ? static_cast<const void*>(plans_ + object.index)
                    : static_cast<const std::byte*>(description.symbols[object.symbol]) +
                          object.index * sizeof(kernels::WeightFormat);
  }
  Plan* plan = image.first_plan();
  for (ptrdiff_t at = 0; at < image.plans; ++at, plan = plan_after(*plan)) {
    plans_[at] = {plan,
                  {kernels_, kernel},
                  {loops_, loops_ + image.loops},
                  {objects_, linked},
                  {constants_, constants_ + image.blocks.size()},
                  description.size_rules->evaluate,
                  {}};
  }
}

LentMemory Model::lend(void* block, size_t bytes) const {
  return {cpu, options_, {slots_, slots_ + image_->arena_slots}, block, bytes};
}

taper_compiled_status Model::load(const void* weights, size_t bytes, std::byte* end) {
  const auto* const file = static_cast<const std::byte*>(weights);
  const auto* const header = static_cast<const WeightsHeader*>(weights);
  const char* const damaged = "the weights are damaged or truncated";
  if (reinterpret_cast<uintptr_t>(weights) % kAlignment != 0)
    return refuse(TAPER_COMPILED_BAD_ARGUMENT, "the weights must be aligned to 64 bytes");
  if (weights == nullptr || bytes < kAlignment || header->magic != WeightsHeader::kMagic)
    return refuse(TAPER_COMPILED_BAD_WEIGHTS, "these are no compiled model's weights");
  if (header->fingerprint != image_->fingerprint)
    return refuse(TAPER_COMPILED_BAD_WEIGHTS,
                  "the weights are for another graph, other options or another taper");
  const uint64_t size = header->bytes;
  if (size != bytes - sizeof(uint64_t) || size % kAlignment != 0 ||
      size < sizeof(WeightsHeader) + image_->blocks.size() * sizeof(uint64_t))
    return refuse(TAPER_COMPILED_BAD_WEIGHTS, damaged);
  if (!options_.trust_weights) {
    LentMemory context = lend(nullptr, 0);
    if (weights_checksum(context, file, static_cast<int64_t>(size)) !=
        *reinterpret_cast<const uint64_t*>(file + size))
      return refuse(TAPER_COMPILED_BAD_WEIGHTS, damaged);
  }
  state_end_ = end_ = blocks_;
  for (ptrdiff_t at = 0; at < image_->blocks.size(); ++at) {
    const Block& block = image_->blocks[at];
    const uint64_t offset = header->offsets()[at];
    if (offset != 0 && (offset > size || size - offset < static_cast<uint64_t>(block.bytes)))
      return refuse(TAPER_COMPILED_BAD_WEIGHTS, damaged);
    constants_[at] = block.recipe == Block::kStored ? file + offset : end_;
    if (block.recipe != Block::kStored) end_ += LentMemory::share(block.bytes);
    if (block.recipe == Block::kState) state_end_ = end_;
  }
  const int threads = options_.threads;
  if (image_->packs_alone != 0) options_.threads = 1;
  for (const Block& block : image_->blocks) {
    if (block.recipe < 0) continue;
    static_cast<void>(bind_plan(block.recipe));  // it assumes nothing
    if (const taper_compiled_status status = run(nullptr, nullptr, end_, end - end_)) return status;
  }
  options_.threads = threads;
  weights_ = header;
  reset();
  return TAPER_COMPILED_OK;
}

void Model::reset() {
  random_ = {options_.seed};
  for (ptrdiff_t at = 0; at < image_->blocks.size(); ++at) {
    const Block& block = image_->blocks[at];
    if (block.recipe != Block::kState) continue;
    auto* const to = static_cast<std::byte*>(const_cast<void*>(constants_[at]));
    if (const uint64_t offset = weights_->offsets()[at]) {
      std::memcpy(to, reinterpret_cast<const std::byte*>(weights_) + offset, block.bytes);
      continue;
    }
    // Pages that were never written stay untouched, so an empty cache takes no memory.
    for (ptrdiff_t done = 0; done < block.bytes; done += sizeof(uint64_t)) {
      uint64_t word = 0;
      std::memcpy(&word, to + done, sizeof(word));
      if (word != 0) std::memset(to + done, 0, sizeof(word));
    }
  }
}

Status Model::bind_plan(int64_t plan, const int64_t* symbols, int64_t count) {
  executor_ = &Executor::create(plans_[plan], executor_state_);
  return executor_->bind({symbols, symbols + count});
}

taper_compiled_status Model::bind(int program, const int64_t* sizes) {
  const ProgramPlans& own = image_->programs[program];
  const Plan& gate = *plans_[own.gate].plan;
  bool is_new = program != program_;
  for (ptrdiff_t at = 0; at < gate.symbols.size(); ++at) {
    is_new = is_new || sizes_[at] != sizes[at];
    sizes_[at] = sizes[at];
  }
  if (!is_new) return TAPER_COMPILED_OK;
  program_ = program;
  Status status = bind_plan(own.gate, sizes_, gate.symbols.size());
  if (status.ok()) {
    for (ptrdiff_t at = 0; at < gate.numbers.size(); ++at) numbers_[at] = executor_->value(gate.numbers[at]);
    int64_t plan = own.gate + 1;
    while (plan < own.end && !bind_plan(plan, numbers_, own.symbols).ok()) ++plan;
    status = plan < own.end ? executor_->lay_out() : "no plan was compiled for these sizes";
  }
  if (status.ok()) return TAPER_COMPILED_OK;
  program_ = -1;
  return refuse(TAPER_COMPILED_BAD_SIZES, status);
}

int64_t Model::arena_bytes() {
  LentMemory context = lend(nullptr, 0);
  const Plan& plan = *executor_->linked().plan;
  static_cast<void>(executor_->lay_out());  // what fails here fails in the run too
  int64_t bytes = kAlignment + LentMemory::share(executor_->scratch_bytes(context));
  bytes += executor_->arena_bytes() + executor_->body_bytes;
  for (const Buffer& buffer : std::span(plan.buffers.begin(), plan.stages[1].buffers)) {
    if (buffer.kind == Buffer::Kind::kOutput) bytes += LentMemory::share(executor_->value(buffer.bytes));
  }
  return bytes;
}

taper_compiled_status Model::run(const void* const* inputs, Output* outputs, void* arena, size_t bytes) {
  const Plan& plan = *executor_->linked().plan;
  for (const Buffer& buffer : plan.buffers) {
    if (buffer.kind != Buffer::Kind::kInput || executor_->value(buffer.bytes) == 0) continue;
    const auto input = reinterpret_cast<uintptr_t>(inputs[buffer.index]);
    if (input == 0 || input - reinterpret_cast<uintptr_t>(arena) < bytes)
      return refuse(TAPER_COMPILED_BAD_ARGUMENT, {"input {} is null, or lies in the arena", buffer.index});
  }
  LentMemory memory = lend(arena, bytes);
  memory.random = random_;
  const Status status = executor_->run(memory, memory, const_cast<void* const*>(inputs));
  if (memory.lacked() > 0)
    return refuse(TAPER_COMPILED_NO_MEMORY, {"the arena needs at least {} bytes", memory.lacked()});
  random_ = memory.random;
  if (!status.ok()) return refuse(TAPER_COMPILED_FAILED, status);
  for (ptrdiff_t at = 0; outputs != nullptr && at < plan.outputs.size(); ++at) {
    if (plan.outputs[at] < 0) continue;
    const View& view = executor_->output(at);
    outputs[at].data = view.data;
    outputs[at].rank = view.rank;
    for (int32_t dim = 0; dim < view.rank; ++dim) outputs[at].shape[dim] = view.shape[dim];
  }
  return TAPER_COMPILED_OK;
}

taper_compiled_status Model::refuse(taper_compiled_status code, const Status& why) {
  constexpr size_t kLongestNumber = 32;
  char* to = message_.data();
  size_t used = 0;
  for (const char* from = why.message; *from != '\0' && to < &message_.back() - kLongestNumber; ++from) {
    if (used == why.count || from[0] != '{' || from[1] != '}') {
      *to++ = *from;
      continue;
    }
    ++from;
    const int64_t number = why.numbers[used++];
    to = why.is_real ? std::copy_n("a value", 7, to) : put_number(to, number);
  }
  *to = '\0';
  return code;
}

}  // namespace taper::device
