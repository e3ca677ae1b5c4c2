#include "lower/constants.h"

#include <utility>

#include "runtime/executor.h"

namespace taper {

Constants::Constants(const Pt2* archive, const MappedFile* file) : archive_(archive), file_(file) {}

Constants::~Constants() = default;

int64_t Constants::identify(std::string_view key) { return (keys_.insert(key, keys_.size()) + 1) << 32; }

Constants::Recipe* Constants::find(int64_t identity) const {
  const int64_t place = places_.find(as_key({&identity, 1}));
  return place == Index::kAbsent ? nullptr : recipes_[place].get();
}

void Constants::add_recipe(int64_t identity, std::unique_ptr<Plan> plan) {
  recipes_.push_back(std::make_unique<Recipe>());
  recipes_.back()->plan = std::move(plan);
  places_.insert(as_key({&identity, 1}), std::ssize(recipes_) - 1);
}

// NOLINTBEGIN(misc-no-recursion): a plan lists a constant after those that it is made of
void Constants::supply(Plan& plan, ThreadPool* pool) {
  if (plan.constants.size() == plan.constant_ids.size()) return;
  std::vector<Tensor> values(plan.constant_ids.size());
  for (size_t at = 0; at < values.size(); ++at) {
    Recipe* const recipe = find(plan.constant_ids[at]);
    if (recipe != nullptr && recipe->plan != nullptr) compute(*recipe, pool);
    values[at] = recipe != nullptr ? recipe->value : archive_->weight(plan.constant_ids[at]).contiguous();
  }
  plan.constants = std::move(values);
}

void Constants::compute(Recipe& recipe, ThreadPool* pool) {
  supply(*recipe.plan, pool);
  Workspace workspace(pool);
  Executor executor(*recipe.plan);
  executor.bind({});
  recipe.value = executor.run(workspace, {})[0];
  for (const Tensor& used : recipe.plan->constants) {
    const size_t bytes = used.numel() * element_size(used.dtype());
    if (file_ != nullptr) file_->release({static_cast<const std::byte*>(used.data()), bytes});
  }
  recipe.plan = nullptr;
}
// NOLINTEND(misc-no-recursion)

}  // namespace taper
