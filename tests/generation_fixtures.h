// The models in fixtures/generation, and PyTorch's greedy ids for them.
#pragma once

#include "model_fixtures.h"

namespace taper {

using Ids = std::vector<int64_t>;

inline std::string generation_fixture(const std::string& file) {
  return TAPER_FIXTURES "/generation/" + file;
}

inline Model generation_model(const std::string& name, const std::string& program = "") {
  return Model::load(generation_fixture(name + ".pt2"), {.program = program});
}

inline Tensor generation_answer(const std::string& name) {
  const std::vector<NamedTensor> all = read_tensors(generation_fixture("answers.safetensors"));
  return std::ranges::find(all, name, &NamedTensor::name)->tensor;
}

// "prompt", or a model's name.
inline Ids answer_ids(const std::string& name) {
  const Tensor answer = generation_answer(name);
  const std::span<const int64_t> ids = answer.values<int64_t>();
  return {ids.begin(), ids.end()};
}

inline std::string bits_of(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.data()), tensor.numel() * element_size(tensor.dtype())};
}

inline std::vector<std::string> bits_of_buffers(const Session& session) {
  std::vector<std::string> bits;
  for (const Port& buffer : session.buffers()) bits.push_back(bits_of(session.read_buffer(buffer.name)));
  return bits;
}

template <class Thrown = Error>
auto refuses_with(const std::string& words) {
  return testing::ThrowsMessage<Thrown>(testing::HasSubstr(words));
}

}  // namespace taper
