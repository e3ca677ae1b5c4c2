// Builds a graph from a C++ function, lowers it and runs it.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "api/registry.h"
#include "graph/sources.h"
#include "lower/lower.h"
#include "ops/ops.h"
#include "runtime/heap_executor.h"

namespace taper {

using Builder = std::function<std::vector<Value>(const std::vector<Value>& inputs)>;

inline Value aten(std::string_view name, std::initializer_list<Arg> args) {
  return call_boxed(*Tracer::current().catalog().find_operator(name), args).flat()[0].tensor();
}

inline void write_input(Value input, Value content) {
  Tracer::current().graph().writes.push_back({input, content});
}

class Lowered {
 public:
  Lowered(const Builder& build, const std::vector<Tensor>& inputs, Registry registry = linked_registry(),
          Modes modes = {})
      : inputs_(inputs), catalog_(registry, modes) {
    const Symbols symbols;
    Tracer tracer(catalog_);
    std::vector<Value> sources;
    for (const Tensor& input : inputs) {
      Shape shape;
      for (const int64_t size : input.shape()) shape.push_back(size);
      sources.push_back(source(kInput, std::ssize(sources), {input.dtype(), shape}));
      addresses_.push_back(input.data());
    }
    tracer.graph().outputs = build(sources);
    plan_ = lower(constants_);
    constants_.supply(*plan_, nullptr);
  }

  const HeapPlan& plan() const { return *plan_; }

  int64_t steps() const {
    return std::ranges::count_if(plan_->plan->steps,
                                 [](const Step& step) { return step.kernel != Step::kRemoved; });
  }

  std::vector<Tensor> run(ThreadPool* pool = nullptr) const {
    Workspace workspace(pool);
    HeapExecutor executor(*plan_);
    executor.bind({});
    return executor.run(workspace, addresses_);
  }

 private:
  std::vector<Tensor> inputs_;
  Catalog catalog_;
  Constants constants_{nullptr, nullptr};
  std::unique_ptr<HeapPlan> plan_;
  std::vector<void*> addresses_;
};

}  // namespace taper
