// The models in fixtures/models, and comparison with the answers that PyTorch gave for them.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <string>
#include <vector>

#include "core/platform.h"
#include "formats/safetensors.h"
#include "taper/taper.h"

namespace taper {

inline std::string model_fixture(const std::string& name, const std::string& file = "model.pt2") {
  return TAPER_FIXTURES "/models/" + name + "/" + file;
}

inline std::vector<NamedTensor> read_tensors(const std::string& path) {
  return read_safetensors(MappedFile(path).bytes(), path);
}

// `set` is "in_0", "out_0" and so on.
inline std::vector<NamedTensor> fixture_tensors(const std::string& name, const std::string& set) {
  return read_tensors(model_fixture(name, set + ".safetensors"));
}

inline std::vector<int64_t> shape_of(const Tensor& tensor) {
  const Extents shape = tensor.shape();
  return {shape.begin(), shape.end()};
}

inline void expect_close(const Tensor& got, const Tensor& want) {
  ASSERT_EQ(dtype_name(got.dtype()), dtype_name(want.dtype()));
  ASSERT_EQ(shape_of(got), shape_of(want));
  const Tensor dense = got.contiguous();
  if (want.dtype() != DType::kFloat32) {
    EXPECT_EQ(std::memcmp(dense.data(), want.data(), want.numel() * element_size(want.dtype())), 0);
    return;
  }
  for (int64_t i = 0; i < want.numel(); ++i) {
    const float expected = want.values<float>()[i];
    ASSERT_NEAR(dense.values<float>()[i], expected, 2e-5 * (1 + std::abs(expected))) << "at " << i;
  }
}

inline void expect_close(const std::vector<NamedTensor>& got, const std::vector<NamedTensor>& want) {
  ASSERT_EQ(got.size(), want.size());
  for (const NamedTensor& expected : want) {
    SCOPED_TRACE(expected.name);
    const auto found =
        std::find_if(got.begin(), got.end(), [&](const auto& t) { return t.name == expected.name; });
    ASSERT_NE(found, got.end());
    expect_close(found->tensor, expected.tensor);
  }
}

// As in a file of answers, None is left out.
inline void expect_close(const std::vector<Tensor>& outputs, const std::vector<NamedTensor>& want) {
  std::vector<NamedTensor> named;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].defined()) named.push_back({"output_" + std::to_string(i), outputs[i]});
  }
  expect_close(named, want);
}

// The fixtures that run, and how many sets of inputs each has.
struct RunnableFixture {
  const char* name;
  int input_sets;
};

inline constexpr std::array<RunnableFixture, 9> kRunnableFixtures = {{{"cnn", 3},
                                                                      {"control_flow", 3},
                                                                      {"cuda", 1},
                                                                      {"guards", 3},
                                                                      {"lookup", 1},
                                                                      {"nested", 2},
                                                                      {"recurrent", 1},
                                                                      {"transformer", 3},
                                                                      {"writes", 1}}};

inline std::ostream& operator<<(std::ostream& out, const RunnableFixture& fixture) {
  return out << fixture.name;
}

}  // namespace taper
