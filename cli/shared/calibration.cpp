#include "shared/calibration.h"

#include <filesystem>
#include <map>

#include "core/fail.h"
#include "media/class_folders.h"

namespace taper::cli {
namespace {

std::vector<std::string> input_files_in(const std::string& folder) {
  std::vector<std::string> paths = files_within(folder);
  // Images and sounds are often sorted into folders by class.
  std::erase_if(paths, [&](const std::filesystem::path& path) {
    const bool has_tensors = path.extension() == ".safetensors" || path.extension() == ".npy";
    return !has_media_extension(path) && (!has_tensors || path.lexically_relative(folder).has_parent_path());
  });
  if (paths.empty())
    fail("the calibration folder {} is empty: it has no .safetensors or .npy file, image or sound", folder);
  return paths;
}

bool share_an_input(const quant::Sample& a, const quant::Sample& b) {
  return std::ranges::find_first_of(a.inputs, b.inputs, {}, &NamedTensor::name, &NamedTensor::name) !=
         a.inputs.end();
}

void add_to(quant::Sample& sample, const quant::Sample& part) {
  append(sample.label, sample.label.empty() ? "{}" : " with {}", part.label);
  sample.inputs.insert(sample.inputs.end(), part.inputs.begin(), part.inputs.end());
}

}  // namespace

std::vector<quant::Sample> gather_samples(const Model& model, std::span<const std::string> arguments,
                                          OpenFiles& files, const MediaDecoder& decoder) {
  std::vector<quant::Sample> parts;
  std::map<std::string, int64_t> times_given;
  for (const std::string& argument : arguments) {
    std::error_code ignored;
    const bool is_folder = std::filesystem::is_directory(argument, ignored);
    for (const std::string& item : is_folder ? input_files_in(argument) : std::vector{argument}) {
      parts.push_back({item, gather_inputs(model, {&item, 1}, &files, &decoder)});
      if (parts.back().inputs.empty()) fail("cannot calibrate on {}: it holds no tensor", item);
      for (const NamedTensor& input : parts.back().inputs) ++times_given[input.name];
    }
  }
  std::vector<quant::Sample> samples;
  quant::Sample common;
  for (const quant::Sample& part : parts) {
    const std::string& name = part.inputs[0].name;
    if (times_given[name] == 1 && part.label.starts_with(name + "=")) {
      add_to(common, part);
      continue;
    }
    if (samples.empty() || share_an_input(samples.back(), part)) samples.emplace_back();
    add_to(samples.back(), part);
  }
  if (common.inputs.empty()) return samples;
  if (samples.empty()) samples.emplace_back();
  for (quant::Sample& sample : samples) add_to(sample, common);
  return samples;
}

}  // namespace taper::cli
