// Where a call's outputs get their memory.
#include <gtest/gtest.h>

#include "lower/lowered.h"

namespace taper {
namespace {

TEST(Outputs, LargeOnesAreUsedAgainOnlyOnceTheCallerHasLetGo) {
  const Tensor x = Tensor::of(std::vector<float>(1 << 16, 1), {1 << 16});
  const Lowered lowered(
      [](const std::vector<Value>& in) -> std::vector<Value> {
        return {in[0] + 1, in[0] * 3};
      },
      {x});
  Workspace workspace;
  HeapExecutor executor(lowered.plan());
  executor.bind({});
  const std::vector<void*> inputs = {x.data()};
  std::vector<Tensor> outputs = executor.run(workspace, inputs);
  const Tensor held = outputs[0];
  const void* const dropped = outputs[1].data();
  outputs.clear();
  EXPECT_EQ(workspace.outputs[1]->data(), dropped);

  x.values<float>()[0] = 5;
  outputs = executor.run(workspace, inputs);
  EXPECT_EQ(outputs[1].data(), dropped);
  EXPECT_EQ(outputs[0].values<float>()[0], 6);
  EXPECT_EQ(outputs[1].values<float>()[0], 15);
  EXPECT_EQ(held.values<float>()[0], 2);
}

}  // namespace
}  // namespace taper
