#include "shared/inputs.h"

#include <algorithm>

#include "core/fail.h"
#include "core/platform.h"
#include "formats/npy.h"
#include "formats/safetensors.h"
#include "shared/numbers.h"

namespace taper::cli {
namespace {

std::string input_names(const Model& model) {
  std::string names;
  for (const Port& port : model.inputs()) append(names, names.empty() ? "{}" : ", {}", port.name);
  return names.empty() ? "no inputs" : names;
}

bool is_npy(Bytes bytes) { return chars_of(bytes).starts_with("\x93NUMPY"); }

Bytes map_file(const std::string& path, OpenFiles& files) { return files.emplace_front(path).bytes(); }

Tensor read_value(const Port& port, const std::string& value, OpenFiles* files, const MediaDecoder* decoder) {
  if (value.empty()) fail("-i {}= needs a .npy file or a number after the '='", port.name);
  OpenFiles own;
  if (!is_number(value)) {
    const Bytes bytes = map_file(value, files != nullptr ? *files : own);
    return decoder != nullptr && decoder->knows(bytes) ? decoder->decode(port, value, bytes)
                                                       : read_npy(bytes, value, files != nullptr);
  }
  Tensor number = parse_number(value, port.dtype);
  if (!number.defined()) fail("input '{}' is {}, which cannot hold {}", port.name, port.dtype, value);
  return number;
}

std::vector<NamedTensor> read_file(const Model& model, const std::string& path, OpenFiles* files,
                                   const MediaDecoder* decoder) {
  OpenFiles own;
  const Bytes bytes = map_file(path, files != nullptr ? *files : own);
  const bool is_media = decoder != nullptr && decoder->knows(bytes);
  if (!is_media && !is_npy(bytes)) return read_safetensors(bytes, path, files != nullptr);
  if (model.inputs().size() != 1) {
    fail("say which input {} is for, as in -i NAME={}; the model takes {}", path, path, input_names(model));
  }
  const Port& port = model.inputs().front();
  return {
      {port.name, is_media ? decoder->decode(port, path, bytes) : read_npy(bytes, path, files != nullptr)}};
}

std::vector<NamedTensor> read_argument(const Model& model, const std::string& argument, OpenFiles* files,
                                       const MediaDecoder* decoder) {
  const size_t equals = argument.find('=');
  if (equals == std::string::npos) return read_file(model, argument, files, decoder);
  const std::string name = argument.substr(0, equals);
  for (const Port& port : model.inputs()) {
    if (port.name == name) return {{name, read_value(port, argument.substr(equals + 1), files, decoder)}};
  }
  // A path may hold '=' too, as in runs/lr=0.1/x.npy.
  if (name.find('/') != std::string::npos || path_exists(argument))
    return read_file(model, argument, files, decoder);
  fail("the model has no input '{}'; it takes {}", name, input_names(model));
}

}  // namespace

std::vector<NamedTensor> gather_inputs(const Model& model, std::span<const std::string> arguments,
                                       OpenFiles* files, const MediaDecoder* decoder) {
  std::vector<NamedTensor> inputs;
  if (arguments.empty() && !model.inputs().empty()) {
    for (Tensor& sample : model.sample_inputs()) {
      inputs.push_back({model.inputs().at(inputs.size()).name, std::move(sample)});
    }
  }
  for (const std::string& argument : arguments) {
    const auto earlier = std::ssize(inputs);
    for (NamedTensor& input : read_argument(model, argument, files, decoder)) {
      const auto has_its_name = [&](const NamedTensor& other) { return other.name == input.name; };
      if (std::any_of(inputs.begin(), inputs.begin() + earlier, has_its_name)) {
        fail("input '{}' is given twice, the second time by -i {}", input.name, argument);
      }
      inputs.push_back(std::move(input));
    }
  }
  return inputs;
}

}  // namespace taper::cli
