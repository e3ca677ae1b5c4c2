// A compiled model that runs in the test's own process, on the code that its library would hold.
#pragma once

#include <deque>
#include <string>
#include <vector>

#include "compile/compile.h"
#include "compile/image_writer.h"
#include "compile/weights_writer.h"
#include "device/api.h"
#include "model_fixtures.h"
#include "tailor/folders.h"

namespace taper::compile {

inline Request request_for(const std::string& path) {
  Request request;
  request.models = {path};
  return request;
}

// Each block is exactly as large as was asked for, so that AddressSanitizer sees any overrun.
class InProcess {
 public:
  explicit InProcess(const Request& request, const kernels::SimdLevel* level = nullptr)
      : programs(lower_programs(request)), assembly(programs, level), image(assembly, programs, "") {
    const tailor::ScratchFolder folder(testing::TempDir());
    write_weights(assembly, image.fingerprint, folder.path / "weights");
    const MappedFile file(folder.path / "weights");
    weights = {weights_.reserve(std::ssize(file.bytes())), file.bytes().size()};
    std::ranges::copy(file.bytes(), weights.begin());
    options.user = this;
  }

  taper_compiled_status open() {
    memory_ = std::vector<std::byte>(image.model_bytes, std::byte{0xEE});
    return device::open(image.description(), &model, memory_.data(), memory_.size(), weights.data(),
                        weights.size(), &options);
  }

  void allow_more_memory() {
    options.more_memory = [](void* user, size_t bytes) -> void* {
      return static_cast<InProcess*>(user)->more.emplace_back(bytes).data();
    };
  }

  // With the arena that the model asks for, less `missing`. The outputs are copies.
  taper_compiled_status run(const std::vector<NamedTensor>& inputs, int program = 0, size_t missing = 0) {
    const CompiledProgram& own = programs[program];
    std::vector<const Tensor*> ordered;
    std::vector<const void*> data;
    for (const Port& port : own.model.inputs()) {
      ordered.push_back(&std::ranges::find(inputs, port.name, &NamedTensor::name)->tensor);
      data.push_back(ordered.back()->data());
    }
    std::vector<int64_t> sizes;
    for (const Signature::Extent& size : own.sizes)
      sizes.push_back(size.dim < 0 ? ordered[size.port]->values<int64_t>()[0]
                                   : ordered[size.port]->shape()[size.dim]);
    size_t bytes = 0;
    if (const taper_compiled_status status = device::arena_bytes(model, program, sizes.data(), &bytes))
      return status;
    arena = std::vector<std::byte>(bytes - std::min(missing, bytes), std::byte{0xEE});
    const std::vector<Port>& ports = own.model.outputs();
    std::vector<std::array<int64_t, kMaxRank>> shapes(ports.size());
    std::vector<device::Output> results;
    results.reserve(shapes.size());
    for (auto& shape : shapes) results.push_back({nullptr, shape.data(), 0});
    if (const taper_compiled_status status = device::run(model, program, sizes.data(), data.data(),
                                                         results.data(), arena.data(), arena.size()))
      return status;
    outputs = std::vector<Tensor>(ports.size());
    for (size_t at = 0; at < ports.size(); ++at) {
      if (ports[at].is_none) continue;
      outputs[at] = Tensor::empty(ports[at].dtype, Extents(results[at].shape, results[at].rank));
      std::copy_n(static_cast<std::byte*>(results[at].data),
                  outputs[at].numel() * element_size(ports[at].dtype),
                  static_cast<std::byte*>(outputs[at].data()));
    }
    return TAPER_COMPILED_OK;
  }

  std::string message() const { return device::message(model); }

  const std::deque<CompiledProgram> programs;
  const Assembly assembly;
  const CompiledImage image;
  std::span<std::byte> weights;
  taper_compiled_options options{};
  device::Model* model = nullptr;
  std::vector<std::byte> arena;
  std::deque<std::vector<std::byte>> more;
  std::vector<Tensor> outputs;

 private:
  Memory weights_;
  std::vector<std::byte> memory_;
};

inline void expect_same_bits(const std::vector<Tensor>& got, const std::vector<Tensor>& want) {
  ASSERT_EQ(got.size(), want.size());
  for (size_t at = 0; at < want.size(); ++at) {
    ASSERT_EQ(got[at].defined(), want[at].defined());
    if (!want[at].defined()) continue;
    ASSERT_EQ(shape_of(got[at]), shape_of(want[at]));
    const auto bytes = [](const Tensor& tensor) {
      return std::string_view(static_cast<const char*>(tensor.data()),
                              tensor.numel() * element_size(tensor.dtype()));
    };
    EXPECT_TRUE(bytes(got[at]) == bytes(want[at])) << "output " << at;
  }
}

}  // namespace taper::compile
