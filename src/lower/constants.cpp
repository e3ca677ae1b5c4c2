#include "lower/constants.h"

#include <utility>

#include "core/fail.h"

namespace taper {

Constants::Constants(const Pt2* archive, const MappedFile* file) : archive_(archive), file_(file) {}

Constants::~Constants() = default;

int64_t Constants::identify(std::string_view key) { return (keys_.insert(key, keys_.size()) + 1) << 32; }

Tensor Constants::weight(int64_t identity) const {
  const Weight found =
      identity < kFirstAdopted ? Weight{archive_, identity} : adopted_[identity - kFirstAdopted];
  return found.program->weight(found.input);
}

Constants::Recipe* Constants::find(int64_t identity) const {
  const int64_t place = places_.find(as_key({&identity, 1}));
  return place == Index::kAbsent ? nullptr : recipes_[place].get();
}

Constants::Recipe& Constants::add(int64_t identity) {
  recipes_.push_back(std::make_unique<Recipe>());
  places_.insert(as_key({&identity, 1}), std::ssize(recipes_) - 1);
  return *recipes_.back();
}

void Constants::add_recipe(int64_t identity, std::unique_ptr<HeapPlan> plan) {
  // As an input, the result can be put where compute() wants it.
  Plan& edited = plan->edit();
  Buffer& result = edited.buffers[edited.views[edited.outputs[0]].buffer];
  result.kind = Buffer::Kind::kInput;
  const int64_t bytes = checked_add(result.bytes.bits(), kAlignment) & -kAlignment;
  Recipe& recipe = add(identity);
  recipe.bytes = bytes;
  recipe.plan = std::move(plan);
}

void Constants::supply(HeapPlan& plan, ThreadPool* pool) {
  Workspace workspace(pool);
  supply(plan, workspace);
  // A weight that had to be inflated or copied serves later plans too.
  for (size_t at = 0; at < plan.constants.size(); ++at) {
    if (!has_recipe(plan.constant_ids[at])) add(plan.constant_ids[at]).value = plan.constants[at];
  }
}

// NOLINTBEGIN(misc-no-recursion): a plan lists a constant after those that it is made of
void Constants::supply(HeapPlan& plan, Workspace& workspace) {
  if (plan.constants.size() == plan.constant_ids.size()) return;
  // All in one block, which is large enough for huge pages.
  int64_t bytes = 0;
  for (const int64_t identity : plan.constant_ids) {
    const Recipe* const recipe = find(identity);
    if (recipe != nullptr && recipe->plan != nullptr) bytes = checked_add(bytes, recipe->bytes);
  }
  const auto block = std::make_shared<Memory>();
  std::byte* free = block->reserve(bytes);
  std::vector<Tensor> values(plan.constant_ids.size());
  for (size_t at = 0; at < values.size(); ++at) {
    Recipe* const recipe = find(plan.constant_ids[at]);
    if (recipe != nullptr && recipe->plan != nullptr) {
      recipe->value = Tensor::wrap(free, DType::kUInt8, {recipe->bytes}, {}, block);
      free += recipe->bytes;
      compute(*recipe, workspace);
    }
    values[at] = recipe != nullptr ? recipe->value : weight(plan.constant_ids[at]).contiguous();
    plan.constant_data[at] = values[at].data();
  }
  plan.constants = std::move(values);
}

void Constants::compute(Recipe& recipe, Workspace& workspace) {
  supply(*recipe.plan, workspace);
  HeapExecutor executor(*recipe.plan);
  executor.bind({});
  void* const memory = recipe.value.data();
  executor.run(workspace, {&memory, 1});
  for (const Tensor& used : recipe.plan->constants) {
    const size_t bytes = used.numel() * element_size(used.dtype());
    if (file_ != nullptr) file_->release({static_cast<const std::byte*>(used.data()), bytes});
  }
  recipe.plan = nullptr;
}
// NOLINTEND(misc-no-recursion)

}  // namespace taper
