// Ties the plans of programs, of their bodies and of their constants to one set of tables.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "compile/program.h"
#include "compile/target.h"
#include "device/api.h"
#include "device/image.h"
#include "graph/entry.h"

namespace taper::compile {

// What the compiled library refers to by name.
struct CodeSymbol {
  const void* address;
  std::string scope;  // "taper::kernels"
  std::string name;
  std::string label;  // for reports

  std::string mangled() const;
};

// Where a block's contents come from.
struct BlockSource {
  const Model::Impl* model;
  int64_t identity;  // of a constant; for state, the input that it starts as
};

class Assembly {
 public:
  // `level` is null for all. This CPU must be limited to it, where it has it.
  Assembly(const std::deque<CompiledProgram>& programs, const kernels::SimdLevel* level,
           const Target* target = nullptr);

  std::vector<PlanRows> plans;
  std::vector<device::ProgramPlans> programs;
  std::vector<device::Block> blocks;
  std::vector<BlockSource> sources;  // of each block
  std::vector<device::Object> objects;
  std::vector<CodeSymbol> symbols;  // as in device::Description
  int64_t kernel_count = 0;
  int64_t loop_count = 0;
  std::array<bool, device::kPlannerSteps> has_step{};
  bool has_plain_sizes = true;
  int64_t arena_slots = 0;
  const kernels::SimdLevel* level;
  const Target* target;
  bool is_packed_ahead = false;  // some stored block has the layout of that level

 private:
  using ConstantKey = std::pair<const Constants*, int64_t>;

  void add_state(const std::deque<CompiledProgram>& all);
  void add_program(const CompiledProgram& program);

  // `inputs` has what each of the plan's becomes, unless it is a body. Returns the arena slots that it takes.
  int64_t translate(const HeapPlan& plan, const Model::Impl& model, const std::map<int64_t, Buffer>* inputs,
                    int64_t place);
  int32_t link_kernel(KernelFunction* run);
  int64_t link_loop(const Loop& loop);
  int64_t link_object(const void* object);
  int64_t link_constant(const Model::Impl& model, int64_t identity);
  bool waits_for_cpu(const Constants& constants, int64_t identity);
  void gather_symbols();

  std::vector<const Entry*> kernels_;
  std::vector<const Entry*> loops_;
  std::vector<CodeSymbol> formats_;
  std::vector<size_t> format_objects_;  // those of `objects` whose symbol counts in formats_
  std::vector<size_t> loop_objects_;
  std::map<const void*, int64_t> object_places_;
  std::map<ConstantKey, int64_t> constant_places_;
  std::map<std::pair<const Model::Impl*, int64_t>, int64_t> state_places_;
};

// Whether a kernel gives weights the layout that a CPU wants.
inline bool is_packer(const Entry& kernel) { return kernel.op->name() == "taper::pack"; }

// For each of the programs, the weights that it only reads and that another of its archive writes.
std::vector<std::vector<int64_t>> read_state_of(const std::vector<Model>& programs);

}  // namespace taper::compile
