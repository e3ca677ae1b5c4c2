// A model's weights, and what lowering derives from them. Lowering only writes down recipes, so that it
// touches no weight. They are computed when a plan is first needed, and all plans share the results.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "core/index.h"
#include "core/platform.h"
#include "formats/pt2.h"
#include "runtime/heap_executor.h"

namespace taper {

// A weight's identity is its place in Program::inputs.
class Constants {
 public:
  struct Recipe {
    std::unique_ptr<HeapPlan> plan;  // until it has run. It writes its input.
    int64_t bytes = 0;
    Tensor value;
  };

  // If the archive lies in `file`, a weight's pages are given back once something is made of it.
  Constants(const Pt2* archive, const MappedFile* file);
  ~Constants();

  // The identity of the first result of the computation that `key` describes. The next ones are its others'.
  int64_t identify(std::string_view key);

  // Gives an identity to a weight of another program in the same file. That program must outlive this.
  int64_t adopt(const Pt2& program, int64_t input) {
    adopted_.push_back({&program, input});
    return kFirstAdopted + std::ssize(adopted_) - 1;
  }

  bool has_recipe(int64_t identity) const { return find(identity) != nullptr; }

  // A plan with no inputs and one output.
  void add_recipe(int64_t identity, std::unique_ptr<HeapPlan> plan);

  // Fills in its constants.
  void supply(HeapPlan& plan, ThreadPool* pool);

  // For the compiler, which supplies nothing: a constant is one or the other.
  Recipe* find(int64_t identity) const;
  Tensor weight(int64_t identity) const;

 private:
  struct Weight {
    const Pt2* program;
    int64_t input;
  };

  // Above any program's inputs, and below what identify() gives.
  static constexpr int64_t kFirstAdopted = int64_t{1} << 31;

  Recipe& add(int64_t identity);
  void supply(HeapPlan& plan, Workspace& workspace);
  void compute(Recipe& recipe, Workspace& workspace);

  const Pt2* archive_;
  const MappedFile* file_;
  std::vector<Weight> adopted_;
  Index keys_;
  Index places_;  // in recipes_
  std::vector<std::unique_ptr<Recipe>> recipes_;
};

}  // namespace taper
