// Training data as torchvision's ImageFolder has it: a folder of images or sounds for each class.
#pragma once

#include <filesystem>

#include "media/media_options.h"
#include "train/job.h"

namespace taper::cli {

// In order, at any depth, and without what is hidden.
std::vector<std::string> files_within(const std::filesystem::path& folder);

class ClassFolders final : public FolderReader {
 public:
  explicit ClassFolders(MediaOptions options) : options_(std::move(options)) {}

  // The first folder numbers the classes, in the order of their names. The examples lie in a temporary file.
  std::vector<NamedTensor> read(const Model& model, const std::string& path) override;

  std::string labels(const Port& scores) const override;

 private:
  MediaOptions options_;
  std::vector<std::string> classes_;
};

}  // namespace taper::cli
