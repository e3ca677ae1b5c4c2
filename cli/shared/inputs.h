// Turns the -i arguments of a command into a model's inputs.
#pragma once

#include <forward_list>
#include <span>
#include <string>
#include <vector>

#include "core/platform.h"
#include "taper/model.h"

namespace taper::cli {

using OpenFiles = std::forward_list<MappedFile>;

// Reads other kinds of file. Only the tool has one, so that a runner links no decoder.
class MediaDecoder {
 public:
  virtual bool knows(Bytes file) const = 0;
  virtual Tensor decode(const Port& port, const std::string& path, Bytes file) const = 0;

 protected:
  ~MediaDecoder() = default;
};

// An argument is FILE.safetensors, NAME=FILE.npy, NAME=NUMBER, or FILE.npy where the model has one input.
// A file of the decoder's may stand for a .npy.
// None at all means the archive's sample inputs. Whether they fit the model is for Session::run_named to say.
// With `files`, the tensors are not read: they lie in those, read-only.
std::vector<NamedTensor> gather_inputs(const Model& model, std::span<const std::string> arguments,
                                       OpenFiles* files = nullptr, const MediaDecoder* decoder = nullptr);

}  // namespace taper::cli
