#include "compile/image_writer.h"

#include <algorithm>
#include <cstddef>
#include <functional>

#include "compile/arena_rounds.h"
#include "compile/word_packer.h"
#include "core/fail.h"
#include "core/index.h"
#include "device/model.h"
#include "kernels/products/matrix_unit.h"

namespace taper::compile {
namespace {

using device::Image;

WordBlock image_words(const Assembly& assembly) {
  WordBlock block;
  block.words.resize(sizeof(Image) / sizeof(int64_t));
  block.begin_table(offsetof(Image, blocks) / sizeof(int64_t), assembly.blocks.size());
  for (const device::Block& row : assembly.blocks) block.add({row.bytes, row.recipe});
  block.begin_table(offsetof(Image, objects) / sizeof(int64_t), assembly.objects.size());
  for (const device::Object& row : assembly.objects) block.add({row.symbol, row.index});
  block.begin_table(offsetof(Image, programs) / sizeof(int64_t), assembly.programs.size());
  for (const device::ProgramPlans& row : assembly.programs) block.add({row.gate, row.end, row.symbols});
  for (const PlanRows& plan : assembly.plans) plan.append_to(block);

  Image& image = *reinterpret_cast<Image*>(block.words.data());
  const auto& levels = kernels::kKnownLevels;
  image.only_level = assembly.level == nullptr ? Image::kAnyLevel
                                               : std::ranges::find(levels, assembly.level) - levels.begin();
  image.kernels = assembly.kernel_count;
  image.loops = assembly.loop_count;
  image.arena_slots = assembly.arena_slots;
  image.plans = std::ssize(assembly.plans);
  for (const device::ProgramPlans& program : assembly.programs) {
    const PlanRows& gate = assembly.plans[program.gate];
    image.gate_numbers = std::max({image.gate_numbers, std::ssize(gate.numbers), std::ssize(gate.symbols)});
  }
  for (const device::Block& row : assembly.blocks) {
    if (row.recipe >= 0 && std::ranges::any_of(assembly.plans[row.recipe].steps, &Step::takes_scratch))
      image.packs_alone = 1;
  }
  Plan* plan = image.first_plan();
  for (int64_t at = 0; at < image.plans; ++at, plan = device::plan_after(*plan)) {
    image.executor_bytes = std::max(image.executor_bytes, Executor::state_bytes(*plan));
    device::convert_indices<true>(*plan);
  }
  return block;
}

// Kernels that only measure run on any processor, whatever they are told of it.
void for_each_cpu(const kernels::SimdLevel* only, device::Model& model, const std::function<void()>& visit) {
  static constexpr kernels::MatrixUnit kAnyUnit{};
  for (const kernels::SimdLevel* level : kernels::kCompiledLevels) {
    if (only != nullptr && level != only) continue;
    const kernels::CpuFeatures extras = level->extras & ~kernels::cpu::kAmx;
    for (const bool has_unit : {false, extras != level->extras}) {
      for (const kernels::CpuFeatures more : {kernels::CpuFeatures{0}, extras}) {
        model.cpu.choose(level->needs | more);
        model.cpu.emulated_unit = has_unit ? &kAnyUnit : nullptr;
        visit();
      }
    }
  }
}

}  // namespace

device::Description CompiledImage::description() const {
  return {
      packed.data(), words, model_bytes, size_rules, addresses.data(), {copy_step, chain_step, number_step}};
}

CompiledImage::CompiledImage(const Assembly& assembly, const std::deque<CompiledProgram>& programs,
                             std::string_view identity) {
  WordBlock block = image_words(assembly);
  std::string hashed(as_key(block.words));
  for (const CodeSymbol& symbol : assembly.symbols) {
    addresses.push_back(symbol.address);
    append(hashed, "{} ", symbol.name);
  }
  Image& image = *reinterpret_cast<Image*>(block.words.data());
  image.fingerprint = fingerprint = static_cast<int64_t>(std::hash<std::string>()(hashed.append(identity)));
  packed = pack_words(block.words);
  words = block.size();
  size_rules = assembly.has_plain_sizes ? &device::kPlainSizeRules : &device::kAllSizeRules;

  Memory memory;
  const int64_t linked_bytes = device::Model::linked_bytes(image, words);
  device::Model& model = *new (memory.reserve(linked_bytes)) device::Model;
  model.cpu.choose(kernels::cpu::kBaseline);
  model.link(device::unpack_image(packed.data(), model.image_words(), words), description());

  int64_t packing_bytes = 0;
  model_bytes = kAlignment + linked_bytes;
  for (const device::Block& row : assembly.blocks) {
    if (row.recipe != device::Block::kStored)
      model_bytes = checked_add(model_bytes, round_up(row.bytes, kAlignment));
    if (row.recipe < 0) continue;
    for_each_cpu(assembly.level, model, [&] {
      require_ok(model.bind_plan(row.recipe));
      packing_bytes = std::max(packing_bytes, model.arena_bytes());
    });
  }
  model_bytes += packing_bytes;

  for (int at = 0; at < std::ssize(programs); ++at) {
    const CompiledProgram& program = programs[at];
    ArenaSizes& arena = arenas.emplace_back();
    for_each_cpu(assembly.level, model, [&] {
      model.unbind();
      if (model.bind(at, program.first_sizes.data()) == TAPER_COMPILED_OK) {
        arena.all = std::max(arena.all, model.arena_bytes());
        arena.tensors = model.executor().arena_bytes();
        arena.lower_bound = arena_lower_bound(*model.executor().linked().plan, program.first_symbols);
      } else if (program.sizes.empty()) {
        fail("{}", model.message());
      }
    });
    const auto depends_on_data = [](const PlanRows& plan) { return plan.stages.size() > 2; };
    const auto end =
        at + 1 < std::ssize(programs) ? assembly.programs[at + 1].gate : std::ssize(assembly.plans);
    arena.is_constant =
        program.sizes.empty() && std::none_of(assembly.plans.begin() + assembly.programs[at].gate,
                                              assembly.plans.begin() + end, depends_on_data);
  }
}

}  // namespace taper::compile
