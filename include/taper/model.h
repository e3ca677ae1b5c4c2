// A loaded .pt2 file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "taper/tensor.h"

namespace taper {

struct Dimension {
  std::string text;  // "224" when fixed; otherwise an expression of the inputs' sizes, such as "x.0 - 1"
  int64_t min = 0;
  int64_t max = INT64_MAX;

  bool fixed() const { return min == max; }
};

// One input or output. Nested arguments and results are flattened, as torch.export flattens them.
struct Port {
  std::string name;  // the graph's name for an input; output_0, output_1, ... for outputs
  std::string path;  // where it stands in the Python call or result: "batch['ids']", "['logits']"
  DType dtype = DType::kFloat32;
  std::vector<Dimension> shape;
  bool is_none = false;  // an output that is None or a string, and so has no tensor
};

struct Entry;

struct LoadOptions {
  std::string program;  // which of the archive's programs; by default "model", or the only one
  std::span<const Entry* const> operators{};  // from registry_with; by default the built-in ones

  // Quantises the weights of linear and recurrent layers, and their activations on the fly.
  bool int8 = false;

  // The most bytes that the model, its sessions and their outputs may hold at once, beside the archive
  // itself. By default, the container's limit or else the machine's memory.
  int64_t max_memory = 0;

  // Makes no transformation that changes more than the order of a sum. It does not go with int8.
  bool exact = false;
};

// Immutable, cheap to copy, and safe to share between threads.
class Model {
 public:
  // Maps the file, which must not change while the Model lives.
  static Model load(const std::string& path, const LoadOptions& options = {});

  // Reads the archive where it lies: `bytes` must outlive the Model and its Sessions.
  static Model load(std::span<const std::byte> bytes, const LoadOptions& options = {});

  const std::vector<Port>& inputs() const;
  const std::vector<Port>& outputs() const;

  // The inputs that the model was exported with, in the order of inputs().
  std::vector<Tensor> sample_inputs() const;

  // The names of all programs in the archive.
  std::vector<std::string> programs() const;

  // Another of them, with this one's options and within its memory limit. A weight that both have is held
  // and packed once.
  Model program(const std::string& name) const;

  // What was saved as `extra_files`, such as labels or a vocabulary.
  std::vector<std::string> extra_files() const;
  std::string extra_file(const std::string& name) const;

  // For taper's own use.
  struct Impl;
  explicit Model(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}
  const std::shared_ptr<const Impl>& impl() const { return impl_; }

 private:
  std::shared_ptr<const Impl> impl_;
};

}  // namespace taper
