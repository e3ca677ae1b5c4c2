#include "compile/assembly.h"

#include <cxxabi.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstring>

#include "core/fail.h"
#include "formats/stored_tensor.h"
#include "formats/strings.h"
#include "formats/zip.h"
#include "kernels/elementwise/chain.h"
#include "kernels/products/tiles.h"
#include "lower/packing/packed.h"
#include "runtime/body_runner.h"
#include "runtime/host_cpu.h"
#include "tailor/library_sources.h"
#include "tailor/selection.h"

namespace taper::compile {
namespace {

using device::Block;

constexpr std::array<KernelFunction*, device::kPlannerSteps> kSteps = {copy_step, chain_step, number_step};

template <class T, class Test>
const T* find_entry(Entry::Kind kind, const Test& is_wanted) {
  for (const Entry* entry : tailor::full_registry()) {
    if (entry->kind == kind && is_wanted(*static_cast<const T*>(entry))) return static_cast<const T*>(entry);
  }
  return nullptr;
}

const Kernel& kernel_of(KernelFunction* run) {
  return *find_entry<Kernel>(Entry::Kind::kKernel, [&](const Kernel& kernel) { return kernel.run == run; });
}

int64_t place_in(std::vector<const Entry*>& entries, const Entry& entry) {
  if (std::ranges::count(entries, &entry) == 0) entries.push_back(&entry);
  return std::ranges::find(entries, &entry) - entries.begin();
}

CodeSymbol symbol_for(const Entry& entry) {
  const bool is_users = tailor::source_of(entry) == tailor::Source::kLibrary;
  return {&entry, "taper", text("{}{}", tailor::symbol_of(entry), is_users ? tailor::kCopySuffix : ""),
          tailor::label_of(entry)};
}

// The programs of an archive share a buffer that has the same name, type and first value in each.
std::string likeness_of_state(const Model::Impl& model, int64_t input) {
  const StoredTensor& tensor = model.archive.placement(input);
  return text("{} {} {} {} {}", reinterpret_cast<intptr_t>(&model.first), tensor.dtype, tensor.sizes.slice(0),
              model.archive.storage(input).crc, model.archive.program().inputs[input].name);
}

int64_t bytes_of(const Tensor& tensor) {
  return tensor.numel() * static_cast<int64_t>(element_size(tensor.dtype()));
}

}  // namespace

std::string CodeSymbol::mangled() const {
  std::string spelt = "_ZN";
  for (std::string_view rest = scope; !rest.empty();) {
    const std::string_view part = take_until(rest, "::");
    append(spelt, "{}{}", part.size(), part);
  }
  return text("{}{}{}E", spelt, name.size(), name);
}

std::vector<std::vector<int64_t>> read_state_of(const std::vector<Model>& programs) {
  std::set<std::string> written;
  for (const Model& program : programs) {
    for (const int64_t input : program.impl()->written) {
      if (program.impl()->is_weight(input)) written.insert(likeness_of_state(*program.impl(), input));
    }
  }
  std::vector<std::vector<int64_t>> read(programs.size());
  for (size_t at = 0; at < programs.size() && !written.empty(); ++at) {
    const Model::Impl& model = *programs[at].impl();
    for (int64_t input = 0; input < static_cast<int64_t>(model.input_count); ++input) {
      if (model.is_weight(input) && std::ranges::count(model.written, input) == 0 &&
          written.contains(likeness_of_state(model, input)))
        read[at].push_back(input);
    }
  }
  return read;
}

Assembly::Assembly(const std::deque<CompiledProgram>& all, const kernels::SimdLevel* only,
                   const Target* other)
    : level(only), target(other) {
  add_state(all);
  for (const CompiledProgram& program : all) add_program(program);
  for (PlanRows& plan : plans) {
    plan.tidy_buffers();
    plan.drop_unused_exprs();
    has_plain_sizes = has_plain_sizes && std::ranges::all_of(plan.exprs, is_plain);
  }
  gather_symbols();
}

void Assembly::add_state(const std::deque<CompiledProgram>& all) {
  std::map<std::string, int64_t> places;
  for (const CompiledProgram& program : all) {
    const Model::Impl& model = program.impl();
    for (const int64_t input : model.written) {
      if (!model.is_weight(input) || !places.emplace(likeness_of_state(model, input), blocks.size()).second)
        continue;
      blocks.push_back({StoredTensor(model.archive.placement(input)).lay_out_densely(), Block::kState});
      sources.push_back({&model, input});
    }
    for (const auto& [input, name] : program.added_state) {
      const auto [place, is_new] = places.emplace(name, blocks.size());
      state_places_[{&model, input}] = place->second;
      if (!is_new) continue;
      blocks.push_back({bytes_of(model.initial_state(input)), Block::kState});
      sources.push_back({&model, input});
    }
  }
  for (const CompiledProgram& program : all) {
    const Model::Impl& model = program.impl();
    for (int64_t input = 0; input < static_cast<int64_t>(model.input_count) && !places.empty(); ++input) {
      const auto found = model.is_weight(input) ? places.find(likeness_of_state(model, input)) : places.end();
      if (found != places.end()) state_places_[{&model, input}] = found->second;
    }
  }
}

void Assembly::add_program(const CompiledProgram& program) {
  const Model::Impl& model = program.impl();
  std::map<int64_t, Buffer> inputs;
  const int64_t ports = std::ssize(model.signature.ports());
  for (int64_t port = 0; port < ports; ++port)
    inputs[model.signature.position(port)] = {Buffer::Kind::kInput, port};
  for (const AddedInput& added : program.added_inputs)
    inputs[added.position] = {Buffer::Kind::kInput, ports + (&added - program.added_inputs.data())};
  for (const auto& [state, block] : state_places_) {
    if (state.first == &model) inputs[state.second] = {Buffer::Kind::kConstant, block};
  }
  const int64_t gate = std::ssize(plans);
  programs.push_back({gate, gate + 1 + std::ssize(program.plans), std::ssize(program.symbols)});
  plans.push_back(program.gate);
  plans.resize(programs.back().end);
  for (int64_t at = 0; at < std::ssize(program.plans); ++at)
    translate(*program.plans[at], model, &inputs, gate + 1 + at);
}

// NOLINTBEGIN(misc-no-recursion): as deep as bodies and recipes nest
int64_t Assembly::translate(const HeapPlan& plan, const Model::Impl& model,
                            const std::map<int64_t, Buffer>* inputs, int64_t place) {
  PlanRows rows(*plan.plan);
  for (Buffer& buffer : rows.buffers) {
    if (buffer.kind == Buffer::Kind::kConstant) {
      buffer.index = link_constant(model, plan.constant_ids[buffer.index]);
    } else if (buffer.kind == Buffer::Kind::kInput && inputs != nullptr) {
      const Buffer unused = {Buffer::Kind::kUnused};
      const Buffer& given = inputs->contains(buffer.index) ? inputs->at(buffer.index) : unused;
      buffer.kind = given.kind;
      buffer.index = given.index;
    }
  }
  int64_t inner_slots = 0;
  for (size_t at = 0; at < rows.steps.size(); ++at) {
    Step& step = rows.steps[at];
    if (step.kernel == Step::kRemoved) continue;
    KernelFunction* const run = plan.kernels[step.kernel];
    step.kernel = link_kernel(run);
    step.takes_scratch = step.takes_scratch || run == flow_step;
    const int64_t end = at + 1 < rows.steps.size() ? rows.steps[at + 1].operands : std::ssize(rows.operands);
    for (Operand& operand : std::span(rows.operands.data() + step.operands, end - step.operands)) {
      if (operand.kind != Operand::Kind::kObject) continue;
      const void* const object = plan.objects[operand.first];
      if (object == nullptr) {
        operand = {};
      } else if (run != flow_step) {
        operand.first = link_object(object);
      } else {
        operand.first = std::ssize(objects);
        objects.push_back({device::Object::kBody, std::ssize(plans)});
        plans.emplace_back();
        const auto& body = *static_cast<const HeapPlan*>(static_cast<const LinkedPlan*>(object));
        inner_slots = std::max(inner_slots, translate(body, model, nullptr, std::ssize(plans) - 1));
      }
    }
    if (run != chain_step) continue;
    const Operand& program = rows.operands[step.operands];
    for (kernels::Instruction& instruction :
         std::span(reinterpret_cast<kernels::Instruction*>(&rows.bytes[program.first]),
                   program.count / sizeof(kernels::Instruction))) {
      const kernels::AnyLoop& linked = plan.loops[instruction.loop];
      instruction.loop =
          static_cast<uint16_t>(link_loop(*find_entry<Loop>(Entry::Kind::kLoop, [&](const Loop& loop) {
            return loop.function(host_cpu()) == linked.plain && loop.checked == linked.checked;
          })));
    }
  }
  const int64_t slots = std::ssize(rows.stages) - 1 + inner_slots;
  arena_slots = std::max(arena_slots, slots);
  plans[place] = std::move(rows);
  return slots;
}

// Packing gives a layout that depends on the CPU. It is done here only where that is known.
bool Assembly::waits_for_cpu(const Constants& constants, int64_t identity) {
  const Constants::Recipe* const recipe = constants.find(identity);
  if (recipe == nullptr) return false;
  const HeapPlan& plan = *recipe->plan;
  if (std::ranges::any_of(plan.constant_ids, [&](int64_t used) { return waits_for_cpu(constants, used); }))
    return true;
  const auto packs = [](KernelFunction* run) {
    return std::ranges::count(kSteps, run) == 0 && is_packer(kernel_of(run));
  };
  if (std::ranges::none_of(plan.kernels, packs)) return false;
  const auto is_chosen = [](const void* object) {
    return object != nullptr &&
           find_entry<Loop>(Entry::Kind::kLoop, [&](const Loop& loop) { return &loop == object; }) ==
               nullptr &&
           static_cast<const WeightFormat*>(object)->choose != nullptr;
  };
  constexpr kernels::CpuFeatures kPairs = kernels::cpu::kBFloat16Dots | kernels::cpu::kAmx;
  // Every other target has the panels of x86-64's baseline.
  constexpr int64_t kTargetsPanel = 8;
  if (level != &host_cpu().level() ||
      (target != nullptr && kernels::tile_set[host_cpu()].panel_width != kTargetsPanel) ||
      ((level->extras & kPairs) != 0 && std::ranges::any_of(plan.objects, is_chosen)))
    return true;
  is_packed_ahead = true;
  return false;
}

int64_t Assembly::link_constant(const Model::Impl& model, int64_t identity) {
  const Constants& constants = model.first.constants;
  const ConstantKey key = {&constants, identity};
  if (constant_places_.contains(key)) return constant_places_[key];
  const Constants::Recipe* const recipe = constants.find(identity);
  Block block = {recipe != nullptr ? recipe->bytes : bytes_of(constants.weight(identity)), Block::kStored};
  if (waits_for_cpu(constants, identity)) {
    for (const int64_t used : recipe->plan->constant_ids) link_constant(model, used);
    const std::map<int64_t, Buffer> result = {{0, {Buffer::Kind::kConstant, std::ssize(blocks)}}};
    block.recipe = std::ssize(plans);
    plans.emplace_back();
    translate(*recipe->plan, model, &result, block.recipe);
  }
  blocks.push_back(block);
  sources.push_back({&model, identity});
  return constant_places_[key] = std::ssize(blocks) - 1;
}
// NOLINTEND(misc-no-recursion)

int32_t Assembly::link_kernel(KernelFunction* run) {
  const auto step = static_cast<int32_t>(std::ranges::find(kSteps, run) - kSteps.begin());
  if (step == device::kPlannerSteps) return step + static_cast<int32_t>(place_in(kernels_, kernel_of(run)));
  has_step[step] = true;
  return step;
}

int64_t Assembly::link_loop(const Loop& loop) { return place_in(loops_, loop); }

// It is a Loop, or a WeightFormat, whose name the tool exports.
int64_t Assembly::link_object(const void* object) {
  const auto [place, is_new] = object_places_.emplace(object, objects.size());
  if (!is_new) return place->second;
  if (const Loop* loop =
          find_entry<Loop>(Entry::Kind::kLoop, [&](const Loop& own) { return &own == object; })) {
    loop_objects_.push_back(objects.size());
    objects.push_back({link_loop(*loop), 0});
    return place->second;
  }
  Dl_info found{};
  const std::unique_ptr<char, decltype(&std::free)> spelt(
      dladdr(object, &found) != 0 && found.dli_sname != nullptr
          ? abi::__cxa_demangle(found.dli_sname, nullptr, nullptr, nullptr)
          : nullptr,
      std::free);
  std::string_view name = spelt != nullptr ? spelt.get() : "";
  if (!strip_prefix(name, "taper::kernels::"))
    fail("a kernel takes an argument of type Any, which a compiled model cannot hold");
  const auto* const format = static_cast<const WeightFormat*>(object);
  const int64_t symbol =
      std::ranges::find(formats_, found.dli_saddr, &CodeSymbol::address) - formats_.begin();
  if (symbol == std::ssize(formats_))
    formats_.push_back(
        {found.dli_saddr, "taper::kernels", std::string(name), text("{} (weight format)", format->name)});
  format_objects_.push_back(objects.size());
  objects.push_back({symbol, format - static_cast<const WeightFormat*>(found.dli_saddr)});
  return place->second;
}

void Assembly::gather_symbols() {
  kernel_count = std::ssize(kernels_);
  loop_count = std::ssize(loops_);
  for (const Entry* entry : kernels_) symbols.push_back(symbol_for(*entry));
  for (const Entry* entry : loops_) symbols.push_back(symbol_for(*entry));
  symbols.insert(symbols.end(), formats_.begin(), formats_.end());
  for (const size_t at : loop_objects_) objects[at].symbol += kernel_count;
  for (const size_t at : format_objects_) objects[at].symbol += kernel_count + loop_count;
}

}  // namespace taper::compile
