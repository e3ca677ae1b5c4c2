#include "train/job.h"

#include "core/fail.h"
#include "core/platform.h"
#include "formats/npy.h"
#include "formats/safetensors.h"

namespace taper {
namespace {

// The file of NAME=FILE. A path may hold '=' too.
std::string data_path(const std::string& argument) {
  const size_t equals = argument.find('=');
  return equals == std::string::npos || path_exists(argument) ? argument : argument.substr(equals + 1);
}

}  // namespace

void TrainJob::check() const {
  if (model.empty() || data.empty() || output.empty())
    fail("training needs a model, --data and -o, as in: model.pt2 --data data.safetensors -o trained.pt2");
  if ((trainer.patience > 0 || trainer.keep_best) && validation.empty())
    fail("--patience and --keep-best need --validation");
  if (lora.rank == 0 && (lora.alpha != 0 || !lora.layers.empty()))
    fail("--lora-alpha and --lora-layers need --lora");
  if ((lora.rank > 0 || !adapter.empty()) && add_lora == nullptr)
    fail("this runner cannot add or save adapters: give it a model that taper train --lora has written");
  if (lora.rank > 0 || !adapter.empty())
    require_writable(path_exists(adapter_path()) ? adapter_path() + "/adapter_config.json" : adapter_path());
  std::vector<std::string> used = {model, eval_model};
  for (const auto* arguments : {&data, &validation}) {
    for (const std::string& argument : *arguments) used.push_back(data_path(argument));
  }
  for (const std::string& written : {output, checkpoint_path()}) {
    for (const std::string& other : used) {
      if (!other.empty() && file_identity(other) == file_identity(written))
        fail("writing {} would replace {}, which this run needs: choose another name", written, other);
    }
    require_writable(written);  // hours of training must not end at a folder that is not there
    used.push_back(written);
  }
}

std::vector<NamedTensor> read_data(std::span<const std::string> arguments, const Model& model,
                                   FolderReader* folders) {
  std::vector<NamedTensor> tensors;
  for (const std::string& argument : arguments) {
    const std::vector<NamedTensor> decoded =
        folders != nullptr ? folders->read(model, argument) : std::vector<NamedTensor>();
    tensors.insert(tensors.end(), decoded.begin(), decoded.end());
    if (!decoded.empty()) continue;
    const std::string path = data_path(argument);
    const auto file = std::make_shared<const MappedFile>(path);
    const auto add = [&](std::string name, const Tensor& tensor) {
      const auto both = std::make_shared<std::pair<Tensor, std::shared_ptr<const MappedFile>>>(tensor, file);
      tensors.push_back({std::move(name), Tensor::wrap(tensor.data(), tensor.dtype(), tensor.shape(),
                                                       tensor.strides(), both)});
    };
    if (path.size() < argument.size()) {
      add(argument.substr(0, argument.find('=')), read_npy(file->bytes(), path, true));
      continue;
    }
    if (chars_of(file->bytes()).starts_with("\x93NUMPY"))
      fail("say what {} holds, as in NAME={}, with an input's name or target", path, path);
    for (const NamedTensor& named : read_safetensors(file->bytes(), path, true))
      add(named.name, named.tensor);
  }
  return tensors;
}

}  // namespace taper
